// One pass of the pure engine, from a track's files to its status.
import { hash } from 'node:crypto';
import { expect } from 'vitest';
import { readTrack, referenceTo } from '../../controllers/engine/model/model.ts';
import { DONE } from '../../controllers/engine/model/steps.ts';
import { planSync } from '../../controllers/engine/plan/plan.ts';
import { statusFor } from '../../controllers/engine/report/status/conditions.ts';
import { reportOn } from '../../controllers/engine/report/status/report.ts';
import { conditionOf, statusViolations } from './conditions.ts';
import { childrenOf, openOperations, planInputOf, trackNamed } from './decisions.ts';
import { manifest, merge } from './manifests.ts';

export const changed = (track, changes) => readTrack(merge({ ...track, metadata: track.meta }, changes));

export const approving = (track, { id }) =>
  changed(track, { metadata: { annotations: { 'faros.pusher.com/approve-prune': id } } });

export const clusterTrackNamed = (name: string, spec = {}) =>
  trackNamed(name, { metadata: { namespace: undefined }, spec: { defaultNamespace: 'shop', ...spec } });

/** The track that `parent` made of a manifest, and its child there. */
export function innerTrack(parent, name: string, changes = {}) {
  const { spec } = trackNamed(name, merge({ spec: { subPath: name } }, changes));
  const [child] = childrenOf(parent, [manifest('GitTrack', name, { spec })]);
  const metadata = { ownerReferences: [referenceTo(child)] };
  return { child, track: trackNamed(name, merge(changes, { metadata, spec })) };
}

/** Takes the scene of `decide`. The result's `track` has the new status, and so can be given to the next pass. */
export async function pass({ overdue = false, ...scene }) {
  const sha = hash('sha1', JSON.stringify(scene.files));
  const input = await planInputOf({ ...scene, revision: sha });
  const plan = planSync(input);
  const report = reportOn({
    ...input,
    plan,
    commit: { sha, subject: '', author: '', time: 0 },
    recipe: {},
    fingerprint: sha,
    fetch: DONE,
    hasTriedAll: true,
    overdue,
    liveHealthOf: () => undefined,
  });
  const status = statusFor(scene.track, report, new Date(input.now));
  expect(statusViolations({ metadata: scene.track.meta, status })).toEqual([]);
  const [ready, stalled, collected] = ['Ready', 'Stalled', 'ChildrenGarbageCollected'].map((type) =>
    conditionOf({ status }, type),
  );
  return {
    plan,
    operations: openOperations(plan),
    track: { ...scene.track, status },
    pending: status.pendingPrune,
    ready,
    stalled,
    collected,
  };
}

/** The operations that follow once the prune which `held` offers is approved. */
export async function afterApproval(scene, held) {
  return (await pass({ ...scene, track: approving(held.track, held.pending) })).operations;
}

export const READY = { status: 'True', reason: 'Synced' };
export const notReady = (reason: string, message = /./) => ({
  status: 'False',
  reason,
  message: expect.stringMatching(message),
});

export const prunes = (objects) => objects.map(({ metadata }) => `prune ${metadata.name}`);
