// The verbs of the Kubernetes API. Each write to an existing object takes the metadata that it was decided on.
import {
  at,
  compactJson,
  escapedForYaml,
  isObject,
  type JsonObject,
  listAt,
  objectAt,
  stringAt,
} from '../json.ts';
import { ACCESS_REVIEWS } from './built-in.ts';
import type { Client, Request } from './client.ts';
import { ApiError, hasCode } from './errors.ts';
import type { Meta } from './meta.ts';

export interface ResourceType {
  apiVersion: string;
  plural: string;
  namespaced: boolean;
}

interface Name {
  namespace?: string | undefined;
  name: string;
}

export interface Selection {
  namespace?: string | undefined;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
  signal?: AbortSignal;
}

const PAGE_SIZE = '500';

function segment(text: string): string {
  if (['', '.', '..'].includes(text)) throw new ApiError(`"${text}" is not a valid name`, 400);
  return encodeURIComponent(text);
}

export function collectionPath({ apiVersion, plural, namespaced }: ResourceType, namespace?: string): string {
  const scope = namespaced && namespace !== undefined ? `/namespaces/${segment(namespace)}` : '';
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}${scope}/${plural}`;
}

export function objectPath(type: ResourceType, { namespace, name }: Name): string {
  return `${collectionPath(type, namespace)}/${segment(name)}`;
}

/** The Accept header for `PartialObjectMetadata` or a list of it. */
export function acceptMetadata(as: string): Record<string, string> {
  return { accept: `application/json;as=${as};g=meta.k8s.io;v=v1,application/json` };
}

/** The live object, or undefined when there is none. */
export async function find(client: Client, type: ResourceType, name: Name): Promise<JsonObject | undefined> {
  try {
    return await client.send({ method: 'GET', path: objectPath(type, name) });
  } catch (error) {
    if (hasCode(error, 404)) return undefined;
    throw error;
  }
}

/** Lists consistently, page by page, so that only one page is parsed at a time. Returns the list's resourceVersion. */
export async function list(
  client: Client,
  type: ResourceType,
  { namespace, labelSelector, fieldSelector, metadataOnly, signal }: Selection,
  onItem: (item: JsonObject) => void,
): Promise<string> {
  for (let next: string | undefined; ;) {
    const page = await client.send({
      method: 'GET',
      path: collectionPath(type, namespace),
      query: { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: next },
      headers: metadataOnly ? acceptMetadata('PartialObjectMetadataList') : undefined,
      signal,
    });
    // The items of a built-in kind come without their type.
    const itemType = { apiVersion: page.apiVersion, kind: stringAt(page, 'kind')?.replace(/List$/, '') };
    for (const item of listAt(page, 'items')) if (isObject(item)) onItem({ ...itemType, ...item });
    next = stringAt(page, 'metadata', 'continue');
    if (!next) return stringAt(page, 'metadata', 'resourceVersion') ?? '';
  }
}

/** The server's present resourceVersion, for the price of one object's metadata. */
export async function currentVersion(
  client: Client,
  type: ResourceType,
  { namespace, fieldSelector, signal }: Selection,
): Promise<string> {
  // With a label selector, the server might read all objects to find one. A right to a single name needs the other.
  const page = await client.send({
    method: 'GET',
    path: collectionPath(type, namespace),
    query: { fieldSelector, limit: '1' },
    headers: acceptMetadata('PartialObjectMetadataList'),
    signal,
  });
  return stringAt(page, 'metadata', 'resourceVersion') ?? '';
}

export async function listAll(
  client: Client,
  type: ResourceType,
  selection: Selection,
): Promise<JsonObject[]> {
  const items: JsonObject[] = [];
  await list(client, type, selection, (item) => items.push(item));
  return items;
}

export interface WriteOptions {
  fieldManager?: string;
  dryRun?: boolean;
  /** Has the server refuse a field that it does not know, which it would otherwise drop. */
  isStrict?: boolean;
}

function writeQuery({ fieldManager, dryRun, isStrict }: WriteOptions): Request['query'] {
  return {
    fieldManager,
    fieldValidation: isStrict ? 'Strict' : undefined,
    dryRun: dryRun ? 'All' : undefined,
  };
}

export function create(client: Client, type: ResourceType, object: JsonObject, options: WriteOptions = {}) {
  const path = collectionPath(type, stringAt(object, 'metadata', 'namespace'));
  return client.send({ method: 'POST', path, query: writeQuery(options), body: compactJson(object) });
}

/** Puts the object in the place of the one that `basis` was read from, or fails with 409. */
export function replace(
  client: Client,
  type: ResourceType,
  basis: Meta,
  object: JsonObject,
  options: WriteOptions,
) {
  const body = compactJson({ ...object, metadata: { ...basis, ...objectAt(object, 'metadata') } });
  return client.send({ method: 'PUT', path: objectPath(type, basis), query: writeQuery(options), body });
}

/** Server-side apply, forced and with strict validation. A guard goes in the object's own metadata. */
export function apply(client: Client, type: ResourceType, object: JsonObject, options: WriteOptions) {
  const name = {
    namespace: stringAt(object, 'metadata', 'namespace'),
    name: stringAt(object, 'metadata', 'name') ?? '',
  };
  // The server reads this body as YAML.
  const body = escapedForYaml(compactJson(object));
  return client.send({
    method: 'PATCH',
    path: objectPath(type, name),
    query: { ...writeQuery(options), force: 'true', fieldValidation: 'Strict' },
    headers: { 'content-type': 'application/apply-patch+yaml' },
    body,
  });
}

/** A JSON merge patch. With a resourceVersion in `basis`, it fails with 409 unless the object is still at it. */
export function patch(
  client: Client,
  type: ResourceType,
  basis: Name & { resourceVersion?: string },
  change: JsonObject,
  options: WriteOptions = {},
) {
  const metadata = { ...objectAt(change, 'metadata'), resourceVersion: basis.resourceVersion };
  return client.send({
    method: 'PATCH',
    path: objectPath(type, basis),
    query: writeQuery(options),
    headers: { 'content-type': 'application/merge-patch+json' },
    body: compactJson({ ...change, metadata }),
  });
}

/** For a custom resource. The resourceVersion is the guard, because the server ignores a UID here. */
export function replaceStatus(
  client: Client,
  type: ResourceType,
  kind: string,
  basis: Meta,
  status: JsonObject,
) {
  const { name, namespace, resourceVersion } = basis;
  const body = compactJson({
    apiVersion: type.apiVersion,
    kind,
    metadata: { name, namespace, resourceVersion },
    status,
  });
  return client.send({ method: 'PUT', path: `${objectPath(type, basis)}/status`, body });
}

export function remove(
  client: Client,
  type: ResourceType,
  basis: Name & { uid: string; resourceVersion?: string },
  propagationPolicy: 'Background' | 'Foreground' | 'Orphan',
  options: Pick<WriteOptions, 'dryRun'> = {},
) {
  const preconditions = { uid: basis.uid, resourceVersion: basis.resourceVersion };
  // The server reads the options from the body where there is one. The query tells an audit log.
  const dryRun = options.dryRun ? ['All'] : undefined;
  const body = compactJson({
    apiVersion: 'v1',
    kind: 'DeleteOptions',
    propagationPolicy,
    preconditions,
    dryRun,
  });
  return client.send({ method: 'DELETE', path: objectPath(type, basis), query: writeQuery(options), body });
}

/** Whether the client's user may do this, as the API server's authorizer says. */
export async function isAllowed(client: Client, resourceAttributes: JsonObject): Promise<boolean> {
  const review = await create(client, ACCESS_REVIEWS, { spec: { resourceAttributes } });
  return at(review, 'status', 'allowed') === true;
}
