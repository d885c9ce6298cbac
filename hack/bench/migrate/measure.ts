// The processor time of `gittrack migrate --path`, with that of the programs which it runs.
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { output, temporaryFolder } from '../../processes/processes.ts';
import { PROGRAM } from '../../processes/program.ts';
import { toolsFolder } from '../../tools/index.ts';
import type { Figures } from '../figures.ts';
import { cpuSeconds } from '../usage.ts';
import { kustomization, REPOSITORY, type Shape, SHAPES, START, textOf } from './shapes.ts';

const SIZES = [250, 500, 1000, 2000];

export function writeRepository(root: string, { shared = {}, namespace, unit }: Shape, size: number): void {
  const units = Array.from({ length: size }, (_, index) => unit(`app-${index}`));
  const resources = units.map((_, index) => `app-${index}.yaml`);
  const list = namespace ? kustomization(START, { namespace, resources }) : {};
  for (const [file, objects] of [shared, list, ...units].flatMap((files) => Object.entries(files))) {
    mkdirSync(path.dirname(path.join(root, file)), { recursive: true });
    writeFileSync(path.join(root, file), textOf(objects));
  }
}

export async function migrate(figures: Figures): Promise<void> {
  const env = { PATH: `${await toolsFolder(['kustomize'])}${path.delimiter}${process.env.PATH ?? ''}` };
  for (const shape of SHAPES)
    for (const size of SIZES) {
      const folder = temporaryFolder('bench-migrate');
      writeRepository(folder.path, shape, size);
      const args = [PROGRAM, 'migrate', shape.tool, '--path', START, '--repository', REPOSITORY];
      const before = cpuSeconds(process.pid, 'children');
      // It fails unless every unit is converted.
      await output(process.execPath, args, { cwd: folder.path, env });
      figures.add(`${size} ${shape.title}`, 's', cpuSeconds(process.pid, 'children') - before);
      await folder.remove();
    }
}
