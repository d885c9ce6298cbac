// Puts kustomize, helm, sops and jsonnet into a folder, for the container image.
import { cp } from 'node:fs/promises';
import path from 'node:path';
import { toolsFolder } from '../tools/index.ts';
import { PACKAGE_MANAGERS } from '../tools/package-managers.ts';
import { RENDER_TOOLS } from '../tools/releases.ts';

const [target] = process.argv.slice(2);
if (!target) throw new Error('Name the folder to copy the programs to.');
// apt's jsonnet is neither pinned nor go-jsonnet.
const managers = PACKAGE_MANAGERS.filter(({ packages }) => packages !== 'apt');
const source = await toolsFolder(RENDER_TOOLS, { managers });
for (const tool of RENDER_TOOLS)
  await cp(path.join(source, tool), path.join(target, tool), { dereference: true });
