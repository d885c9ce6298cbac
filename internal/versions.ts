// Chooses a version from a range. Ranges are written as for Helm and Flux, whose syntax is a little wider than npm's.
import Range from 'semver/classes/range.js';
import parse from 'semver/functions/parse.js';
import { printable, truncate } from './text.ts';

export const SEMVER_PREFIX = 'semver:';

const NOT_EQUAL = /!=\s*([^\s,]+)/g;

function testsOf(range: string): ((version: string) => boolean)[] {
  return range.split('||').map((alternative) => {
    // One pre-release in an alternative, as in `>=1.0.0-0`, lets all pre-releases in.
    const options = { loose: false, includePrerelease: /\d-[\da-z]/i.test(alternative) };
    const excluded = [...alternative.matchAll(NOT_EQUAL)].map(
      ([, version = '']) => new Range(version, options),
    );
    const bounds = alternative
      .replace(NOT_EQUAL, '')
      .replaceAll(',', ' ')
      .replace(/=([<>])/g, '$1=');
    const included = new Range(bounds, options);
    return (version) => included.test(version) && !excluded.some((other) => other.test(version));
  });
}

export const isExactVersion = (version: string) => parse(version) !== null;

/** The highest of the versions in the range, as it was spelt. An empty range takes every release. */
export function highestIn(range: string, versions: string[]): string | undefined {
  if (versions.includes(range)) return range;
  let tests: ReturnType<typeof testsOf>;
  try {
    tests = testsOf(range);
  } catch {
    throw new Error(`"${printable(range)}" is not a version or a range, such as 1.2.3, 1.x or >=1.2 <2`);
  }
  return versions
    .flatMap((name) => {
      const version = parse(name);
      return version && tests.some((test) => test(version.version)) ? { name, version } : [];
    })
    .sort((a, b) => a.version.compare(b.version) || (a.name < b.name ? -1 : 1))
    .at(-1)?.name;
}

/** @param what Names the versions, as in "tag". */
export function requireHighestIn(range: string, versions: string[], what: string): string {
  const found = highestIn(range, versions);
  if (found !== undefined) return found;
  const newest = highestIn('>=0.0.0-0', versions);
  const hint = newest ? `the highest is ${truncate(newest, 100)}` : 'none is a version such as 1.2.3';
  throw new Error(`no ${what} matches "${printable(range || '*')}"; ${hint}`);
}
