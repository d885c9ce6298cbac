// Cuts every tie by which deleting a track or a child could delete something else, and proves it.
import { setTimeout as sleep } from 'node:timers/promises';
import { CLUSTER_FINALIZER, FENCE_FINALIZER } from '../../api/v1alpha1/keys.ts';
import { detach } from '../../controllers/engine/index.ts';
import type { Client } from '../../internal/kube/client.ts';
import { hasCode } from '../../internal/kube/errors.ts';
import { hasFinalizer, readMeta } from '../../internal/kube/meta.ts';
import { find, patch } from '../../internal/kube/objects.ts';
import { inParallel } from '../../internal/parallel.ts';
import { count, messageOf } from '../../internal/text.ts';
import { AS_CLI } from '../shared/access/cluster.ts';
import { print } from '../shared/display/terminal.ts';
import { type Found, isOurs, nameOf, namesOf, ourReferences, survey } from './survey.ts';

/** Time for the last writes of a killed controller to land, and for a live one to put a reference back. */
const QUIET_MS = 5000;

/** With no controller, either would keep the CRDs from going. Without the second, a track goes on in its cluster. */
const FINALIZERS = [FENCE_FINALIZER, CLUSTER_FINALIZER];

const isFenced = ({ meta }: Found) => FINALIZERS.some((name) => hasFinalizer(meta, name));

/** Tries them all, so that no write is still under way when a failure is reported. */
async function writeEach(
  what: string,
  objects: Found[],
  write: (object: Found) => Promise<void>,
): Promise<void> {
  const failures: string[] = [];
  const attempt = (object: Found) =>
    write(object).catch((error: unknown) => failures.push(`${nameOf(object)}: ${messageOf(error)}`));
  await inParallel(objects, attempt, 16);
  const [first, ...others] = failures;
  if (first)
    throw new Error(`cannot ${what} ${first}${others.length > 0 ? ` (and ${others.length} more)` : ''}`);
}

async function liftFence(client: Client, { type, meta }: Found): Promise<void> {
  const live = await find(client, type, meta);
  if (!live) return;
  const basis = readMeta(live);
  const finalizers = basis.finalizers?.filter((name) => !FINALIZERS.includes(name));
  await patch(client, type, basis, { metadata: { finalizers } }, AS_CLI).catch((error: unknown) => {
    if (!hasCode(error, 404)) throw error;
  });
}

/** Call it when the controllers have stopped. When it resolves, live reads have shown that nothing is attached. */
export async function detachAll(client: Client): Promise<void> {
  const { owners, dependents } = await survey(client);
  const unseen = 'a controller without a Lease may still run, so stop it';
  await writeEach('detach', dependents, async ({ type, meta }) => {
    for (const { uid } of ourReferences(meta)) await detach(client, type, meta, uid);
  });
  const children = dependents.filter(({ type }) => isOurs(type)).length;
  print([
    `Detached ${count(dependents.length - children, 'resource')} and ${count(children, 'child object')}`,
  ]);

  // An owner that is being deleted goes with its fence, so a late write must have landed, and been seen, before that.
  await sleep(QUIET_MS);
  const attached = (await survey(client)).dependents;
  if (attached.length > 0) throw new Error(`something attached ${namesOf(attached)} again: ${unseen}`);
  await writeEach('remove the fence of', owners.filter(isFenced), (owner) => liftFence(client, owner));

  const after = await survey(client);
  const touched = [...after.dependents, ...after.owners.filter(isFenced)];
  if (touched.length > 0)
    throw new Error(`something attached or fenced ${namesOf(touched)} again: ${unseen}`);
  print(['Verified that nothing depends on a track or child object']);
}
