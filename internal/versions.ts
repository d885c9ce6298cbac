// Versions and ranges as Helm reads them. npm's libraries differ, as on `2025.01.1`, `1.15.x-0` and `<2`.
import { printable, truncate } from './text.ts';

export const SEMVER_PREFIX = 'semver:';

const LONGEST_VERSION = 256;
const LONGEST_RANGE = 512;

const LABELS = String.raw`[\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*`;
const spelling = (number: string) =>
  String.raw`v?(${number}(?:\.${number}){0,2})(?:-(${LABELS}))?(?:\+${LABELS})?`;
const PATTERN = spelling(String.raw`(?:\d+|[xX*])`);
const VERSION = new RegExp(`^${spelling(String.raw`\d+`)}$`);
const CONDITION = new RegExp(`^([=!<>~^]*)${PATTERN}$`);

interface Version {
  /** Those that are written, up to the first wildcard. The others count as 0. */
  numbers: bigint[];
  preRelease: string[];
}

const isNumber = (text: string) => /^\d+$/.test(text);

function versionOf(digits: string, labels: string | undefined): Version | undefined {
  const numbers = /^[\d.]*/.exec(digits)?.[0].match(/\d+/g)?.map(BigInt) ?? [];
  const preRelease = labels?.split('.') ?? [];
  const isValid =
    numbers.every((number) => number < 2n ** 64n) && !preRelease.some((label) => /^0\d+$/.test(label));
  return isValid ? { numbers, preRelease } : undefined;
}

function parseVersion(text: string): Version | undefined {
  const [, digits, labels] = (text.length <= LONGEST_VERSION && VERSION.exec(text)) || [];
  return digits === undefined ? undefined : versionOf(digits, labels);
}

const order = <T extends bigint | string>(a: T, b: T) => Number(a > b) - Number(a < b);

function compareNumbers(a: Version, b: Version, count: number): number {
  for (let index = 0; index < count; index++) {
    const result = order(a.numbers[index] ?? 0n, b.numbers[index] ?? 0n);
    if (result) return result;
  }
  return 0;
}

function comparePreReleases({ preRelease: a }: Version, { preRelease: b }: Version): number {
  if (a.length === 0 || b.length === 0) return b.length - a.length;
  const index = a.findIndex((label, at) => label !== b[at]);
  const [left, right] = [a[index], b[index]];
  if (left === undefined || right === undefined) return a.length - b.length;
  if (isNumber(left) !== isNumber(right)) return isNumber(left) ? -1 : 1;
  return isNumber(left) ? order(BigInt(left), BigInt(right)) : order(left, right);
}

const compare = (a: Version, b: Version) => compareNumbers(a, b, 3) || comparePreReleases(a, b);

type Test = (version: Version) => boolean;

function testOf(operator: string, bound: Version): Test | undefined {
  const given = bound.numbers.length;
  const firstNonZero = bound.numbers.findIndex((number) => number > 0n);
  const isWhole = given === 0 || given === 3;
  /** From the bound upwards, while so many numbers stay the same. */
  const keeping = (count: number) => (version: Version) =>
    compare(version, bound) >= 0 && compareNumbers(version, bound, count) === 0;
  const tilde = keeping(isWhole && firstNonZero < 0 ? 0 : Math.min(given, 2));
  switch (operator) {
    case '':
    case '=':
      return given === 3 ? (version) => compare(version, bound) === 0 : tilde;
    case '~':
    case '~>':
      return tilde;
    case '^':
      return keeping(firstNonZero + 1 || given || 3);
    case '<':
      return (version) => compare(version, bound) < 0;
    case '>=':
    case '=>':
      return (version) => compare(version, bound) >= 0;
    case '>':
      return (version) => (isWhole ? compare(version, bound) : compareNumbers(version, bound, given)) > 0;
    case '<=':
    case '=<':
      return (version) =>
        (given === 3 ? compare(version, bound) : compareNumbers(version, bound, given || 2)) <= 0;
    case '!=':
      return (version) =>
        compareNumbers(version, bound, given || 3) !== 0 ||
        (given !== 1 && comparePreReleases(version, bound) !== 0);
    default:
      return undefined;
  }
}

function parseRange(range: string): Test {
  const invalid = () =>
    new Error(
      `"${truncate(printable(range), 100)}" is not a version or a range, such as 1.2.3, 1.x or >=1.2 <2`,
    );
  if (range.length > LONGEST_RANGE) throw invalid();
  const alternatives = range.split('||').map((alternative): Test => {
    const conditions = alternative
      .replace(/([^\s,]+)\s+-\s+/g, '>=$1 <=')
      .replace(/([=<>~^])\s+/g, '$1')
      .trim()
      .split(/\s*,\s*|\s+/)
      .map((condition) => {
        const [, operator = '', digits, labels] = CONDITION.exec(condition) ?? [];
        const bound = digits === undefined ? undefined : versionOf(digits, labels);
        const test = bound && testOf(operator, bound);
        if (!test) throw invalid();
        return { test, bound };
      });
    // One pre-release in an alternative, as in `>=1.0.0-0`, lets all pre-releases in.
    const takesPreReleases = conditions.some(({ bound }) => bound.preRelease.length > 0);
    return (version) =>
      (takesPreReleases || version.preRelease.length === 0) && conditions.every(({ test }) => test(version));
  });
  return (version) => alternatives.some((test) => test(version));
}

interface Named {
  name: string;
  version: Version;
}

/** Of two equal versions the fuller counts, since `v1.2` beside `1.2.0` is a tag that moves. */
const compareNamed = (a: Named, b: Named) =>
  compare(a.version, b.version) ||
  a.version.numbers.length - b.version.numbers.length ||
  order(a.name, b.name);

function named(name: string): Named[] {
  const version = parseVersion(name);
  return version ? [{ name, version }] : [];
}

export const isExactVersion = (version: string) => parseVersion(version)?.numbers.length === 3;

/** False unless both are versions. */
export function isHigher(name: string, other: string): boolean {
  const [a, b] = [name, other].flatMap(named);
  return a !== undefined && b !== undefined && compareNamed(a, b) > 0;
}

/** A tag with one number, as `20250314` or `4071953`, is a date, a build or a commit. It would outrank every release. */
export const versionTags = (range: string, tags: string[]) =>
  tags.filter((tag) => tag === range || /^v?\d+\./.test(tag));

/** Returns what gives the versions in the range, the highest first. An empty range takes every release. */
export function descendingIn(range: string): (versions: string[]) => string[] {
  const test = parseRange(range || '*');
  return (versions) =>
    versions
      .flatMap(named)
      .filter(({ version }) => test(version))
      .sort((a, b) => compareNamed(b, a))
      .map(({ name }) => name);
}

/** The highest of the versions in the range, as it was spelt. */
export const highestIn = (range: string, versions: string[]): string | undefined =>
  versions.includes(range) ? range : descendingIn(range)(versions)[0];

/** A range that cannot be read has no version. Whoever resolves it reports that. */
export function isInRange(range: string, version: string): boolean {
  try {
    // A registry's tag has `_` for the `+` of a version.
    return highestIn(range, [version.replaceAll('_', '+')]) !== undefined;
  } catch {
    return false;
  }
}

/** @param what Names the versions, as in "tag". */
export function requireHighestIn(range: string, versions: string[], what: string): string {
  const found = highestIn(range, versions);
  if (found !== undefined) return found;
  const newest = highestIn('>=0.0.0-0', versions);
  const hint = newest ? `the highest is ${truncate(newest, 100)}` : 'none is a version such as 1.2.3';
  throw new Error(`no ${what} matches "${printable(range || '*')}"; ${hint}`);
}
