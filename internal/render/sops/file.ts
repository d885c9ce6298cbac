// Recognises a file that SOPS has encrypted, and gives it back with only some of its keys.
//
// sops asks every key service that a file's metadata names. So it never sees the metadata as written: that is cut out,
// and put back with what is known and wanted. The values, which the MAC covers, stay byte for byte.
import { groupBy } from '../../group-by.ts';
import { canonicalJson, type Json, type JsonObject, listAt, objectAt, stringAt } from '../../json.ts';
import { fold } from '../kustomize/fields.ts';
import { isEncrypted } from '../manifests/objects.ts';
import { parseDocuments } from '../manifests/yaml.ts';
import { Fault } from '../notices.ts';

export const KEY_TYPES = ['age', 'pgp', 'kms', 'gcp_kms', 'azure_kv', 'hc_vault'] as const;
export type KeyType = (typeof KEY_TYPES)[number];

/** One copy of the file's data key, with the fields that say whose it is. */
export interface MasterKey {
  type: KeyType;
  fields: JsonObject;
}

export interface SopsFile {
  format: 'yaml' | 'json' | 'dotenv' | 'binary';
  keys: MasterKey[];
  withOnly(types: KeyType[]): string;
}

const SETTINGS =
  /^(mac|lastmodified|version|shamir_threshold|mac_only_encrypted|(un)?encrypted_(suffix|regex|comment_regex))$/;
const KEY_FIELDS =
  /^(enc|recipient|fp|created_at|arn|role|context|resource_id|vault_url|name|version|vault_address|engine_path|key_name)$/;

export const CIPHER_MARK = 'ENC[AES256_GCM,';
const unusual = () => new Fault('its SOPS metadata is not as sops writes it; encrypt the file again');
const only = (object: Json, names: RegExp) =>
  Object.fromEntries(Object.entries(objectAt(object)).filter(([name]) => names.test(name)));

function keysIn(metadata: JsonObject): MasterKey[] {
  return [metadata, ...listAt(metadata, 'key_groups')].flatMap((group) =>
    KEY_TYPES.flatMap((type) => listAt(group, type).map((key) => ({ type, fields: only(key, KEY_FIELDS) }))),
  );
}

function metadataWithOnly(metadata: JsonObject, types: KeyType[]): string {
  const keysOf = (group: Json) =>
    Object.fromEntries(types.map((type) => [type, listAt(group, type).map((key) => only(key, KEY_FIELDS))]));
  const groups = listAt(metadata, 'key_groups').map(keysOf);
  return canonicalJson({
    ...only(metadata, SETTINGS),
    ...keysOf(metadata),
    key_groups: groups.length > 0 ? groups : undefined,
  });
}

function documentsOf(text: string): Json[] {
  return [...parseDocuments(text)].map((document) => {
    if (document instanceof Fault) throw document;
    return document.value;
  });
}

const hasMetadata = (document: Json) => Object.keys(objectAt(document)).some((key) => fold(key) === 'sops');

function asYaml(text: string): SopsFile | undefined {
  const block = /^sops:[^\n]*(?:\n(?:[ \t][^\n]*|\r?(?=\n)))*/gm;
  const metadata = documentsOf(text).find(isEncrypted);
  if (!metadata) return undefined;
  if (documentsOf(text.replace(block, '')).some(hasMetadata) || /[\u0085\u2028\u2029]|\r(?!\n)/.test(text))
    throw unusual();
  return {
    format: 'yaml',
    keys: keysIn(objectAt(metadata, 'sops')),
    withOnly: (types) =>
      text.replace(block, () => `sops: ${metadataWithOnly(objectAt(metadata, 'sops'), types)}`),
  };
}

const MOST_PARTS = 100;

/** Cuts a YAML file between documents that were not encrypted together. Each part has a MAC of its own, or is plain. */
export function partsOf({ format }: SopsFile, text: string): string[] {
  if (format !== 'yaml') return [text];
  const parts: { mac: string | undefined; text: string }[] = [];
  for (const piece of text.split(/^(?=---(?:\s|$))/m)) {
    const documents = documentsOf(piece).filter((document) => document !== null);
    const isPlain = documents.length > 0 && !piece.includes(CIPHER_MARK);
    // Comments, and cipher text that has lost its metadata, stay with their neighbour.
    const mac = stringAt(documents.find(isEncrypted), 'sops', 'mac') ?? (isPlain ? '' : undefined);
    const last = parts.at(-1);
    if (last && (mac === undefined || (last.mac ??= mac) === mac)) last.text += piece;
    else parts.push({ mac, text: piece });
  }
  if (parts.length > MOST_PARTS)
    throw new Fault(`it has more than ${MOST_PARTS} separately encrypted parts; split the file`);
  return parts.map((part) => part.text);
}

/** Where the value of the top-level key `sops` begins and ends. */
function metadataRange(text: string): [number, number] {
  let [depth, start, previous] = [0, -1, ''];
  for (const { 0: token, index } of text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}]/g)) {
    if (token === '{' && ++depth === 2 && previous === '"sops"') start = index;
    if (token === '}' && --depth === 1 && start >= 0) return [start, index + 1];
    previous = token;
  }
  throw unusual();
}

function asJson(file: string, text: string): SopsFile | undefined {
  const [document = null, other] = documentsOf(text);
  if (!isEncrypted(document)) return undefined;
  const [start, end] = metadataRange(text);
  const withMetadata = (json: string) => text.slice(0, start) + json + text.slice(end);
  if (other || documentsOf(withMetadata('0').replace(/"sops"(\s*:\s*0)/, '""$1')).some(hasMetadata))
    throw unusual();
  const isBinary =
    !/\.json$/i.test(file) &&
    Object.keys(objectAt(document)).length === 2 &&
    stringAt(document, 'data') !== undefined;
  return {
    format: isBinary ? 'binary' : 'json',
    keys: keysIn(objectAt(document, 'sops')),
    withOnly: (types) => withMetadata(metadataWithOnly(objectAt(document, 'sops'), types)),
  };
}

/** Here the metadata is flattened into names such as `sops_age__list_0__map_enc`. */
function asDotenv(text: string): SopsFile {
  const keyLine =
    /^(sops_(?:key_groups__list_\d+__map_)?([a-z_]+?)__list_\d+)__map_([a-z_]+?)(?:__map_[^=]*)?=([^]*)/;
  const lines = text.split(/\r?\n/).map((line) => {
    const [, entry = '', written, field = '', value = ''] = keyLine.exec(line) ?? [];
    const type = KEY_FIELDS.test(field) ? KEY_TYPES.find((known) => known === written) : undefined;
    const isData = !line.startsWith('sops_') || SETTINGS.test(line.slice('sops_'.length, line.indexOf('=')));
    return { line, isData, key: type && { entry, type, field, value } };
  });
  const entries = groupBy(
    lines.flatMap(({ key }) => key ?? []),
    ({ entry }) => entry,
  );
  if (
    entries.some((group) =>
      group.some(
        ({ field }, index) =>
          field !== 'context' && group.findIndex((other) => other.field === field) !== index,
      ),
    )
  )
    throw unusual();
  return {
    format: 'dotenv',
    keys: entries.map((group) => ({
      type: group[0].type,
      fields: Object.fromEntries(group.map(({ field, value }) => [field, value])),
    })),
    withOnly: (types) =>
      lines
        .flatMap(({ line, isData, key }) => (isData || (key && types.includes(key.type)) ? line : []))
        .join('\n'),
  };
}

/** Undefined for a file that is not encrypted. */
export function readSopsFile(file: string, text: string): SopsFile | undefined {
  if (/^sops_mac=ENC\[/m.test(text)) return asDotenv(text);
  if (/^\[sops\]/m.test(text))
    throw new Fault(
      'encrypted with SOPS as an INI file, which is not supported; encrypt it with --input-type binary',
    );
  if (/^\s*\{/.test(text)) return asJson(file, text);
  return /^sops:/m.test(text) ? asYaml(text) : undefined;
}
