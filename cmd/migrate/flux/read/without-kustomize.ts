// Spares kustomize the files that it would only pass on. A run costs ten times all else for a unit, and its time grows
// with the square of its objects.
import { posix } from 'node:path';
import { objectOf } from '../../../../controllers/engine/index.ts';
import { canonicalJson, isObject, type Json, leaves, listAt } from '../../../../internal/json.ts';
import { KUSTOMIZATION_NAMES } from '../../../../internal/render/kustomize/fields.ts';
import { LIMITS } from '../../../../internal/render/limits.ts';
import { toManifest } from '../../../../internal/render/manifests/objects.ts';
import { parseDocuments } from '../../../../internal/render/manifests/yaml.ts';
import { Fault, findings } from '../../../../internal/render/notices.ts';
import type { Manifest, Rendering } from '../../../../internal/render/types.ts';
import { BUILT_IN } from '../../../diff/base/kinds.ts';
import { PLAIN_FILE } from '../../builds.ts';
import type { Files } from '../../mentions.ts';
import { isPartOfFlux } from './objects.ts';

/** Up to this, a build of all files costs little more than one of a few. */
const FEW_FILES = 50;
/**
 * What a build may change or refuse: variables, encryption, lists, kustomize's own annotations, unusual characters, and
 * YAML's anchors, tags and directives.
 */
const NEEDS_BUILD =
  /\$[{$]|ENC\[|config\.k(ubernete|8)s\.io|List\b|generateName|[^\n -~]|(^|[\s[{,])[&*!%]\S|<<|^(---.|\.\.\.)/m;
/** Unquoted, these have another type or value in kustomize's YAML than in kubectl's. */
const READ_OTHERWISE = /(^|[\s[{,])((y|n|yes|no|on|off) *($|[,:#\]}])|\d{4}-\d+-\d|[-+]?\d{16})/im;
/** A build may give these another name, also in the objects that use them. */
const isData = ({ kind }: Manifest) => /^(ConfigMap|Secret|ServiceAccount)$/.test(kind);

function documentsIn(text: string | undefined): Json[] {
  if (text === undefined || NEEDS_BUILD.test(text)) throw new Fault('it needs a build');
  return [...parseDocuments(text)].flatMap((document) => {
    if (document instanceof Fault || document.repeatsKey) throw new Fault('it needs a build');
    return document.value === null ? [] : [document.value];
  });
}

/** The files that a kustomization lists, if it does nothing else. */
function listedIn(text: string | undefined): string[] {
  const [content, other] = documentsIn(
    text?.replace(/^apiVersion: kustomize\.config\.k8s\.io\/v1beta1$/m, ''),
  );
  const isList =
    isObject(content) && !other && Object.keys(content).every((key) => /^(kind|resources)$/.test(key));
  if (!isList || (content.kind ?? 'Kustomization') !== 'Kustomization' || !Array.isArray(content.resources))
    throw new Fault('it needs a build');
  return listAt(content, 'resources').map((name) => posix.normalize(leaves(name).join('/')));
}

function unlessFault<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}

/** Undefined where the file needs a build. Tracks are made of every field of Flux's objects, so those must be exact. */
function manifestsIn(file: string, text: string | undefined, mayBeOfFlux: boolean): Manifest[] | undefined {
  if (text?.includes('fluxcd.') && (!mayBeOfFlux || READ_OTHERWISE.test(text))) return undefined;
  return unlessFault(() => documentsIn(text).map((value) => ({ ...toManifest(value), file })));
}

/** A build refuses two of one id. It ignores the namespace of the kinds that it knows to have none. */
const idInBuild = ({ apiVersion, kind, namespace = 'default', name }: Manifest) =>
  `${kind} ${BUILT_IN.find(apiVersion, kind)?.namespaced === false ? '' : namespace} ${name}`;

/**
 * Undefined wherever a build of the whole folder might give anything else, or fail.
 * @param build Builds only these files and folders.
 */
export async function readWithoutKustomize(
  files: Files,
  folder: string,
  build: (include: string[]) => Promise<Rendering>,
): Promise<Rendering | undefined> {
  const present = new Set(await files.list(folder).catch(() => undefined));
  const read = (name: string) => files.read(posix.join(folder, name)).catch(() => undefined);
  const isLarge = present.size > FEW_FILES;
  const kustomizations = [...present].filter((name) => KUSTOMIZATION_NAMES.includes(posix.basename(name)));
  const own = kustomizations.find((name) => !name.includes('/'));
  // With a kustomization of its own, a folder is built whole or not at all.
  const mostBuilt = isLarge && !own ? LIMITS.globs : 0;
  const toBuild = kustomizations.filter((name) => name !== own).map((name) => posix.dirname(name));
  if (toBuild.length > mostBuilt) return undefined;
  const ownText = own && (await read(own));
  const names = own
    ? unlessFault(() => listedIn(ownText))
    : [...present].filter((name) => !toBuild.some((inner) => name.startsWith(`${inner}/`)));
  if (!names) return undefined;

  // Reads that are asked for together share a download.
  const found = await Promise.all(
    names.map(async (name) =>
      present.has(name) && PLAIN_FILE.test(name)
        ? manifestsIn(posix.join(folder, name), await read(name), isLarge)
        : undefined,
    ),
  );
  toBuild.push(...names.filter((_, index) => !found[index]));
  if (toBuild.length > mostBuilt || toBuild.some((name) => /[^\w./-]/.test(name))) return undefined;
  const built: Rendering =
    toBuild.length > 0 ? await build(toBuild) : { ...findings(), pathMissing: false, remotes: [] };
  const mayBeRenamed = built.manifests.some((one) => isData(one) && !isPartOfFlux(objectOf(one)));
  if (built.problems.length > 0 || (mayBeRenamed && kustomizations.length > 0)) return undefined;
  const manifests = [...built.manifests, ...found.flatMap((some = []) => some)];
  const ids = new Set(manifests.map(idInBuild));
  return ids.size > 0 && ids.size === manifests.length ? { ...built, manifests } : undefined;
}

/** Whether filling in variables could fail for it, or change a field that is read here. */
export function needsVariables(manifest: Manifest): boolean {
  if (!manifest.json.includes('$')) return false;
  const object = objectOf(manifest);
  return (
    isData(manifest) ||
    isPartOfFlux(object) ||
    canonicalJson(object.metadata ?? null).includes('$') ||
    // In an image, in a key, or more than a name.
    /"(image|reference)":"[^"]*\$|\$[^"]*":|\$\{(?![A-Za-z_]\w*\})/.test(manifest.json)
  );
}
