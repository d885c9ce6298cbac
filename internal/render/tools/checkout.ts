import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { RenderContext } from '../context.ts';
import { checkContent } from '../manifests/documents.ts';
import { Fault, inFile } from '../notices.ts';
import type { Item } from '../tree/repository.ts';
import type { RenderOptions } from '../types.ts';

/** The files that a tool gets to see. What was not added does not exist for it. */
export class Checkout {
  readonly files = new Map<string, Uint8Array>();
  /** From a link's path to the folder that it leads to. */
  readonly links = new Map<string, string>();
  /** How many folders that hold nothing else lie above the root. */
  margin = 0;

  constructor(readonly context: RenderContext) {}

  /** Links come last, so that no file is written through one, whatever names the file system takes as equal. */
  async writeTo(root: string): Promise<void> {
    for (const [path, bytes] of this.files) {
      await mkdir(dirname(join(root, path)), { recursive: true });
      await writeFile(join(root, path), bytes, { flag: 'wx' });
    }
    for (const [path, target] of this.links) {
      await mkdir(dirname(join(root, path)), { recursive: true });
      await symlink(join(root, target), join(root, path));
    }
  }
}

/** To go on without the globs would apply what the user meant to leave out. */
export function refuseGlobs({ include, exclude }: RenderOptions, renderer: string): void {
  if (include?.length || exclude?.length)
    throw new Fault(
      `include and exclude choose among plain files, but ${renderer} renders this folder; remove them`,
    );
}

/** A file's bytes as they are stored, within the limits. */
export async function readItem({ repository, budget }: RenderContext, item: Item): Promise<Uint8Array> {
  await budget.visit();
  const bytes = await repository.read(item.id);
  await inFile(item.path, () => checkContent(bytes));
  budget.read(bytes.length);
  return bytes;
}
