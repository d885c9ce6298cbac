import picomatch from 'picomatch';
import { LIMITS } from '../limits.ts';
import { Fault } from '../notices.ts';

/** A test for each name in a path, or `**`. */
type Glob = (((name: string) => boolean) | '**')[];

/** Which paths `include` and `exclude` let through. A glob that matches a folder matches all that it holds. */
export class Selection {
  readonly #include: Glob[];
  readonly #exclude: Glob[];

  /** @param field Where `include` is from, for messages. */
  constructor(include: string[] = [], exclude: string[] = [], field = 'include') {
    this.#include = compileAll(include, field);
    this.#exclude = compileAll(exclude, 'exclude');
  }

  /** Whether a glob of `include` names this very path, and not just a folder above it. */
  hasExactly(names: string[]): boolean {
    return this.has(names, 'file') && this.#include.some((glob) => match(glob, names, true) === 'yes');
  }

  /** Whether a glob of `include` may name something in this folder. */
  hasBelow(names: string[]): boolean {
    const leadsOn = (glob: Glob) =>
      (glob.includes('**') || glob.length > names.length) && match(glob, names, true) !== 'no';
    return this.has(names, 'folder') && this.#include.some(leadsOn);
  }

  /** A folder is selected if something in it may be. */
  has(names: string[], type: 'file' | 'folder'): boolean {
    if (this.#exclude.some((glob) => match(glob, names) === 'yes')) return false;
    const results = this.#include.map((glob) => match(glob, names));
    return (
      results.length === 0 || results.includes('yes') || (type === 'folder' && results.includes('deeper'))
    );
  }
}

function compileAll(patterns: string[], field: string): Glob[] {
  if (patterns.length > LIMITS.globs) throw new Fault(`${field} has more than ${LIMITS.globs} globs`);
  return patterns.map((pattern, index) => compile(pattern, `${field}[${index}]`));
}

/**
 * picomatch makes a backtracking regular expression, which a glob with many wildcards can keep busy for hours.
 * So it gets one name at a time, with few wildcards and none of its regular expression syntax.
 */
function compile(pattern: string, field: string): Glob {
  const segments = pattern.split('/').filter((segment) => segment !== '' && segment !== '.');
  const refuse = (reason: string) => new Fault(`the glob ${field} ${reason}`);
  if (segments.length === 0) throw refuse('is empty');
  if (pattern.length > LIMITS.globLength) throw refuse(`is longer than ${LIMITS.globLength} characters`);
  if (pattern.startsWith('!')) throw refuse('starts with !; list what to leave out under exclude');
  if (segments.includes('..')) throw refuse('has .., but globs match only below the path');
  return segments.map((segment) => {
    if (segment === '**') return segment;
    const occurrences = (character: string) => segment.split(character).length - 1;
    if (segment.includes('\\')) throw refuse('has a backslash; separate folders with /');
    if (occurrences('{') !== occurrences('}')) throw refuse('has an unclosed {, or a / between { and }');
    if (Math.max(occurrences('*'), occurrences('{')) > LIMITS.globWildcards) {
      throw refuse(`has more than ${LIMITS.globWildcards} of * or { in one name`);
    }
    const literal = segment.normalize().replace(/[()|+"]|^!/g, '\\$&');
    const expression = picomatch.makeRe(literal, {
      dot: true,
      noextglob: true,
      posix: true,
      fastpaths: false,
    });
    return (name) => expression.test(name.normalize());
  });
}

function match(glob: Glob, names: string[], exactly = false): 'yes' | 'deeper' | 'no' {
  let positions = new Set([0]);
  for (const name of names) {
    const next = new Set<number>();
    // A Set's iterator also visits what is added on the way.
    for (const position of positions) {
      const step = glob[position];
      if (step === undefined && exactly) continue;
      if (step === undefined) return 'yes';
      if (step === '**') {
        next.add(position);
        positions.add(position + 1);
      } else if (step(name)) next.add(position + 1);
    }
    positions = next;
  }
  if ([...positions].some((position) => glob.slice(position).every((step) => step === '**'))) return 'yes';
  return positions.size > 0 ? 'deeper' : 'no';
}
