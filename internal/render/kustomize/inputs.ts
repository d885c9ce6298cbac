import type { Json, JsonObject } from '../../json.ts';
import { truncate } from '../../text.ts';
import { type Checkout, inFile } from '../tools/checkout.ts';
import { decodeText } from '../manifests/documents.ts';
import {
  fold,
  isInline,
  isScpAddress,
  isUrl,
  KUSTOMIZATION_NAMES,
  kustomizationReferences,
  pluginReferences,
  type Reference,
  type Role,
} from './fields.ts';
import { LIMITS } from '../limits.ts';
import { Fault } from '../notices.ts';
import { ENCRYPTED } from '../manifests/objects.ts';
import { inside, type Item, join } from '../tree/repository.ts';
import { parseDocuments, parseObject, toYaml } from '../manifests/yaml.ts';

/** Follows every field that names a file, refuses what is outside, remote or a plugin, and checks out the rest. */
export class KustomizeInputs {
  /** What each checked-out file is used as. */
  readonly roles = new Map<string, Role>();
  readonly #built = new Set<string>();

  constructor(readonly checkout: Checkout) {}

  /** `above` are the folders whose kustomizations lead here. */
  async addFolder(folder: Item, above: string[] = []): Promise<{ file: string; content: JsonObject }> {
    const kustomization = await this.#readKustomization(folder, above);
    if (this.#built.has(folder.path)) return kustomization;
    await inFile(kustomization.file, async () => {
      for (const reference of kustomizationReferences(kustomization.content)) {
        await this.#add(reference, folder, folder, [...above, folder.path]);
      }
    });
    this.#built.add(folder.path);
    return kustomization;
  }

  /** kustomize gets the content as it was checked, so that no quirk of its parser can show it another. */
  write(file: string, content: JsonObject): void {
    this.checkout.files.set(file, Buffer.from(toYaml(content)));
    this.roles.set(file, 'yaml');
  }

  async #readKustomization(folder: Item, above: string[]) {
    if (above.includes(folder.path))
      throw new Fault(`kustomizations include ${folder.path || '.'} in a loop`);
    if (above.length > LIMITS.folderDepth) {
      throw new Fault(`kustomizations are nested more than ${LIMITS.folderDepth} deep`);
    }
    const found: Item[] = [];
    for (const name of KUSTOMIZATION_NAMES) {
      const item = await this.checkout.repository.locate(join(folder.path, name));
      if (item?.type === 'file') found.push(item);
    }
    const [item] = found;
    if (!item || found.length > 1) {
      throw new Fault(`${folder.path || '.'} has ${item ? 'more than one' : 'no'} kustomization.yaml`);
    }
    const { text } = decodeText(await this.checkout.read(item));
    const content = await inFile(item.path, () => parseObject(text));
    this.write(item.path, content);
    return { file: item.path, content };
  }

  /** Paths in a plugin's configuration start at `user`, the kustomization that uses the plugin. */
  async #add(reference: Reference, folder: Item, user: Item, above: string[]): Promise<void> {
    const { role, target } = reference;
    await this.checkout.budget.visit();
    if (role === 'plugin' && isInline(target)) return this.#addPlugins(target, user, above, false);
    const item = await this.#find(reference, folder);
    if (item.type === 'directory') {
      if (role === 'resource') await this.addFolder(item, above);
      else await this.#addPluginFolder(item, user, above);
      return;
    }
    const bytes = await this.checkout.add(item);
    if (this.roles.get(item.path) !== 'secret') this.roles.set(item.path, role);
    await inFile(item.path, async () => {
      if (role === 'plugin') await this.#addPlugins(decodeText(bytes).text, user, above, true);
      if (role === 'secret' && /^sops_mac=ENC\[/m.test(decodeText(bytes).text)) throw new Fault(ENCRYPTED);
    });
  }

  async #find({ field, target, role }: Reference, folder: Item): Promise<Item> {
    // A URL may hold a password, and a secretGenerator's entry may be a literal in the wrong field.
    const named = role !== 'secret' && /^[^:=@\n]+$/.test(target);
    const entry = named ? `${truncate(target, 200)} in ${field}` : `an entry of ${field}`;
    const mayBeFolder = role === 'resource' || role === 'plugin';
    if (isUrl(target) || (mayBeFolder && isScpAddress(target))) {
      throw new Fault(`an entry of ${field} is remote, and is not fetched; commit a copy of it`);
    }
    const path = inside(folder.path, target);
    if (path === undefined) throw new Fault(`${entry} is outside the repository`);
    const item = await inFile(path, () => this.checkout.repository.locate(path));
    if (!item) throw new Fault(`${entry} does not exist in the repository`);
    if (item.type === 'directory' && !mayBeFolder) throw new Fault(`${entry} is a folder, not a file`);
    return item;
  }

  /** Any other field could rewrite the configurations after they were checked. */
  async #addPluginFolder(folder: Item, user: Item, above: string[]): Promise<void> {
    const { file, content } = await this.#readKustomization(folder, above);
    await inFile(file, async () => {
      if (Object.keys(content).some((key) => !['apiversion', 'kind', 'resources'].includes(fold(key)))) {
        throw new Fault('a kustomization of generators or transformers may only list resources');
      }
      for (const reference of kustomizationReferences(content)) {
        await this.#add({ ...reference, role: 'plugin' }, folder, user, [...above, folder.path]);
      }
    });
  }

  async #addPlugins(text: string, user: Item, above: string[], ownFile: boolean): Promise<void> {
    const plugins: Json[] = [];
    for (const document of parseDocuments(text)) {
      if (document instanceof Fault)
        throw ownFile ? document : new Fault(`inline plugin: ${document.message}`);
      if (document.repeatsKey) throw new Fault('a generator or transformer sets a key twice; keep one');
      if (document.value !== null) plugins.push(document.value);
    }
    for (const reference of plugins.flatMap(pluginReferences)) await this.#add(reference, user, user, above);
  }
}
