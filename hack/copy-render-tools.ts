// Puts kustomize and helm into a folder, for the container image.
import { cp } from 'node:fs/promises';
import path from 'node:path';
import { toolsFolder } from './control-plane/tools.ts';

const TOOLS = ['kustomize', 'helm'] as const;

const [target] = process.argv.slice(2);
if (!target) throw new Error('Name the folder to copy kustomize and helm to.');
const source = await toolsFolder(TOOLS);
for (const tool of TOOLS) await cp(path.join(source, tool), path.join(target, tool), { dereference: true });
