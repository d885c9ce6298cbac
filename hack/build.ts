import { rm, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { licenceNotices } from './licences.ts';

const root = new URL('..', import.meta.url);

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
  metafile: true,
  logLevel: 'warning',
});

const bundled = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
await writeFile(
  new URL('dist/THIRD-PARTY-LICENSES.txt', root),
  await licenceNotices(fileURLToPath(root), bundled),
);
