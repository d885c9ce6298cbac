// Puts kustomize, helm and sops into a folder, for the container image.
import { cp } from 'node:fs/promises';
import path from 'node:path';
import { toolsFolder } from '../tools/index.ts';
import { RENDER_TOOLS } from '../tools/releases.ts';

const [target] = process.argv.slice(2);
if (!target) throw new Error('Name the folder to copy kustomize, helm and sops to.');
const source = await toolsFolder(RENDER_TOOLS);
for (const tool of RENDER_TOOLS)
  await cp(path.join(source, tool), path.join(target, tool), { dereference: true });
