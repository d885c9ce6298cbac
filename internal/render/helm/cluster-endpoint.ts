// The only network that helm gets: a port on loopback that lasts for one run, and passes GETs to the render's caller.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { leaves, listAt, objectAt, parseJson } from '../../json.ts';
import type { RenderContext } from '../context.ts';
import { LIMITS } from '../limits.ts';
import { secretsGivenIn } from '../manifests/hidden.ts';
import { isLookupOfSecrets } from '../origins/stand-ins.ts';
import type { AskCluster, ClusterAnswer } from '../types.ts';

const DISCOVERY = /^\/(version|apis?|api\/v1|apis\/[^/]+\/[^/]+)$/;

export function refusal(code: number, reason: string, message: string): ClusterAnswer {
  return {
    code,
    body: JSON.stringify({ apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message }),
  };
}

export const NOT_FOUND = refusal(404, 'NotFound', 'the cluster does not serve this');

function secretValuesIn({ body }: ClusterAnswer): string[] {
  const found = parseJson(body);
  const values = [found, ...listAt(found, 'items')].flatMap((secret) => leaves(objectAt(secret, 'data')));
  return values.map((value) => Buffer.from(value, 'base64').toString());
}

async function answer(
  { charts, secrets, passedOn }: RenderContext,
  ask: AskCluster,
  path: string,
): Promise<ClusterAnswer> {
  if (DISCOVERY.test(path)) return ask(path);
  if (charts.repeats?.withLookups === false) return NOT_FOUND;
  if (++charts.lookups > LIMITS.lookups)
    return refusal(403, 'Forbidden', `the chart makes more than ${LIMITS.lookups} look-ups`);
  const found = await ask(path);
  if (found.code === 200) charts.found.add(path);
  if (found.version !== undefined) charts.versions.set(path, found.version);
  if (isLookupOfSecrets(path)) for (const value of secretValuesIn(found)) secrets.add(value);
  for (const value of secretsGivenIn(found)) {
    secrets.add(value);
    passedOn.add(value);
  }
  return found;
}

/** `use` gets a kubeconfig. Other programs on this machine can reach the port, but do not know the path in it. */
export async function withClusterEndpoint<T>(
  context: RenderContext,
  ask: AskCluster,
  use: (kubeconfig: string) => Promise<T>,
): Promise<T> {
  const prefix = `/${randomUUID()}`;
  const server = createServer(({ method, url = '' }, response) => {
    const path =
      method === 'GET' && url.startsWith(prefix) ? url.slice(prefix.length).replace(/\?.*/s, '') : undefined;
    void (path ? answer(context, ask, path) : Promise.resolve(NOT_FOUND)).then(({ code, body }) =>
      response.writeHead(code, { 'content-type': contentTypeOf(path, code) }).end(body),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address();
  const cluster = {
    server: `http://127.0.0.1:${typeof address === 'object' ? (address?.port ?? 0) : 0}${prefix}`,
  };
  const name = 'gittrack';
  try {
    return await use(
      JSON.stringify({
        clusters: [{ name, cluster }],
        contexts: [{ name, context: { cluster: name } }],
        'current-context': name,
      }),
    );
  } finally {
    server.close().closeAllConnections();
  }
}

function contentTypeOf(path: string | undefined, code: number): string {
  const isAggregated = code === 200 && (path === '/api' || path === '/apis');
  return `application/json${isAggregated ? ';g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList' : ''}`;
}
