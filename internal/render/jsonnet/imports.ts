// Fills jsonnet's checkout. The program opens any path that it is given, so each import is checked before it runs.
import { posix } from 'node:path';
import { printable, truncate } from '../../text.ts';
import { Fault, inFile } from '../notices.ts';
import { decrypted } from '../sops/decrypt.ts';
import { type Checkout, readItem } from '../tools/checkout.ts';
import { inside, type Item } from '../tree/repository.ts';
import { type Import, importsIn } from './scan.ts';

/** In the checkout, the folder of the files that are made for the run. */
export const OWN_FOLDER = '.gittrack-jsonnet';

/** A file system may take these for one name. */
const folded = (path: string) => path.normalize('NFKC').toUpperCase().toLowerCase();

/**
 * A linked file or folder is copied to the path by which it is imported. So the checkout has no links, and `..` means
 * on disk what it means here.
 */
export class Imports {
  readonly #seen = new Set<string>();
  /** Where the program will look for code, and must find none. */
  readonly #missing = new Set<string>();
  readonly #queue: { path: string; item: Item; isCode: boolean }[] = [];

  /** @param libraries The folders that are searched after the importing file's own. */
  constructor(
    private readonly checkout: Checkout,
    private readonly libraries: string[],
  ) {}

  /** Returns whether there is such a file. */
  async add(path: string, isCode: boolean): Promise<boolean> {
    const { repository, budget } = this.checkout.context;
    await budget.pause();
    const item = folded(path).startsWith(OWN_FOLDER)
      ? undefined
      : await inFile(path, () => repository.locate(path));
    const key = `${isCode} ${path}`;
    if (!this.#seen.has(key)) {
      budget.count();
      this.#seen.add(key);
      if (item?.type === 'file') this.#queue.push({ path, item, isCode });
      else if (isCode) this.#missing.add(folded(path));
    }
    return item?.type === 'file';
  }

  /** @param file What messages call the text. */
  async scan(text: string, folder: string, file: string): Promise<void> {
    await inFile(file, async () => {
      for (const found of importsIn(text)) {
        const refusal = await this.#follow(found, folder);
        if (!refusal) continue;
        const line = text.slice(0, found.offset).split('\n').length;
        throw new Fault(`an import that ${refusal}; remove it, even from a comment`, { line });
      }
    });
  }

  /** Reads all that was added, and what that imports. */
  async complete(): Promise<void> {
    const { context, files } = this.checkout;
    while (this.#queue.length > 0) {
      const round = this.#queue.splice(0);
      context.repository.readAhead(({ tree }) => tree.fetch(round.map(({ item }) => item.id)));
      for (const { path, item, isCode } of round) {
        const bytes = files.get(path) ?? (await decrypted(context, path, await readItem(context, item)));
        files.set(path, bytes);
        if (isCode) await this.scan(Buffer.from(bytes).toString(), posix.dirname(path), path);
      }
    }
    // Such a file may never have been scanned.
    const twin = [...files.keys()].find((path) => this.#missing.has(folded(path)));
    if (twin !== undefined)
      throw new Fault(
        `an import may be taken for ${truncate(printable(twin), 200)}, which it does not name exactly; correct it`,
      );
  }

  /** Returns why the import is refused, if it is. */
  async #follow({ path, isCode }: Import, folder: string): Promise<string | undefined> {
    // The programs differ in what they make of these.
    if (/[\0\ufffd]|\p{Cs}/u.test(path)) return 'has a null character, or is not UTF-8';
    // The C++ program passes over a file that it cannot open, as by too long a path. So the libraries count even where
    // the file is beside this one, and a way out of them must end in the checkout's margin.
    let isBeside = false;
    for (const [index, base] of [folder, ...this.libraries].entries()) {
      const place = inside(base, path);
      if (place !== undefined) isBeside = ((await this.add(place, isCode)) && index === 0) || isBeside;
      else if (isBeside) this.checkout.margin = Math.max(this.checkout.margin, folder.split('/').length);
      else return 'may lead outside the repository';
    }
    return undefined;
  }
}
