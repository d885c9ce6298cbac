import type { JsonObject } from '../../../../internal/json.ts';
import { Client, type ClientOptions, type Request } from '../../../../internal/kube/client.ts';
import { ApiError, hasCode } from '../../../../internal/kube/errors.ts';
import { type Question, refusalOf } from './rights.ts';
import type { Viewer } from './user-watches.ts';

/** Each screen of a track reads discovery twice a minute, and many of them do so no more often than one. */
const SHARED_MS = { objects: 10_000, discovery: 30_000 };
const DISCOVERY = ['/api', '/apis', '/version'];
const RESOURCE_PATH = /^\/(?:api|apis\/([^/]+))\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?$/;

/** The right that a GET of the path takes. Undefined for a subresource, and for any other path. */
export function questionFor(path: string): Question | undefined {
  const parts: (string | undefined)[] = RESOURCE_PATH.exec(path) ?? [];
  const [, group = '', namespace, resource, name] = parts.map((part) => part && decodeURIComponent(part));
  return resource ? { verb: name ? 'get' : 'list', group, resource, namespace, name } : undefined;
}

export type RecentReads = Map<string, Promise<JsonObject>>;

/**
 * For what a screen reads again and again because no watch tells of it. A user with the right gets what another has
 * just read, so these requests do not grow with the number of pages.
 */
export class SharedReads extends Client {
  /** @param options They impersonate the viewer. */
  constructor(
    options: ClientOptions,
    private readonly viewer: Viewer,
    private readonly recent: RecentReads,
  ) {
    super(viewer.client.connection, options);
  }

  override async send(request: Request): Promise<JsonObject> {
    const { method, path, query, headers } = request;
    const question = questionFor(path);
    if (method !== 'GET' || !(question ?? DISCOVERY.includes(path))) return super.send(request);
    if (question && !(await this.#may(question))) throw new ApiError(refusalOf(question), 403);

    const key = JSON.stringify([path, query, headers]);
    const known = this.recent.get(key);
    // That another has lost the right says nothing of this user.
    if (known) return known.catch((error: unknown) => (hasCode(error, 403) ? super.send(request) : known));
    const read = super.send({ ...request, signal: undefined });
    this.recent.set(key, read);
    setTimeout(() => this.recent.delete(key), question ? SHARED_MS.objects : SHARED_MS.discovery).unref();
    return read;
  }

  /** The first answer serves all objects of the kind. */
  async #may(question: Question): Promise<boolean> {
    return (await this.viewer.may({ ...question, name: undefined })) || this.viewer.may(question);
  }
}
