// Finds out before any work whether the controller can run here, and says in one sentence what to do if not.
import { API_VERSION, GROUP } from '../api/v1alpha1/keys.ts';
import { KINDS } from '../api/v1alpha1/kinds.ts';
import type { Client } from '../internal/kube/client.ts';
import { readCatalog, type Catalog } from '../internal/kube/discovery.ts';
import { hasCode, isPassing } from '../internal/kube/errors.ts';
import type { Log } from '../internal/runtime/log.ts';
import { backoffDelay, sleep } from '../internal/runtime/time.ts';
import { messageOf } from '../internal/text.ts';

const RETRY = { firstMs: 250, factor: 2, capMs: 10_000 };

/** CRDs that were applied together with the controller take a moment to be served. */
const CRD_ATTEMPTS = 4;

/** Waits out an API server that is down, as a running controller would. Undefined when the signal aborts first. */
export async function preflight(
  client: Client,
  kinds: (keyof typeof KINDS)[],
  log: Log,
  signal: AbortSignal,
): Promise<Catalog | undefined> {
  let warned = false;
  for (let attempt = 1; !signal.aborted; attempt++) {
    const catalog = await readCatalog(client.with({ signal })).catch((error: unknown) => {
      if (hasCode(error, 401, 403)) {
        throw new Error(
          `The API server refuses the controller's credentials (${error.message}): check the kubeconfig or the service account.`,
        );
      }
      if (!isPassing(error)) throw error;
      if (!warned && !signal.aborted) log.warn(`Waiting for the API server: ${messageOf(error)}`);
      warned = true;
      return undefined;
    });
    const missing = kinds
      .filter((kind) => !catalog?.find(API_VERSION, kind))
      .map((kind) => `${KINDS[kind].plural}.${GROUP}`);
    if (catalog && missing.length === 0) return catalog;
    if (catalog && attempt >= CRD_ATTEMPTS) {
      throw new Error(
        `The cluster lacks the CRDs ${missing.join(', ')}: install them with \`kubectl apply -f config/crds\`.`,
      );
    }
    await sleep(backoffDelay(RETRY, attempt), signal);
  }
  return undefined;
}
