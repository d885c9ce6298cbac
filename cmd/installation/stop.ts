// Stops the controllers that run as our Deployments, and tells when none is left that holds a Lease.
import { setTimeout as sleep } from 'node:timers/promises';
import { CONTROLLER_SELECTOR } from '../../api/v1alpha1/installation.ts';
import { type JsonObject, numberAt, stringAt } from '../../internal/json.ts';
import { DEPLOYMENTS, LEASES, PODS } from '../../internal/kube/built-in.ts';
import type { Client } from '../../internal/kube/client.ts';
import { LEASE_SECONDS } from '../../internal/kube/election.ts';
import { keyOf, readMeta } from '../../internal/kube/meta.ts';
import { listAll, patch, type ResourceType } from '../../internal/kube/objects.ts';
import { firstFew } from '../../internal/text.ts';
import { AS_CLI } from '../shared/access/cluster.ts';
import { print } from '../shared/display/terminal.ts';

const POLL_MS = 500;
const PODS_END_MS = 120_000;

const listOurs = (client: Client, type: ResourceType) =>
  listAll(client, type, { labelSelector: CONTROLLER_SELECTOR });
const nameOf = (object: JsonObject) => keyOf(readMeta(object));
const holderOf = (lease: JsonObject) => stringAt(lease, 'spec', 'holderIdentity');

async function scaledUp(client: Client): Promise<JsonObject[]> {
  const deployments = await listOurs(client, DEPLOYMENTS);
  return deployments.filter((deployment) => numberAt(deployment, 'spec', 'replicas') !== 0);
}

/** The names of the controller's pods that may still run. Rejects when something wants them to. */
async function runningPods(client: Client): Promise<string[]> {
  const [revived] = await scaledUp(client);
  if (revived) {
    throw new Error(
      `the Deployment ${nameOf(revived)} was scaled up again: suspend the track, or stop the tool, that manages it`,
    );
  }
  const pods = await listOurs(client, PODS);
  return pods
    .filter((pod) => !['Succeeded', 'Failed'].includes(stringAt(pod, 'status', 'phase') ?? ''))
    .map(nameOf);
}

async function waitForPods(client: Client): Promise<void> {
  for (const end = performance.now() + PODS_END_MS; ; await sleep(POLL_MS)) {
    const pods = await runningPods(client);
    if (pods.length === 0) return;
    if (performance.now() > end)
      throw new Error(`the controller's pods do not end (${firstFew(pods)}): check their nodes`);
  }
}

/** Stops what it can, and waits for it. Returns a check that rejects when a controller has shown itself since. */
export async function stopControllers(client: Client): Promise<() => Promise<void>> {
  for (const deployment of await scaledUp(client)) {
    const { name, namespace } = readMeta(deployment);
    await patch(client, DEPLOYMENTS, { name, namespace }, { spec: { replicas: 0 } }, AS_CLI);
    print([`Scaled the Deployment ${nameOf(deployment)} to 0`]);
  }
  await waitForPods(client);

  const leases = await listOurs(client, LEASES);
  const versions = new Set(leases.map((lease) => readMeta(lease).resourceVersion));
  async function checkStopped(): Promise<void> {
    const pods = await runningPods(client);
    if (pods.length > 0) throw new Error(`a controller runs again (${firstFew(pods)}): stop it`);
    for (const lease of await listOurs(client, LEASES)) {
      const holder = holderOf(lease);
      if (holder && !versions.has(readMeta(lease).resourceVersion))
        throw new Error(`a controller still runs: ${holder} renews the Lease ${nameOf(lease)}. Stop it`);
    }
  }

  const held = leases.filter(holderOf).map(nameOf);
  if (held.length > 0) {
    print([`Waiting ${LEASE_SECONDS}s for the Lease ${firstFew(held)} to expire`]);
    for (const end = performance.now() + LEASE_SECONDS * 1000; performance.now() < end;) {
      await sleep(POLL_MS);
      await checkStopped();
    }
  }
  return checkStopped;
}
