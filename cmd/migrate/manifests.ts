// What the converters build their tracks and Secrets from.
import { posix } from 'node:path';
import { readTrack, SECRET } from '../../controllers/engine/index.ts';
import {
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  objectAt,
  parseJson,
} from '../../internal/json.ts';
import { toYaml } from '../../internal/render/manifests/yaml.ts';
import { displayUrl } from '../../internal/sources/git/url.ts';
import { firstFew } from '../../internal/text.ts';

/** A track that is only read or rendered. As from a file, it has no unset fields. */
export const trackWith = (spec: JsonObject) =>
  readTrack({ metadata: { name: 'migrate' }, spec: parseJson(canonicalJson(spec)) });

/**
 * Azure DevOps and Bitbucket put the organisation or account before the host, also on a server of one's own.
 * Elsewhere, a name alone is often a token.
 */
const PUBLIC_NAME =
  /^https:\/\/[\w.-]{1,50}@(dev\.azure\.com|[\w-]+\.visualstudio\.com|bitbucket\.org|[^@?#]+\/(_git|scm))\/[^@?#]*$/i;

/** Whether `displayUrl` takes something from it that a track would miss. */
export const holdsLogin = (url: string) => displayUrl(url) !== url.trim() && !PUBLIC_NAME.test(url.trim());

export const subPathOf = (path = '') => posix.join('/', path).replace(/^\/|\/$/g, '');

export const unlessEmpty = <T>(list: T[]) => (list.length > 0 ? list : undefined);

/** With a target, kustomize takes no notice of the patch's own kind and name. */
export function patchOn(target: JsonObject, { metadata, ...body }: JsonObject): JsonObject {
  const named = { name: 'any', ...objectAt(metadata) };
  return { target, patch: toYaml({ apiVersion: 'v1', kind: 'Any', metadata: named, ...body }) };
}

export const leavingOut = (target: JsonObject) => patchOn(target, { $patch: 'delete' });

export function secretWith(namespace: string, name: string, stringData: JsonObject): JsonObject {
  return { apiVersion: 'v1', kind: SECRET, metadata: { namespace, name }, stringData };
}

/** The Secret for those of a chart's values that must stay out of the folder, and the note that tells of it. */
export function valuesSecret(
  namespace: string,
  owner: string,
  values: JsonObject,
  moreKeys: JsonObject = {},
) {
  const name = `${owner}-helm-values`;
  return {
    name,
    manifest: secretWith(namespace, name, { 'values.yaml': toYaml(values), ...moreKeys }),
    note: `the values under ${firstFew(Object.keys(values), 10)} that look like credentials are not in the folder. --take-over puts them in the Secret ${namespace}/${name}: keep a copy of that`,
  };
}

/** The same value, with each key and text changed. */
export function mapTexts(value: Json, change: (text: string) => string): Json {
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change));
  if (!isObject(value)) return typeof value === 'string' ? change(value) : value;
  const entries = Object.entries(value).filter(([, member]) => member !== undefined);
  return Object.fromEntries(entries.map(([key, member]) => [change(key), mapTexts(member ?? null, change)]));
}

/** The API server drops a field that is null. Under `valuesKey` it stays, since there it deletes a chart's default. */
export function withoutNulls(value: Json, valuesKey: string): Json {
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, valuesKey));
  if (!isObject(value)) return value;
  const entries = Object.entries(value).flatMap(([key, member = null]) =>
    member === null ? [] : [[key, key === valuesKey ? member : withoutNulls(member, valuesKey)] as const],
  );
  return Object.fromEntries(entries);
}
