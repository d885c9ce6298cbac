// Applies a source's `ignore` and .sourceignore files, which are written as .gitignore is.
import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import ignore from 'ignore';

const withParents = (path: string) =>
  path.split('/').map((_, index, steps) => steps.slice(0, index + 1).join('/'));

/**
 * The files and folders under `subPath` that Flux does not see, as globs from there.
 * @param root The checkout, if there is one. Otherwise only `rules` count.
 */
export function ignoredAmong(
  files: string[],
  subPath: string,
  rules: string | undefined,
  root: string | undefined,
): string[] {
  const paths = [...new Set(files.flatMap(withParents))];
  const layers = ['', ...paths].flatMap((folder) => {
    const file = root !== undefined && join(root, folder, '.sourceignore');
    return file && existsSync(file) ? [{ folder, text: readFileSync(file, 'utf8') }] : [];
  });
  const matchers = [...layers, { folder: '', text: rules ?? '' }].map(({ folder, text }) => ({
    prefix: folder && `${folder}/`,
    matcher: ignore.default({ ignorecase: false }).add(text),
  }));
  // The last layer that has a rule for the path decides.
  const isIgnored = (path: string) =>
    matchers
      .filter(({ prefix }) => path.startsWith(prefix))
      .map(({ prefix, matcher }) =>
        matcher.test(path.slice(prefix.length) + (files.includes(path) ? '' : '/')),
      )
      .findLast(({ ignored, unignored }) => ignored || unignored)?.ignored;
  const below = paths.filter((path) => subPath === '' || path.startsWith(`${subPath}/`)).filter(isIgnored);
  return below
    .filter((path) => !below.includes(posix.dirname(path)))
    .map((path) => posix.relative(`/${subPath}`, `/${path}`).replace(/[*?[{]/g, '[$&]'));
}
