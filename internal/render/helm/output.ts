// With --dry-run=server, the only way in which helm looks anything up, it also reads every object that it would print,
// and refuses kinds that the cluster lacks, such as those of the chart's own CRDs. What goes to --output-dir escapes both.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Budget } from '../budget.ts';
import { LIMITS, MIB } from '../limits.ts';
import { Fault } from '../notices.ts';

/** The documents in `folder`, as helm would have printed them. It says "wrote FILE" for each, in its order of kinds. */
export async function readOutputFolder(folder: string, printed: Buffer, budget: Budget): Promise<Buffer> {
  const names = printed
    .toString()
    .split('\n')
    .filter((line) => line.trim() !== '')
    .map((line) => {
      const name = line.slice(`wrote ${folder}/`.length);
      if (line === `wrote ${folder}/${name}` && !name.split('/').includes('..')) return name;
      throw new Fault('the chart, or one of its templates, has a name that helm cannot write a file for');
    });

  const documents = new Map<string, string[]>();
  let size = 0;
  for (const name of new Set(names)) {
    await budget.yield();
    size += statSync(join(folder, name)).size;
    if (size > LIMITS.renderBytes) throw new Fault(`helm printed more than ${LIMITS.renderBytes / MIB} MiB`);
    // Latin-1 keeps each byte as it is.
    const header = Buffer.from(`---\n# Source: ${name}\n`).toString('latin1');
    const parts = readFileSync(join(folder, name), 'latin1').split(header).slice(1);
    documents.set(
      name,
      parts.map((part) => header + part),
    );
  }
  const ordered = names.flatMap((name) => documents.get(name)?.shift() ?? []);
  return Buffer.from([...ordered, ...[...documents.values()].flat()].join(''), 'latin1');
}
