import { rm, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { licenceNotices } from './licences.ts';
import { buildForFirstUse, loadedOnFirstUse } from './on-first-use.ts';

const root = new URL('../..', import.meta.url);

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

/** tuf-js is given a fetcher of ours, so it never uses this client. */
const withoutTufClient: Plugin = {
  name: 'without-tuf-client',
  setup(build) {
    build.onResolve({ filter: /^make-fetch-happen$/ }, ({ path }) => ({ path, namespace: 'unused' }));
  },
};

/** ssh2 tries to load these, and uses Node's own ciphers when that fails. So installing needs no compiler. */
const withoutNativeParts: Plugin = {
  name: 'without-native-parts',
  setup(build) {
    build.onResolve({ filter: /^cpu-features$|\/sshcrypto\.node$/ }, ({ path }) => ({
      path,
      namespace: 'absent',
    }));
    build.onLoad({ filter: /.*/, namespace: 'absent' }, () => ({
      contents: 'module.exports = {}; throw new Error("not bundled");',
    }));
  },
};

/** The page uses a few functions of internal/text.ts, and not the one that needs this module. */
const withoutNodeCrypto: Plugin = {
  name: 'without-node-crypto',
  setup(build) {
    build.onResolve({ filter: /^node:crypto$/ }, () => ({ external: true, sideEffects: false }));
  },
};

await rm(new URL('dist', root), { recursive: true, force: true });

// Everything is bundled, so package.json has only devDependencies, and an installation brings no other package.
// Bundling keeps only the part of @kubernetes/client-node that is used, which saves about 50 MB of memory.
// Splitting lets `--help` start without any of it. Every chunk lands directly in dist/.
const { metafile } = await build({
  absWorkingDir: fileURLToPath(root),
  entryPoints: { gittrack: 'cmd/gittrack.ts', 'source-worker': 'internal/sources/worker/main.ts' },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  // ssh2 reads it as it loads, for files that only Windows needs. A module has no such variable.
  define: { __dirname: '"."' },
  // node-fetch, which the Kubernetes client brings, wants only URL from it. It loads `punycode`, which Node 24 warns of.
  alias: { 'whatwg-url': 'node:url', pako: './internal/sources/git/store/native-pako.ts' },
  // Bundled CommonJS packages call require() for Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  plugins: [withoutGeneratedClients, withoutTufClient, withoutNativeParts, loadedOnFirstUse],
  // V8 keeps the source in memory, at two bytes a character if any comment holds one beyond Latin-1.
  minifyWhitespace: true,
  legalComments: 'none',
  lineLimit: 200,
  metafile: true,
  logLevel: 'warning',
});

// The dashboard's page. Only `gittrack ui` reads these files.
const page = await build({
  absWorkingDir: fileURLToPath(root),
  entryPoints: ['main.tsx', 'main.css', 'index.html', 'icon.svg'].map((file) => `cmd/ui/page/${file}`),
  outdir: 'dist/page',
  bundle: true,
  format: 'esm',
  target: ['chrome123', 'firefox128', 'safari17.5'],
  loader: { '.html': 'copy', '.svg': 'copy' },
  plugins: [withoutNodeCrypto],
  minify: true,
  legalComments: 'none',
  metafile: true,
  logLevel: 'warning',
});

const metafiles = [metafile, page.metafile, ...(await buildForFirstUse(fileURLToPath(root)))];
const outputs = metafiles.flatMap(({ outputs }) => Object.values(outputs));
const bundled = outputs.flatMap(({ inputs }) => Object.keys(inputs));
await writeFile(
  new URL('dist/THIRD-PARTY-LICENSES.txt', root),
  await licenceNotices(fileURLToPath(root), bundled),
);
