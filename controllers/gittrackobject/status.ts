import type { ChildStatus } from '../../api/v1alpha1/child.ts';
import { stamped } from '../../api/v1alpha1/conditions.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { jsonEqual } from '../../internal/json.ts';
import { readMeta } from '../../internal/kube/meta.ts';
import { replaceStatus } from '../../internal/kube/objects.ts';
import { printable, truncate } from '../../internal/text.ts';
import type { Context } from '../shared/context.ts';
import { guardedByOwner } from '../shared/fence.ts';
import type { ChildState } from './state.ts';
import type { Synced } from './observe/observe.ts';

/** @param withHealth Health changes often, so it is written only for a track that waits for it. */
export function statusFor(
  state: ChildState,
  synced: Exclude<Synced, { state: 'silent' }>,
  withHealth: boolean,
): ChildStatus {
  const { child, applied, lastDrift, jobEnd } = state;
  const problem = synced.state === 'problem' ? synced.problem : undefined;
  const condition = {
    type: 'ObjectInSync',
    status: !problem ? 'True' : problem.nature === 'waiting' ? 'Unknown' : 'False',
    reason: problem?.reason ?? 'ChildAppliedSuccess',
    message: truncate(printable(problem?.message ?? ''), 1024),
  } as const;
  const health = synced.state === 'in sync' && withHealth ? synced.health : undefined;
  const shown = typeof jobEnd === 'object' ? jobEnd : health;
  return {
    observedGeneration: child.meta.generation,
    conditions: [stamped(child.status, condition, new Date())],
    applied,
    health: shown && { state: shown.state, message: shown.message },
    lastDrift,
  };
}

export const isWritten = ({ child }: ChildState, status: ChildStatus) => jsonEqual(status, child.status);

export async function writeStatus(
  { client, caches }: Context,
  state: ChildState,
  status: ChildStatus,
): Promise<void> {
  if (isWritten(state, status)) return;
  const { kind, meta } = state.child;
  const written = await guardedByOwner(replaceStatus(client, KINDS[kind], kind, meta, status));
  caches.remember(kind, written);
  state.child = { ...state.child, meta: readMeta(written), status };
}
