// Reads a folder that kustomize would only pass on, since a run of it costs ten times all else for a unit.
import { posix } from 'node:path';
import { isObject, type Json, leaves, listAt } from '../../../../internal/json.ts';
import { KUSTOMIZATION_NAMES } from '../../../../internal/render/kustomize/fields.ts';
import { toManifest } from '../../../../internal/render/manifests/objects.ts';
import { parseDocuments } from '../../../../internal/render/manifests/yaml.ts';
import { Fault } from '../../../../internal/render/notices.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import type { Files } from '../../mentions.ts';

/** Beyond this, the run is a small part of the cost. */
const MOST_FILES = 50;
/**
 * What a build may change or refuse: variables, encryption, lists, kustomize's own annotations, unusual characters, and
 * YAML's anchors, tags and directives. Flux's objects are here too, since tracks are made of their every field.
 */
const NEEDS_BUILD =
  /\$[{$]|ENC\[|config\.k(ubernete|8)s\.io|fluxcd\.|List\b|generateName|[^\n -~]|(^|[\s[{,])[&*!%]\S|<<|^(---.|\.\.\.)/m;

function documentsIn(text: string | undefined): Json[] {
  if (text === undefined || NEEDS_BUILD.test(text)) throw new Fault('it needs a build');
  return [...parseDocuments(text)].flatMap((document) => {
    if (document instanceof Fault) throw document;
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

/** Undefined wherever a build might give anything else, or fail. The objects are in the order of their files. */
export async function readWithoutKustomize(files: Files, folder: string): Promise<Manifest[] | undefined> {
  const present = (await files.list(folder).catch(() => undefined)) ?? [];
  const read = (name: string) => files.read(posix.join(folder, name)).catch(() => undefined);
  const [own, other] = present.filter((name) => KUSTOMIZATION_NAMES.includes(posix.basename(name)));
  if (present.length > MOST_FILES || other || own?.includes('/')) return undefined;
  try {
    const names = own ? listedIn(await read(own)) : present;
    if (!names.every((name) => present.includes(name) && /^(\w[\w.-]*\/)*\w[\w.-]*\.ya?ml$/.test(name)))
      return undefined;
    const texts = await Promise.all(names.map(read));
    const manifests = names.flatMap((name, index) =>
      documentsIn(texts[index]).map((value) => ({ ...toManifest(value), file: posix.join(folder, name) })),
    );
    const ids = new Set(manifests.map(({ kind, name }) => `${kind} ${name}`));
    return ids.size > 0 && ids.size === manifests.length ? manifests : undefined;
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}
