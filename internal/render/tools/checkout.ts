import { createHash } from 'node:crypto';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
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

  get bytes(): number {
    return [...this.files.values()].reduce((sum, { length }) => sum + length, 0);
  }

  /** Equal where a tool would find the same files. */
  digest(): string {
    const hash = createHash('sha256').update(JSON.stringify([...this.links]));
    for (const [path, bytes] of this.files) hash.update(JSON.stringify([path, bytes.length])).update(bytes);
    return hash.digest('hex');
  }

  /**
   * Links come last, so that no file is written through one, whatever names the file system takes as equal.
   * The calls are synchronous, since a trip to the thread pool costs several times what a small file does.
   */
  async writeTo(root: string): Promise<void> {
    const folders = new Set<string>();
    const placeOf = (path: string) => {
      const folder = dirname(join(root, path));
      if (!folders.has(folder)) mkdirSync(folder, { recursive: true });
      folders.add(folder);
      return join(root, path);
    };
    for (const [path, bytes] of this.files) {
      writeFileSync(placeOf(path), bytes, { flag: 'wx' });
      await this.context.budget.yield();
    }
    for (const [path, target] of this.links) {
      symlinkSync(join(root, target), placeOf(path));
      await this.context.budget.yield();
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
