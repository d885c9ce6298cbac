import {
  at,
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  stringAt,
} from '../../json.ts';
import { truncate } from '../../text.ts';
import { Fault } from '../notices.ts';
import { decodeBase64 } from './scalars.ts';
import type { Manifest } from '../types.ts';
import { TEMPLATE } from './yaml.ts';

const REQUIRED = ['apiVersion', 'kind', 'metadata'];
const EXPORTED_METADATA = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'selfLink',
  'managedFields',
  'ownerReferences',
];
const LAST_APPLIED = [
  'kubectl.kubernetes.io/last-applied-configuration',
  'faros.pusher.com/last-applied-configuration',
];
export const ENCRYPTED = 'encrypted with SOPS; set spec.decryption, or exclude it';

/** What these mean is for the plan to say. */
const HOOK_ANNOTATIONS = ['faros.pusher.com/hook', 'argocd.argoproj.io/hook', 'helm.sh/hook'];

export const hasHookAnnotation = (object: Json) =>
  HOOK_ANNOTATIONS.some((key) => stringAt(object, 'metadata', 'annotations', key) !== undefined);

export const stemOf = (generateName: string) => generateName.replace(/[-.]+$/, '');

/** Whether the value was meant for Kubernetes. To ignore a mangled manifest would be to prune its object. */
export function isMeantAsManifest(value: Json): boolean {
  if (typeof value === 'string') return /\bapiVersion\b/.test(value);
  if (Array.isArray(value)) return value.some((item) => at(item, 'apiVersion') && at(item, 'kind'));
  return REQUIRED.some((field) => at(value, field) !== undefined);
}

export function isEncrypted(value: Json): boolean {
  return at(value, 'sops', 'mac') !== undefined;
}

/** The items of a List or a typed list, or undefined for anything else. */
export function listItems(value: Json): Json[] | undefined {
  const kind = stringAt(value, 'kind');
  const items = at(value, 'items');
  if (!kind?.endsWith('List') || isEncrypted(value)) return undefined;
  if (!Array.isArray(items)) return items === null ? [] : undefined;
  if (kind === 'List') return items;
  for (const item of items.filter(isObject)) {
    item.apiVersion ??= at(value, 'apiVersion');
    item.kind ??= kind.slice(0, -'List'.length);
  }
  return items;
}

/** An object on its way to kustomize, with no more checked than kustomize needs. */
export function toDraft(value: Json): Omit<Manifest, 'file' | 'line'> {
  const object = checkRequired(value);
  const text = (...path: string[]) => stringAt(object, ...path) ?? '';
  const generateName = text('metadata', 'name') ? undefined : text('metadata', 'generateName') || undefined;
  const name = generateName ? stemOf(generateName) : text('metadata', 'name');
  return {
    apiVersion: text('apiVersion'),
    kind: text('kind'),
    name,
    generateName,
    json: canonicalJson(object),
  };
}

/** Checks an object and brings it into the form that is applied. Throws a Fault that quotes no value. */
export function toManifest(given: Json): Omit<Manifest, 'file' | 'line'> {
  const value = checkRequired(given);
  const metadata = without(objectAt(value, 'metadata'), EXPORTED_METADATA);
  const isHook = hasHookAnnotation(value);
  const generateName =
    !metadata.name && metadata.generateName
      ? identifier(metadata.generateName, 'metadata.generateName')
      : undefined;
  if (generateName && !isHook)
    throw new Fault('metadata.generateName would make a new object at each sync; set metadata.name instead');
  const apiVersion = identifier(value.apiVersion, 'apiVersion');
  const kind = identifier(value.kind, 'kind');
  const name = identifier(generateName ? stemOf(generateName) : metadata.name, 'metadata.name');
  if (metadata.namespace === null || metadata.namespace === '') delete metadata.namespace;
  const namespace =
    metadata.namespace === undefined ? undefined : identifier(metadata.namespace, 'metadata.namespace');
  if (!/^[^/\s]+(\/[^/\s]+)?$/.test(apiVersion)) throw new Fault('apiVersion must be like v1 or apps/v1');

  metadata.labels = stringMap(metadata.labels, 'metadata.labels');
  metadata.annotations = stringMap(metadata.annotations, 'metadata.annotations', LAST_APPLIED);
  checkRendered(value);
  const object: JsonObject = { ...value, metadata, status: undefined };
  if (apiVersion === 'v1' && kind === 'Secret') {
    object.data = secretData(value);
    delete object.stringData;
  }
  const hook = isHook && { isHook, generateName };
  return { apiVersion, kind, name, ...(namespace && { namespace }), ...hook, json: canonicalJson(object) };
}

export function without(object: JsonObject, keys: string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

export const KUSTOMIZATION =
  'a kustomization is no object; point the path at its folder to build it, or exclude it';

function checkRequired(object: Json): JsonObject {
  if (!isObject(object))
    throw new Fault(
      'expected an object with apiVersion, kind and metadata; separate several objects with ---',
    );
  if (isEncrypted(object)) throw new Fault(ENCRYPTED);
  if (stringAt(object, 'apiVersion')?.startsWith('kustomize.config.k8s.io/')) throw new Fault(KUSTOMIZATION);
  const missing = REQUIRED.filter((field) => (object[field] ?? null) === null);
  if (missing.length > 0) {
    const verb = missing.length === 1 ? 'is' : 'are';
    throw new Fault(`${missing.join(' and ')} ${verb} missing; if this is no manifest, exclude the file`);
  }
  if (!isObject(object.metadata)) throw new Fault('metadata must be a mapping');
  return object;
}

function identifier(value: Json | undefined, field: string): string {
  if ((value ?? '') === '') throw new Fault(`${field} is missing`);
  if (typeof value !== 'string') throw notString(value, field);
  if (/\{\{|\$\{/.test(value)) throw new Fault(`${field} is ${TEMPLATE}`);
  return value;
}

function notString(value: Json | undefined, field: string): Fault {
  if (typeof value === 'object') return new Fault(`${field} must be a string, not a mapping or list`);
  const type = typeof value === 'boolean' ? 'boolean' : 'number';
  return new Fault(`${field} must be a string, but YAML reads it as a ${type}; put it in quotes`);
}

/** A line such as `password:hunter2` in braces is all key, so a key is named only if it could be one. */
function fieldName(field: string, key: string): string {
  return /^[\w./-]+$/.test(key) ? `${field}[${truncate(key, 100)}]` : `a value in ${field}`;
}

/** Undefined when empty. As for the API server, a null value is an empty string. */
function stringMap(value: Json | undefined, field: string, dropped: string[] = []) {
  if (value === undefined || value === null) return undefined;
  if (!isObject(value)) throw new Fault(`${field} must be a mapping`);
  const entries = Object.entries(without(value, dropped)).map(([key, member]): [string, string] => {
    if (member !== null && typeof member !== 'string') throw notString(member, fieldName(field, key));
    return [key, member ?? ''];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** `image: web:{{ .Values.tag }}` is valid YAML, and the API server would take it. */
function checkRendered(object: JsonObject): void {
  const workload = object.kind === 'CronJob' ? at(object, 'spec', 'jobTemplate') : object;
  const pod =
    object.kind === 'Pod' ? objectAt(object, 'spec') : objectAt(workload, 'spec', 'template', 'spec');
  const images = [...listAt(pod, 'containers'), ...listAt(pod, 'initContainers')].map((c) => at(c, 'image'));
  // A custom resource may hold a template of its own, for its operator to fill.
  const builtIn = /^(v1$|apps\/|batch\/)/.test(stringAt(object, 'apiVersion') ?? '');
  const texts = [...Object.values(objectAt(object, 'metadata', 'labels')), ...(builtIn ? images : [])];
  if (texts.some((text) => typeof text === 'string' && text.includes('{{'))) {
    throw new Fault(`a label or image is ${TEMPLATE}`);
  }
}

function secretData(secret: JsonObject): JsonObject | undefined {
  const values = new Map<string, Buffer>();
  for (const [key, text] of Object.entries(stringMap(secret.data, 'data') ?? {})) {
    const bytes = decodeBase64(text);
    if (!bytes)
      throw new Fault(`${fieldName('data', key)} is not base64; encode it, or move it to stringData`);
    values.set(key, bytes);
  }
  for (const [key, text] of Object.entries(stringMap(secret.stringData, 'stringData') ?? {})) {
    values.set(key, Buffer.from(text));
  }
  for (const [key, bytes] of values) {
    if (bytes.toString('latin1', 0, 15) === 'ENC[AES256_GCM,') {
      throw new Fault(`${fieldName('data', key)} is ${ENCRYPTED}`);
    }
  }
  if (values.size === 0) return undefined;
  return Object.fromEntries([...values].map(([key, bytes]) => [key, bytes.toString('base64')]));
}
