import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Budget } from '../budget.ts';
import type { RenderContext } from '../context.ts';
import { checkContent } from '../manifests/documents.ts';
import { Fault } from '../notices.ts';
import type { Item, Repository } from '../tree/repository.ts';

/** Runs `action`, and places at `file` any Fault that has no file of its own. */
export async function inFile<T>(file: string, action: () => T | Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    if (error instanceof Fault) error.place.file ??= file;
    throw error;
  }
}

/** The files that a tool gets to see. What was not added does not exist for it. */
export class Checkout {
  readonly files = new Map<string, Uint8Array>();
  /** From a link's path to the folder that it leads to. */
  readonly links = new Map<string, string>();

  readonly repository: Repository;
  readonly budget: Budget;

  constructor(readonly context: RenderContext) {
    this.repository = context.repository;
    this.budget = context.budget;
  }

  async read(item: Item): Promise<Uint8Array> {
    await this.budget.visit();
    const bytes = await this.repository.tree.read(item.id);
    await inFile(item.path, () => checkContent(bytes));
    this.budget.read(bytes.length);
    return bytes;
  }

  async add(item: Item, path = item.path): Promise<Uint8Array> {
    const bytes = this.files.get(path) ?? (await this.read(item));
    this.files.set(path, bytes);
    return bytes;
  }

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
