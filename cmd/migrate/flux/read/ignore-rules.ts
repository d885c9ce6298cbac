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
  // Unlike in Git, a rule can bring back a file of an ignored folder. So each is tried alone, and the last decides.
  const matchers = [...layers, { prefix: '', text: rules }].flatMap(({ prefix, text = '' }) =>
    text.split(/\r?\n/).map((line) => ({
      prefix,
      hides: !line.startsWith('!'),
      rule: ignore({ ignorecase: false }).add(line.replace(/^!/, '')),
    })),
  );
  const isIgnored = (path: string) =>
    matchers.findLast(
      ({ prefix, rule }) =>
        path.startsWith(prefix) && rule.ignores(path.slice(prefix.length) + (isFile.has(path) ? '' : '/')),
    )?.hides;
  const seen = new Set(files.filter((file) => !isIgnored(file)).flatMap(withParents));
  const below = paths.filter(
    (path) => (subPath === '' || path.startsWith(`${subPath}/`)) && !seen.has(path) && isIgnored(path),
  );
  return below
    .filter((path) => !below.includes(posix.dirname(path)))
    .map((path) => posix.relative(`/${subPath}`, `/${path}`).replace(/[*?[{]/g, '[$&]'));
}
