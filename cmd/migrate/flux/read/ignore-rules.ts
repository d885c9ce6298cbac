// Applies a source's `ignore` and .sourceignore files, which are written as .gitignore is.
import { posix } from 'node:path';
import ignore from 'ignore';

const withParents = (path: string) =>
  path.split('/').map((_, index, steps) => steps.slice(0, index + 1).join('/'));

/** The files and folders under `subPath` that Flux does not see, as globs from there. */
export async function ignoredAmong(
  files: string[],
  subPath: string,
  rules: string | undefined,
  readText: (path: string) => Promise<string | undefined>,
): Promise<string[]> {
  const isFile = new Set(files);
  const paths = [...new Set(files.flatMap(withParents))].sort();
  const prefixes = ['', ...paths.filter((path) => !isFile.has(path)).map((folder) => `${folder}/`)];
  const layers = await Promise.all(
    prefixes.map(async (prefix) => ({ prefix, text: await readText(`${prefix}.sourceignore`) })),
  );
  const matchers = [...layers, { prefix: '', text: rules }].flatMap(({ prefix, text }) =>
    text ? { prefix, matcher: ignore({ ignorecase: false }).add(text) } : [],
  );
  // The last layer that has a rule for the path decides.
  const isIgnored = (path: string) =>
    matchers
      .filter(({ prefix }) => path.startsWith(prefix))
      .map(({ prefix, matcher }) => matcher.test(path.slice(prefix.length) + (isFile.has(path) ? '' : '/')))
      .findLast(({ ignored, unignored }) => ignored || unignored)?.ignored;
  const below = paths.filter((path) => subPath === '' || path.startsWith(`${subPath}/`)).filter(isIgnored);
  return below
    .filter((path) => !below.includes(posix.dirname(path)))
    .map((path) => posix.relative(`/${subPath}`, `/${path}`).replace(/[*?[{]/g, '[$&]'));
}
