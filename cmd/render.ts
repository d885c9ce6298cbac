import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { parseJson } from '../internal/json.ts';
import { assemble } from '../internal/render/delta.ts';
import { findDuplicates } from '../internal/render/duplicates.ts';
import { formatNotice } from '../internal/render/notices.ts';
import { render } from '../internal/render/render.ts';
import { directoryTree, findCheckout } from '../internal/render/tree/directory-tree.ts';
import { printObjects, type Format } from './shared/output.ts';
import { report } from './shared/terminal.ts';

/** Prints what a folder declares. With any error it prints no object, so a pipe never applies half of them. */
export async function run(directory: string, options: { output: Format }): Promise<number> {
  if (!existsSync(directory)) {
    report([`error: ${directory} does not exist`]);
    return 1;
  }
  const { root, subPath } = await findCheckout(directory);
  const helm = { releaseName: 'release-name', namespace: 'default' };
  const { manifests, ignored, problems } = assemble(await render(directoryTree(root), { subPath, helm }));

  // Paths as the user would type them, which an editor can open.
  const fromHere = <T extends { file: string }>(found: T): T => ({
    ...found,
    file: join(directory, relative(join(root, subPath), join(root, found.file))),
  });
  const errors = [...problems.map(fromHere), ...findDuplicates(manifests.map(fromHere))];
  for (const notice of ignored) report([`ignored: ${formatNotice(fromHere(notice))}`]);
  for (const notice of errors) report([`error: ${formatNotice(notice)}`]);
  if (errors.some(({ message }) => message.includes('outside the repository'))) {
    report([`note: the repository's root was taken to be ${root}`]);
  }
  if (errors.length > 0) return 1;

  printObjects(
    manifests.map((manifest) => parseJson(manifest.json)),
    options.output,
  );
  return 0;
}
