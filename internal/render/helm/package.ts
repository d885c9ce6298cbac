import { readdir, readFile } from 'node:fs/promises';
import { join as joinOnDisk } from 'node:path';
import type { RenderContext } from '../context.ts';
import { Fault } from '../notices.ts';
import { Checkout } from '../tools/checkout.ts';
import { redactComplaint } from '../tools/complaint.ts';
import { runTool } from '../tools/tool.ts';
import { join } from '../tree/repository.ts';

/** The archive that `helm dependency build` makes of a folder, without what its .helmignore lists. */
export async function packageChart(
  context: RenderContext,
  path: string,
  files: ReadonlyMap<string, Uint8Array>,
): Promise<Buffer> {
  const checkout = new Checkout(context);
  for (const [name, bytes] of files) checkout.files.set(join('chart', name), bytes);
  const { code, output, complaint } = await runTool('helm', checkout, (root) => {
    const folder = joinOnDisk(root, 'output');
    return {
      args: ['package', `--destination=${folder}`, joinOnDisk(root, 'chart')],
      collect: async () => readFile(joinOnDisk(folder, (await readdir(folder)).join())),
    };
  });
  if (code === 0) return output;
  const message = redactComplaint(complaint, [...context.secrets], files.keys());
  throw new Fault(`helm failed: ${message}`, { file: join(path, 'Chart.yaml') });
}
