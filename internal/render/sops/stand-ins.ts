// Reads an encrypted file with no key, for a preview. Each value gets a stand-in that follows from its cipher text,
// which sops keeps for as long as the value stays the same.
import { formatPointer, type Path } from '../../json-path.ts';
import { at, canonicalJson, isObject, type Json, type JsonObject, objectAt } from '../../json.ts';
import { digest } from '../../text.ts';
import { fold } from '../kustomize/fields.ts';
import { without } from '../manifests/objects.ts';
import { parseDocuments, toYaml } from '../manifests/yaml.ts';
import { Fault } from '../notices.ts';
import { CIPHER_MARK, type SopsFile } from './file.ts';

/** In place of the data of the Secret with the keys. No real Secret can have a key with a space in it. */
export const WITHOUT_KEYS = { 'without keys': '' };

/** Stands for an object whose very kind or name is encrypted. */
export const UNNAMED_OBJECT = { apiVersion: 'sops.gittrack.invalid/v1', kind: 'UnnamedObject' };

const NAMING = [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']];

const unnamed = (document: JsonObject) => ({
  ...UNNAMED_OBJECT,
  metadata: { name: digest(canonicalJson(document)) },
});

const isCipher = (value: Json | undefined): value is string =>
  typeof value === 'string' && value.startsWith(CIPHER_MARK);
/** sops turns a comment in a list into an item. */
const isComment = (value: Json) => isCipher(value) && value.endsWith('type:comment]');

/** The text is valid as a name and as base64, and the number as a port. */
export function standIn(cipher: string): string | number | boolean {
  if (cipher.endsWith('type:bool]')) return true;
  const hash = digest(cipher);
  return /type:(int|float)\]$/.test(cipher)
    ? 10_000 + (parseInt(hash.slice(0, 8), 16) % 50_000)
    : `enc${hash.slice(0, 13)}`;
}

function replaceCiphers(value: Json, replace: (cipher: string, path: Path) => Json, path: Path = []): Json {
  const inner = (member: Json, key: string | number) => replaceCiphers(member, replace, [...path, key]);
  if (Array.isArray(value)) return value.filter((item) => !isComment(item)).map(inner);
  if (isObject(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, member]) => [key, inner(member ?? null, key)]),
    );
  return isCipher(value) ? replace(value, path) : value;
}

/** Without sops's own metadata. */
function documentsIn({ format }: SopsFile, text: string): JsonObject[] {
  if (format === 'dotenv') {
    const assignments = text.matchAll(/^(?!sops_|#)([^=\r\n]+)=(.*)/gm);
    return [Object.fromEntries([...assignments].map(([, name = '', value]) => [name, value]))];
  }
  return [...parseDocuments(text)].flatMap((document) => {
    if (document instanceof Fault) throw document;
    return isObject(document.value) ? [without(document.value, ['sops'])] : [];
  });
}

/** The cipher text of each value, by a JSON pointer. That of a later document begins with the document's number. */
export function ciphersIn(file: SopsFile, text: string): Map<string, string> {
  const ciphers = new Map<string, string>();
  for (const [index, document] of documentsIn(file, text).entries())
    replaceCiphers(document, (cipher, path) => {
      ciphers.set((index > 0 ? `#${index + 1}` : '') + formatPointer(path), cipher);
      return null;
    });
  return ciphers;
}

export function withStandIns(
  path: string,
  file: SopsFile,
  text: string,
): { bytes: Buffer; secrets: string[] } {
  const secrets: string[] = [];
  const replace = (cipher: string) => {
    const value = standIn(cipher);
    if (value !== true) secrets.push(String(value));
    return value;
  };
  const documents = documentsIn(file, text).map((document): JsonObject => {
    const isUnnamed = document.apiVersion && NAMING.some((field) => isCipher(at(document, ...field)));
    return isUnnamed ? unnamed(document) : objectAt(replaceCiphers(document, replace));
  });
  const [first = {}] = documents;
  const textOf = (value: Json = '') => (typeof value === 'string' ? value : canonicalJson(value));
  const write = {
    yaml: () => documents.map(toYaml).join('---\n'),
    json: () => canonicalJson(first),
    // Nothing is known of its content, which may be manifests, values or a generator's variables.
    binary: () =>
      /\.(ya?ml|json)\b/i.test(path) ? canonicalJson(unnamed(first)) : `encrypted=${textOf(first.data)}\n`,
    dotenv: () =>
      Object.entries(first)
        .map(([name, value]) => `${name}=${textOf(value)}\n`)
        .join(''),
  };
  return { bytes: Buffer.from(write[file.format]()), secrets };
}

/** A patch whose name is encrypted matches no object, and would fail the build. */
export function withoutUnnamedPatches(
  kustomization: JsonObject,
  contentOf: (path: string) => Uint8Array | undefined,
): JsonObject {
  const isNamed = (patch: Json) => {
    const path = isObject(patch) ? patch.path : patch;
    const content = typeof path === 'string' ? contentOf(path) : undefined;
    return !content || !Buffer.from(content).includes(UNNAMED_OBJECT.apiVersion);
  };
  return Object.fromEntries(
    Object.entries(kustomization).map(([field, value]) => [
      field,
      fold(field).startsWith('patches') && Array.isArray(value) ? value.filter(isNamed) : value,
    ]),
  );
}

export const lacksKeys = (data: Record<string, string> | undefined) =>
  Object.keys(WITHOUT_KEYS).every((key) => data?.[key] !== undefined);
