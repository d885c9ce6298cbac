// Makes up the children and the status that a track would have once a rendering is applied and healthy.
import { ChildAnnotation, Label } from '../../../api/v1alpha1/keys.ts';
import type { TrackStatus } from '../../../api/v1alpha1/track-status.ts';
import {
  annotationsFor,
  type Child,
  childName,
  type ClusterView,
  type Desired,
  Inventory,
  readChild,
  referenceTo,
  specDigest,
  type Track,
} from '../../../controllers/engine/index.ts';
import type { Catalog } from '../../../internal/kube/discovery.ts';
import { planOf } from '../plan/planned.ts';
import { type Files, NO_FILES } from '../tree/files.ts';

function appliedChild(track: Track, desired: Desired, uid: string): Child {
  const { identity, spec, manifest } = desired;
  const annotations = Object.entries({
    ...annotationsFor(track, desired),
    [ChildAnnotation.hiddenFields]: manifest.hidden ? JSON.stringify(manifest.hidden) : null,
  });
  const shard = track.meta.labels?.[Label.shard];
  return readChild({
    metadata: {
      name: childName(identity),
      namespace: identity.namespace,
      uid,
      labels: shard === undefined ? undefined : { [Label.shard]: shard },
      annotations: Object.fromEntries(annotations.filter(([, value]) => value !== null)),
      ownerReferences: [referenceTo(track)],
    },
    spec,
    status: {
      observedGeneration: 0,
      conditions: [{ type: 'ObjectInSync', status: 'True' }],
      applied: { digest: specDigest(spec), uid: desired.id, fingerprint: '', protected: desired.protected },
      health: { state: 'Healthy', message: '' },
    },
  });
}

export function markChild(
  track: Track,
  desired: Desired,
  uid: string,
  { inventory, secrets }: { inventory: Inventory; secrets: Map<string, string> },
): void {
  const child = appliedChild(track, desired, uid);
  inventory.replaceChild(inventory.children.get(child.key), child);
  if (desired.secret !== undefined) secrets.set(desired.id, desired.secret);
}

/**
 * Puts those children into the inventory, in place of any that the track has there.
 * @param secrets Gets the whole manifest of each Secret, by its id.
 */
export async function markApplied(
  track: Track,
  files: Files,
  view: ClusterView & { catalog: Catalog },
  secrets: Map<string, string>,
): Promise<TrackStatus> {
  const { inventory } = view;
  const real = inventory.childrenOwnedBy(track.meta.uid);
  // An inner track's owner reference names its child by the UID.
  const uids = new Map(real.map(({ id, meta }) => [id, meta.uid]));
  for (const child of real) inventory.replaceChild(child, undefined);

  const renderAs = () => Promise.resolve(NO_FILES.rendering);
  const { plan } = await planOf({ ...view, track: { ...track, status: {} }, files, renderAs });
  const hooks = plan.order.steps
    .filter(
      ({ status, desired }) =>
        status.phase !== 'SyncFail' && !desired.hook.deleteOn.includes('HookSucceeded'),
    )
    .flatMap(({ write }) => write ?? []);
  // An object takes the place of a hook of its name.
  for (const { desired } of [...hooks, ...plan.children.writes])
    markChild(track, desired, uids.get(desired.id) ?? desired.id, { inventory, secrets });
  const { hookRun } = plan.order.fields;
  return {
    observedGeneration: track.meta.generation,
    revision: files.revision,
    hookRun: hookRun && { ...hookRun, hooks: [], finished: true },
  };
}
