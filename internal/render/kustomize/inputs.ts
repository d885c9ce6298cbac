import { posix } from 'node:path';
import { type Json, type JsonObject, leaves } from '../../json.ts';
import { displayUrl } from '../../sources/git/url.ts';
import { truncate } from '../../text.ts';
import type { RenderContext } from '../context.ts';
import { LIMITS } from '../limits.ts';
import { decodeText } from '../manifests/documents.ts';
import { ENCRYPTED } from '../manifests/objects.ts';
import { parseDocuments, parseObject, toYaml } from '../manifests/yaml.ts';
import { Fault, findings, inFile, mergeFindings } from '../notices.ts';
import { decrypted } from '../sops/decrypt.ts';
import { lacksKeys, withoutUnnamedPatches } from '../sops/stand-ins.ts';
import { Checkout, readItem } from '../tools/checkout.ts';
import { withRemotePlace } from '../tree/places.ts';
import { inside, type Item, join } from '../tree/repository.ts';
import type { Notice } from '../types.ts';
import { renderHelmCharts } from './charts.ts';
import { type DraftFile, Drafts } from './drafts.ts';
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
  valuesOf,
  withoutFields,
  withTarget,
} from './fields.ts';
import { filesNamedBy } from './read-ahead.ts';
import { parseRemoteTarget } from './remote.ts';

export interface Kustomization {
  file: string;
  content: JsonObject;
}

/** The kustomizations that lead to a file. */
interface Trail {
  folders: string[];
  namespace: string | undefined;
}

const COPY = '.gittrack-copy-';

/** The file in the repository for one in the checkout. */
export const originalOf = (path: string) => path.replace(/^(\.gittrack-copy-\d+\/)+/, '');

/** That of the nearest kustomization that sets one, as kustomize gives it to a chart. */
const namespaceFor = (content: JsonObject, above: Trail) =>
  valuesOf(content, 'namespace').flatMap(leaves).find(Boolean) ?? above.namespace;

const isRemote = ({ target, role }: Reference) =>
  isUrl(target) || (mayBeFolder(role) && isScpAddress(target));
const mayBeFolder = (role: Role) => role === 'resource' || role === 'plugin';

/** Follows every field that names a file or a URL, refuses what is outside or a plugin, and checks out the rest. */
export class KustomizeInputs {
  readonly checkout: Checkout;
  /** What each checked-out file is used as. */
  readonly roles = new Map<string, Role>();
  readonly ignored: Notice[] = [];
  /** By their paths in the checkout, which gets them anew for each build. */
  readonly draftFiles = new Map<string, DraftFile>();
  /** By folder. Its charts, if it or a folder that it includes has some, were rendered for the namespace. */
  readonly #built = new Map<string, { namespace: string | undefined; hasCharts: boolean }>();
  #chartsMet = 0;
  #copies = 0;

  constructor(
    private readonly context: RenderContext,
    readonly drafts = new Drafts(),
  ) {
    this.checkout = new Checkout(context);
  }

  /**
   * kustomize gets the content as it was checked, so that no quirk of its parser can show it another. What is remote
   * has become a path by then.
   * @param earlier Objects from an earlier stage, which join its resources.
   */
  async add(
    folder: Item,
    { file, content }: Kustomization,
    earlier = findings(),
    above: Trail = { folders: [], namespace: undefined },
  ): Promise<void> {
    const trail = { folders: [...above.folders, folder.path], namespace: namespaceFor(content, above) };
    const chartsBefore = this.#chartsMet;
    this.context.repository.readAhead(filesNamedBy(folder, content));
    await inFile(file, async () => {
      let checked = withoutFields(content, 'helmCharts', 'helmGlobals');
      for (const reference of kustomizationReferences(content)) {
        const item = isRemote(reference)
          ? await this.#findRemote(reference)
          : await this.#findLocal(reference, folder, folder, trail);
        const path = item && (await this.#addItem(item, reference.role, folder, trail));
        if (path !== undefined && (isRemote(reference) || path !== item?.path))
          checked = withTarget(checked, reference, `./${posix.relative(`/${folder.path}`, `/${path}`)}`);
      }
      if (lacksKeys(this.context.options.decryption?.data))
        checked = withoutUnnamedPatches(checked, (path) =>
          this.checkout.files.get(inside(folder.path, path) ?? ''),
        );
      const {
        manifests,
        ignored,
        problems: [problem],
      } = mergeFindings([earlier, await renderHelmCharts(this.context, folder, content, trail.namespace)]);
      if (problem) throw new Fault(problem.message, { file: problem.file, line: problem.line });
      this.ignored.push(...ignored);
      if (manifests.length > 0) {
        const ofHelmCharts = earlier.manifests.length === 0;
        if (ofHelmCharts) this.#chartsMet++;
        const namespaces = [trail.namespace, this.context.options.helm.namespace];
        const drafts = this.drafts.add(manifests, namespaces, ofHelmCharts);
        this.draftFiles.set(join(folder.path, DRAFTS), drafts);
        for (const { manifest, namespace } of ofHelmCharts ? drafts.flat() : [])
          if (!namespace) this.context.charts.withoutNamespace.push(manifest);
        checked = {
          ...withoutFields(checked, 'resources'),
          resources: [...valuesOf(checked, 'resources'), DRAFTS],
        };
      }
      this.#write({ file, content: checked });
    });
    this.#built.set(folder.path, { namespace: trail.namespace, hasCharts: this.#chartsMet > chartsBefore });
  }

  async read(folder: Item, above: string[] = []): Promise<Kustomization> {
    if (above.includes(folder.path))
      throw new Fault(`kustomizations include ${folder.path || '.'} in a loop`);
    if (above.length > LIMITS.folderDepth)
      throw new Fault(`kustomizations are nested more than ${LIMITS.folderDepth} deep`);
    const found: Item[] = [];
    for (const name of KUSTOMIZATION_NAMES) {
      const item = await this.context.repository.locate(join(folder.path, name));
      if (item?.type === 'file') found.push(item);
    }
    const [item] = found;
    if (!item || found.length > 1) {
      const { file } = withRemotePlace({ file: folder.path }, this.context.repository.remotes);
      throw new Fault(`${file || '.'} has ${item ? 'more than one' : 'no'} kustomization.yaml`);
    }
    const { text } = decodeText(await this.#plainBytesOf(item));
    return { file: item.path, content: await inFile(item.path, () => parseObject(text)) };
  }

  #write({ file, content }: Kustomization): void {
    this.checkout.files.set(file, Buffer.from(toYaml(content)));
    this.roles.set(file, 'yaml');
  }

  async #plainBytesOf(item: Item): Promise<Uint8Array> {
    return decrypted(this.context, item.path, await readItem(this.context, item));
  }

  /** Undefined while it has not been fetched. */
  async #findRemote({ field, target, role }: Reference): Promise<Item | undefined> {
    const { input, path } = parseRemoteTarget(target, mayBeFolder(role));
    const root = await this.context.repository.mount(input);
    if (!root) return undefined;
    const within = inside(root.path, path);
    const item = within === undefined ? undefined : await this.context.repository.locate(within);
    if (item) return item;
    throw new Fault(
      `${truncate(`${displayUrl(input.url)} has no ${path} at ${input.reference}`, 400)}, which ${field} names`,
    );
  }

  async #addLocal(reference: Reference, folder: Item, user: Item, trail: Trail): Promise<void> {
    const item = await this.#findLocal(reference, folder, user, trail);
    if (item) await this.#addItem(item, reference.role, user, trail);
  }

  /**
   * Undefined for an inline plugin, which it adds.
   * @param user The kustomization that uses a plugin, at which the paths in its configuration start.
   */
  async #findLocal(reference: Reference, folder: Item, user: Item, trail: Trail): Promise<Item | undefined> {
    const { field, target, role } = reference;
    await this.context.budget.visit();
    if (role === 'plugin' && isInline(target)) {
      await this.#addPlugins(target, user, trail, false);
      return undefined;
    }
    if (isRemote(reference))
      throw new Fault(`an entry of ${field} is remote, which only a kustomization's own fields may be`);
    // A secretGenerator's entry may be a literal in the wrong field.
    const named = role !== 'secret' && /^[^:=@\n]+$/.test(target);
    const entry = named ? `${truncate(target, 200)} in ${field}` : `an entry of ${field}`;
    const path = inside(folder.path, target);
    if (path === undefined) throw new Fault(`${entry} is outside the repository`, { isOutside: true });
    const item = await inFile(path, () => this.context.repository.locate(path));
    if (!item) throw new Fault(`${entry} does not exist in the repository`);
    if (item.type === 'directory' && !mayBeFolder(role)) throw new Fault(`${entry} is a folder, not a file`);
    return item;
  }

  /** Returns the folder's path in the checkout. For a second namespace, its charts need a copy of all that it reads. */
  async #addBase(folder: Item, kustomization: Kustomization, trail: Trail): Promise<string> {
    const built = this.#built.get(folder.path);
    if (!built) await this.add(folder, kustomization, findings(), trail);
    if (!built?.hasCharts) return folder.path;
    this.#chartsMet++;
    if (built.namespace === namespaceFor(kustomization.content, trail)) return folder.path;
    const copy = new KustomizeInputs(this.context, this.drafts);
    await copy.add(folder, kustomization, findings(), trail);
    const root = `${COPY}${++this.#copies}`;
    for (const [path, bytes] of copy.checkout.files) this.checkout.files.set(join(root, path), bytes);
    for (const [path, role] of copy.roles) this.roles.set(join(root, path), role);
    for (const [path, drafts] of copy.draftFiles) this.draftFiles.set(join(root, path), drafts);
    for (const [link, target] of [...this.context.repository.folderLinks, ...copy.checkout.links])
      this.checkout.links.set(join(root, link), join(root, target));
    return join(root, folder.path);
  }

  /** Returns its path in the checkout. */
  async #addItem(item: Item, role: Role, user: Item, trail: Trail): Promise<string> {
    if (item.type === 'directory') {
      const kustomization = await this.read(item, trail.folders);
      if (role === 'resource') return this.#addBase(item, kustomization, trail);
      await this.#addPluginFolder(item, kustomization, user, trail);
      return item.path;
    }
    const bytes = this.checkout.files.get(item.path) ?? (await this.#plainBytesOf(item));
    this.checkout.files.set(item.path, bytes);
    if (this.roles.get(item.path) !== 'secret') this.roles.set(item.path, role);
    await inFile(item.path, async () => {
      if (role === 'plugin') await this.#addPlugins(decodeText(bytes).text, user, trail, true);
      // kustomize would take the first object and drop the others in silence, which would have them pruned.
      if (role === 'resource' && decodeText(bytes).text.includes('\r---'))
        throw new Fault('has lines that end in CR alone, so kustomize reads only its first object; use LF');
      // Without keys, the Secret would get the cipher text.
      if (role === 'secret' && /^\s*("?(sops_)?mac"?[=:] ?"?)ENC\[/m.test(decodeText(bytes).text))
        throw new Fault(ENCRYPTED);
    });
    return item.path;
  }

  /** Any other field could rewrite the configurations after they were checked. */
  async #addPluginFolder(
    folder: Item,
    kustomization: Kustomization,
    user: Item,
    above: Trail,
  ): Promise<void> {
    const { file, content } = kustomization;
    const trail = { ...above, folders: [...above.folders, folder.path] };
    this.#write(kustomization);
    await inFile(file, async () => {
      if (Object.keys(content).some((key) => !['apiversion', 'kind', 'resources'].includes(fold(key))))
        throw new Fault('a kustomization of generators or transformers may only list resources');
      for (const reference of kustomizationReferences(content))
        await this.#addLocal({ ...reference, role: 'plugin' }, folder, user, trail);
    });
  }

  async #addPlugins(text: string, user: Item, trail: Trail, ownFile: boolean): Promise<void> {
    const plugins: Json[] = [];
    for (const document of parseDocuments(text)) {
      if (document instanceof Fault)
        throw ownFile ? document : new Fault(`inline plugin: ${document.message}`);
      if (document.repeatsKey) throw new Fault('a generator or transformer sets a key twice; keep one');
      if (document.value !== null) plugins.push(document.value);
    }
    for (const reference of plugins.flatMap(pluginReferences))
      await this.#addLocal(reference, user, user, trail);
  }
}

const DRAFTS = '.gittrack-drafts.yaml';
