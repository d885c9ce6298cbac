import { rm, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { licenceNotices } from './licences.ts';

const root = new URL('..', import.meta.url);

/** KubeConfig imports these only to make the library's own API clients, which nothing here asks it for. */
const withoutGeneratedClients: Plugin = {
  name: 'without-generated-clients',
  setup(build) {
    build.onResolve({ filter: /^(node-fetch|\.\/gen\/index\.js)$/ }, ({ path, importer }) =>
      importer.endsWith('client-node/dist/config.js') ? { path, namespace: 'unused' } : undefined,
    );
    build.onLoad({ filter: /.*/, namespace: 'unused' }, () => ({ contents: 'module.exports = {};' }));
  },
};

await rm(new URL('dist', root), { recursive: true, force: true });

// Bundling keeps only the part of @kubernetes/client-node that is used, which saves about 50 MB of memory.
// Splitting lets `--help` start without any of it. Every chunk lands directly in dist/.
const { metafile } = await build({
  absWorkingDir: fileURLToPath(root),
  entryPoints: { gittrack: 'cmd/gittrack.ts', 'source-worker': 'internal/sources/worker.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // ssh2 looks for its optional native parts beside its own files.
  external: ['ssh2'],
  // node-fetch, which the Kubernetes client brings, wants only URL from it. It loads `punycode`, which Node 24 warns of.
  alias: { 'whatwg-url': 'node:url' },
  // Bundled CommonJS packages call require() for Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  plugins: [withoutGeneratedClients],
  // V8 keeps the source in memory, at two bytes a character if any comment holds one beyond Latin-1.
  minifyWhitespace: true,
  legalComments: 'none',
  lineLimit: 200,
  metafile: true,
  logLevel: 'warning',
});

const bundled = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
await writeFile(
  new URL('dist/THIRD-PARTY-LICENSES.txt', root),
  await licenceNotices(fileURLToPath(root), bundled),
);
