// Finds out before any work whether the controller can run here, and says in one sentence what to do if not.
import { API_VERSION, GROUP } from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { listAt, stringAt } from '../../internal/json.ts';
import type { Client } from '../../internal/kube/client.ts';
import { readCatalog, type Catalog } from '../../internal/kube/discovery.ts';
import { hasCode, isTransient } from '../../internal/kube/errors.ts';
import type { Log } from '../../internal/runtime/log.ts';
import { backoffDelay, sleep } from '../../internal/runtime/time.ts';
import { messageOf } from '../../internal/text.ts';

const RETRY = { firstMs: 250, factor: 2, capMs: 10_000 };

/** CRDs that were applied together with the controller take a moment to be served. */
const CRD_ATTEMPTS = 4;

const INSTALL = '`gittrack install` or `kubectl apply -f config/crds`';

/** What is wrong with the CRDs, if anything. */
async function crdFault(
  client: Client,
  catalog: Catalog,
  kinds: (keyof typeof KINDS)[],
): Promise<string | undefined> {
  const missing = kinds.filter((kind) => !catalog.find(API_VERSION, kind));
  if (missing.length > 0) {
    const names = missing.map((kind) => `${KINDS[kind].plural}.${GROUP}`).join(', ');
    return `The cluster lacks the CRDs ${names}: install them with ${INSTALL}.`;
  }
  // With no status subresource, every status write would be a 404, and any writer of a child could forge one.
  const resources = listAt(await client.send({ method: 'GET', path: `/apis/${API_VERSION}` }), 'resources');
  const served = resources.map((resource) => stringAt(resource, 'name'));
  if (kinds.every((kind) => served.includes(`${KINDS[kind].plural}/status`))) return undefined;
  return `The CRDs are still those of Faros, with no status subresource: update them with ${INSTALL}, and never delete them.`;
}

async function inspect(client: Client, kinds: (keyof typeof KINDS)[]) {
  const catalog = await readCatalog(client);
  return { catalog, fault: await crdFault(client, catalog, kinds) };
}

/** Waits out an API server that is down, as a running controller would. Undefined when the signal aborts first. */
export async function preflight(
  client: Client,
  kinds: (keyof typeof KINDS)[],
  log: Log,
  signal: AbortSignal,
): Promise<Catalog | undefined> {
  let warned = false;
  let faults = 0;
  for (let attempt = 1; !signal.aborted; attempt++) {
    const found = await inspect(client.with({ signal }), kinds).catch((error: unknown) => {
      if (signal.aborted) return undefined;
      if (hasCode(error, 401, 403)) {
        throw new Error(
          `The controller cannot sign in to the API server (${error.message}): check the kubeconfig or the service account.`,
        );
      }
      if (!isTransient(error)) throw error;
      if (!warned) log.warn(`Waiting for the API server: ${messageOf(error)}`);
      warned = true;
      return undefined;
    });
    if (found && !found.fault) return found.catalog;
    if (found && ++faults === CRD_ATTEMPTS) throw new Error(found.fault);
    await sleep(backoffDelay(RETRY, found ? faults : attempt), signal);
  }
  return undefined;
}
