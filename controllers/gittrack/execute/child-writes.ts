// Each request that a track sends about a child. All but `create` carry the resourceVersion that was planned on.
import { API_VERSION, AS_US, ChildAnnotation, Label } from '../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { ownersWithout } from '../../../internal/kube/meta.ts';
import { create, patch, remove } from '../../../internal/kube/objects.ts';
import {
  annotationsFor,
  type Child,
  childKindOf,
  childName,
  type ClaimChange,
  earlierMountsFor,
  hiddenFieldAnnotations,
  type Operation,
  ownerOf,
  policyToRemember,
  referenceTo,
  type Track,
  versionToPassOn,
  type Write,
  writerValue,
} from '../../engine/index.ts';
import type { Context } from '../../shared/context.ts';
import type { Prepared } from '../source/reader.ts';

async function patchChild({ client, caches }: Context, child: Child, change: JsonObject): Promise<void> {
  caches.remember(child.kind, await patch(client, KINDS[child.kind], child.meta, change, AS_US));
}

export async function writeChild(
  context: Context,
  track: Track,
  write: Write,
  { commit, source }: Pick<Prepared, 'commit' | 'source'>,
): Promise<void> {
  const { identity, spec, manifest } = write.desired;
  const annotations = {
    ...annotationsFor(track, write.desired),
    ...hiddenFieldAnnotations(manifest, spec, 'child' in write ? write.child : undefined),
    [ChildAnnotation.earlierMounts]:
      'child' in write && !spec.hook ? earlierMountsFor(write.child, spec) : null,
    [ChildAnnotation.clusterInputs]: versionToPassOn(identity, source.clusterVersions) ?? null,
    [ChildAnnotation.revision]: commit.sha,
    [ChildAnnotation.releaseRevision]: source.release?.revision?.number.toString() ?? null,
    ...(write.action === 'adopt' && { [ChildAnnotation.adopted]: 'true' }),
  };
  const shard = track.meta.labels?.[Label.shard];
  if (write.action === 'create') {
    const kind = childKindOf(identity);
    const metadata = {
      name: childName(identity),
      namespace: identity.namespace,
      labels: shard === undefined ? undefined : { [Label.shard]: shard },
      annotations: Object.fromEntries(
        // The child reconciler keeps the policy current. Setting it here spares that a write.
        Object.entries<string | null>({
          ...annotations,
          [ChildAnnotation.driftPolicy]: policyToRemember(track),
        }).filter(([, value]) => value !== null),
      ),
      ownerReferences: [referenceTo(track)],
    };
    const object = { apiVersion: API_VERSION, kind, metadata, spec };
    return context.caches.remember(kind, await create(context.client, KINDS[kind], object, AS_US));
  }
  // An update leaves the references alone, so it can never bring back one that an orphan delete took off.
  const ownerReferences =
    write.action === 'adopt'
      ? [...ownersWithout(write.child.meta, track.meta.uid), referenceTo(track)]
      : undefined;
  await patchChild(context, write.child, {
    metadata: { annotations, labels: { [Label.shard]: shard ?? null }, ownerReferences },
    spec: {
      ...spec,
      valuesRevision: spec.valuesRevision ?? null,
      serviceAccount: spec.serviceAccount ?? null,
      ignoreFields: spec.ignoreFields ?? null,
      // A merge patch would keep what an earlier run had set.
      hook: spec.hook
        ? { ...spec.hook, replace: spec.hook.replace ?? null, keep: spec.hook.keep ?? null }
        : null,
    },
  });
}

export function setClaim(context: Context, { child, annotation, value }: ClaimChange): Promise<void> {
  return patchChild(context, child, {
    metadata: { annotations: { [annotation]: value } },
  });
}

/** The child has no owner until the new one adopts it behind its own fence, so no delete of either track can take it. */
export function handOver(
  context: Context,
  track: Track,
  { child, to, isTaken, isAwaited }: Extract<Operation, { action: 'hand over' }>,
): Promise<void> {
  const owner = ownerOf(child)?.uid ?? track.meta.uid;
  const annotations = {
    [ChildAnnotation.handedTo]: to,
    [ChildAnnotation.takenFrom]: isTaken ? owner : null,
    [ChildAnnotation.awaitedBy]: isAwaited ? track.meta.uid : null,
    [ChildAnnotation.claimPrefix + track.meta.uid]: null,
  };
  return patchChild(context, child, {
    metadata: { annotations, ownerReferences: ownersWithout(child.meta, owner) },
  });
}

export function takeBack(context: Context, track: Track, child: Child): Promise<void> {
  const ownerReferences = [...ownersWithout(child.meta, track.meta.uid), referenceTo(track)];
  return patchChild(context, child, {
    metadata: {
      annotations: { [ChildAnnotation.handedTo]: null, [ChildAnnotation.track]: writerValue(track) },
      ownerReferences,
    },
  });
}

/** In the foreground, the child stays for as long as its resource does, which keeps a stuck deletion in sight. */
export async function deleteChild(
  { client, caches }: Context,
  child: Child,
  policy: 'Foreground' | 'Orphan',
): Promise<void> {
  const answer = await remove(client, KINDS[child.kind], child.meta, policy);
  if (answer.kind === child.kind) caches.remember(child.kind, answer);
}
