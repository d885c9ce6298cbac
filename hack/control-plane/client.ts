import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  listAt,
  objectAt,
  parseJson,
  stringAt,
} from '../../internal/json.ts';

export interface Access {
  server: string;
  ca: string;
  token: string;
}

export class ApiError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

type Query = Record<string, string | boolean | undefined>;

interface RequestOptions {
  body?: Json;
  contentType?: string;
  query?: Query;
  signal?: AbortSignal;
}

type WatchHandler = (type: string, object: JsonObject) => void;

const isNotFound = (error: unknown) => error instanceof ApiError && error.code === 404;

/**
 * Raw JSON to the API server. It is apart from the controller's client, so that it can judge that one.
 * A `ref` is anything with apiVersion, kind and metadata.name and .namespace, such as a manifest.
 */
export class Client {
  readonly #agent: https.Agent;
  readonly #closed = new AbortController();
  readonly #resources = new Map<string, { plural: string; namespaced: boolean }>();

  constructor(readonly access: Access) {
    this.#agent = new https.Agent({ ca: access.ca, keepAlive: true });
  }

  /** Any request. Rejects with an ApiError unless it succeeds. A reply that is no JSON comes as `{ text }`. */
  async request(method: string, path: string, options: RequestOptions = {}): Promise<JsonObject> {
    const response = await this.#send(method, path, { signal: AbortSignal.timeout(60_000), ...options });
    const body = await text(response);
    const parsed = response.headers['content-type']?.includes('json') ? parseJson(body) : undefined;
    const code = response.statusCode ?? 0;
    if (code < 300) return isObject(parsed) ? parsed : { text: body };
    throw new ApiError(code, `${method} ${path}: ${code} ${stringAt(parsed, 'message') ?? body}`);
  }

  async get(ref: JsonObject): Promise<JsonObject> {
    return this.request('GET', await this.#objectPath(ref));
  }

  /** Undefined if the object, or its kind, does not exist. */
  async find(ref: JsonObject): Promise<JsonObject | undefined> {
    try {
      return await this.get(ref);
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  }

  /** The objects of the ref's kind, in its namespace if it has one. */
  async list(ref: JsonObject, query?: { labelSelector?: string; fieldSelector?: string }) {
    return (await this.#list(ref, query)).items;
  }

  async create(object: JsonObject, { fieldManager = 'admin' } = {}): Promise<JsonObject> {
    return this.request('POST', await this.#collectionPath(object), {
      body: object,
      query: { fieldManager },
    });
  }

  /** Server-side apply. */
  async apply(object: JsonObject, { fieldManager = 'admin', force = true } = {}): Promise<JsonObject> {
    const contentType = 'application/apply-patch+yaml';
    const query = { fieldManager, force };
    return this.request('PATCH', await this.#objectPath(object), { body: object, contentType, query });
  }

  /** An object is a merge patch, and an array a JSON patch. */
  async patch(ref: JsonObject, patch: Json, { fieldManager = 'admin', subresource = '' } = {}) {
    const path = (await this.#objectPath(ref)) + (subresource && `/${subresource}`);
    const contentType = `application/${Array.isArray(patch) ? 'json' : 'merge'}-patch+json`;
    return this.request('PATCH', path, { body: patch, contentType, query: { fieldManager } });
  }

  patchStatus(ref: JsonObject, status: JsonObject, { fieldManager = 'admin' } = {}): Promise<JsonObject> {
    return this.patch(ref, { status }, { fieldManager, subresource: 'status' });
  }

  /** Does not wait for the object to go. The policy is Background, Foreground or Orphan. */
  async delete(ref: JsonObject, { propagationPolicy = 'Background' } = {}): Promise<JsonObject> {
    return this.request('DELETE', await this.#objectPath(ref), { body: { propagationPolicy } });
  }

  /**
   * Reports what `list` would return as ADDED, resolves, and then reports each change until the returned
   * function is called. It outlasts a missing kind and a restart of the server, after which it may list again.
   */
  async watch(ref: JsonObject, handler: WatchHandler): Promise<() => void> {
    const stopped = new AbortController();
    const signal = AbortSignal.any([stopped.signal, this.#closed.signal]);
    let resourceVersion: string | undefined;
    // Outside the loop below, which would take a handler's error for a lost connection.
    const report: WatchHandler = (type, object) => queueMicrotask(() => handler(type, object));

    const relist = async () => {
      const list = await this.#list(ref);
      for (const item of list.items) report('ADDED', item);
      resourceVersion = list.resourceVersion;
    };
    const follow = async () => {
      if (resourceVersion === undefined) await relist();
      const query = { watch: true, resourceVersion };
      const response = await this.#send('GET', await this.#collectionPath(ref), { query, signal });
      for await (const line of createInterface({ input: response })) {
        const event = parseJson(line);
        const type = stringAt(event, 'type');
        if (type === undefined || signal.aborted) continue;
        // An ERROR carries no resourceVersion, and so leads to a new list.
        resourceVersion = stringAt(event, 'object', 'metadata', 'resourceVersion');
        if (type !== 'ERROR') report(type, objectAt(event, 'object'));
      }
    };

    await relist().catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
    });
    void (async () => {
      while (!signal.aborted) {
        await follow().catch(() => undefined);
        await sleep(200, undefined, { ref: false });
      }
    })();
    return () => stopped.abort();
  }

  close(): void {
    this.#closed.abort();
    this.#agent.destroy();
  }

  async #list(ref: JsonObject, query?: Query) {
    const list = await this.request('GET', await this.#collectionPath(ref), { query });
    const { apiVersion, kind } = ref;
    return {
      items: listAt(list, 'items')
        .filter(isObject)
        .map((item): JsonObject => ({ apiVersion, kind, ...item })),
      resourceVersion: stringAt(list, 'metadata', 'resourceVersion'),
    };
  }

  async #objectPath(ref: JsonObject): Promise<string> {
    const name = stringAt(ref, 'metadata', 'name');
    if (!name) throw new Error(`No metadata.name in ${canonicalJson(ref)}`);
    return `${await this.#collectionPath(ref, true)}/${encodeURIComponent(name)}`;
  }

  async #collectionPath(ref: JsonObject, needsNamespace = false): Promise<string> {
    const apiVersion = stringAt(ref, 'apiVersion');
    const kind = stringAt(ref, 'kind');
    if (!apiVersion || !kind) throw new Error(`No apiVersion or kind in ${canonicalJson(ref)}`);
    const base = `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}`;
    if (!this.#resources.has(`${base} ${kind}`)) await this.#discover(base);
    const resource = this.#resources.get(`${base} ${kind}`);
    if (!resource) throw new ApiError(404, `${apiVersion} has no kind ${kind}`);
    if (!resource.namespaced) return `${base}/${resource.plural}`;
    const namespace = stringAt(ref, 'metadata', 'namespace');
    if (namespace) return `${base}/namespaces/${namespace}/${resource.plural}`;
    // The server would say 404, and a test would conclude that the object is gone.
    if (needsNamespace) throw new Error(`No metadata.namespace in ${canonicalJson(ref)}`);
    return `${base}/${resource.plural}`;
  }

  async #discover(base: string): Promise<void> {
    for (const resource of listAt(await this.request('GET', base), 'resources').filter(isObject)) {
      const { name: plural, kind, namespaced } = resource;
      if (typeof plural !== 'string' || typeof kind !== 'string' || plural.includes('/')) continue;
      this.#resources.set(`${base} ${kind}`, { plural, namespaced: namespaced === true });
    }
  }

  /** Waits out a 429, which is how the server answers at first for a kind just installed. */
  async #send(method: string, path: string, options: RequestOptions): Promise<IncomingMessage> {
    const { contentType = 'application/json', query = {}, signal } = options;
    const url = new URL(this.access.server + path);
    for (const [key, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(key, String(value));
    }
    const body = options.body === undefined ? '' : canonicalJson(options.body);
    const headers = {
      authorization: `Bearer ${this.access.token}`,
      'content-type': contentType,
      'content-length': Buffer.byteLength(body),
    };
    for (;;) {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        https
          .request(url, { method, headers, agent: this.#agent, signal }, resolve)
          .on('error', reject)
          .end(body);
      });
      if (response.statusCode !== 429) return response;
      response.resume();
      await sleep(50, undefined, { signal });
    }
  }
}
