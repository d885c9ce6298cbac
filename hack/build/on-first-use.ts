// Libraries that are slow to load, that most runs never call, and whose callers cannot wait for an import().
import { build, type Metafile, type Plugin } from 'esbuild';

/** By file in dist/, each library with the exports that are used. A default export must be a function. */
const FILES: Record<string, Record<string, string[]>> = {
  // Together, or re2js would be loaded within the time limit of a CEL expression.
  'expressions.cjs': { re2js: ['RE2JS', 'RE2JSException'], '@marcbachmann/cel-js': ['Environment'] },
  'string-width.cjs': { 'string-width': ['default'] },
};

function standIn(file: string, names: string[]): string {
  const define = (name: string) =>
    name === 'default'
      ? 'module.exports = (...args) => load().default(...args);'
      : `Object.defineProperty(module.exports, '${name}', { enumerable: true, get: () => load().${name} });`;
  return [`let library; const load = () => (library ??= require('./${file}'));`, ...names.map(define)].join(
    '\n',
  );
}

/** Puts a stand-in in the place of each, which loads it when an export is first used. */
export const loadedOnFirstUse: Plugin = {
  name: 'loaded-on-first-use',
  setup(build) {
    build.onResolve({ filter: /\.cjs$/, namespace: 'on-first-use' }, () => ({ external: true }));
    for (const [file, libraries] of Object.entries(FILES))
      for (const [library, names] of Object.entries(libraries)) {
        const filter = new RegExp(`^${library}$`);
        build.onResolve({ filter }, ({ path }) => ({ path, namespace: 'on-first-use' }));
        build.onLoad({ filter, namespace: 'on-first-use' }, () => ({ contents: standIn(file, names) }));
      }
  },
};

export function buildForFirstUse(root: string): Promise<Metafile[]> {
  const built = Object.entries(FILES).map(async ([file, libraries]) => {
    const exports = Object.entries(libraries).map(
      ([name, used]) => `export { ${used.join()} } from '${name}';`,
    );
    const { metafile } = await build({
      absWorkingDir: root,
      stdin: { contents: exports.join('\n'), resolveDir: root },
      outfile: `dist/${file}`,
      bundle: true,
      platform: 'node',
      target: 'node20.19',
      minifyWhitespace: true,
      legalComments: 'none',
      lineLimit: 200,
      metafile: true,
      logLevel: 'warning',
    });
    return metafile;
  });
  return Promise.all(built);
}
