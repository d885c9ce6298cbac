// What the shared dashboard may ask of another cluster through the hub's controller. None of it changes anything.
import { ACCESS_REVIEWS } from '../../../internal/kube/built-in.ts';
import { collectionPath } from '../../../internal/kube/objects.ts';

/** A registered cluster: its Secret on the hub, and the UID of its kube-system. */
export interface Registration {
  namespace: string;
  name: string;
  id: string;
}

export const prefixOf = ({ namespace, name, id }: Registration) =>
  `/clusters/${[namespace, name, id].map(encodeURIComponent).join('/')}`;

/** `path` is the API server's. It is empty where the dashboard only asks whether it may go on. */
export function readAddress(url: string) {
  const { pathname, searchParams } = new URL(url, 'http://controller');
  const [, , namespace = '', name = '', id = '', ...rest] = pathname.split('/');
  const path = rest.map((segment) => `/${segment}`).join('');
  const query = Object.fromEntries(PARAMETERS.map((one) => [one, searchParams.get(one) ?? undefined]));
  return { namespace, name, id, path, query };
}

const PARAMETERS = [
  ...['labelSelector', 'fieldSelector', 'limit', 'continue', 'resourceVersion', 'timeout'],
  ...['watch', 'allowWatchBookmarks', 'timeoutSeconds'],
  ...['container', 'previous', 'follow', 'tailLines'],
];

const DISCOVERY = /^\/(version|api|apis|api\/v1|apis\/[\w.-]+\/\w+)$/;
const RESOURCE =
  /^\/(?:api\/v1|apis\/([\w.-]+)\/\w+)(?:\/namespaces\/[\w-]+)?\/([\w-]+)(?:\/[^/]+(\/log)?)?$/;
/** The API server decodes a path before it splits it. And it takes these for verbs, with the resource after them. */
const DISGUISED = /%2f|^\/(api|apis\/[^/]+)\/[^/]+\/(watch|proxy)\//i;

export function whyNotRelayed(method: string | undefined, path: string): string | undefined {
  if (method === 'POST' && path === collectionPath(ACCESS_REVIEWS, undefined)) return undefined;
  if (method === 'GET' && DISCOVERY.test(path)) return undefined;
  const [, group, resource, log]: (string | undefined)[] = RESOURCE.exec(path) ?? [];
  // A GET of another subresource can run a command, or reach into a pod or node.
  if (method !== 'GET' || !resource || DISGUISED.test(path) || (log && (group ?? resource !== 'pods')))
    return 'the hub passes on only reads of resources and logs';
  // The way from the controller to the dashboard is not encrypted.
  return !group && resource === 'secrets' ? "the hub passes on no other cluster's Secrets" : undefined;
}
