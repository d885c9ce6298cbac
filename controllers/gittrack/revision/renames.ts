// Gives a new track the hold of the one whose place it takes, before it applies anything.
import { TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import { wallClock } from '../../../internal/runtime/clock.ts';
import { type CarriedHold, type OpenStep, statusFor, titleOf } from '../../engine/index.ts';
import type { PassResult } from '../source/reader.ts';
import type { TrackState } from '../state.ts';

/** The status goes last, since it tells the root that the old track may go. A crash before that repeats both writes. */
export async function carryHold({ handle }: TrackState, hold: CarriedHold): Promise<PassResult> {
  const { from, why, pin, suspend } = hold;
  await handle.patch({ metadata: { annotations: { [TrackAnnotation.pin]: pin } }, spec: { suspend } });
  const message = `Taking the place of ${titleOf(from)}, which ${why}`;
  const step: OpenStep = { state: 'waiting', reason: 'Progressing', message };
  const status = { ...handle.current.status, ...hold.status, renamedFrom: titleOf(from) };
  await handle.writeStatus(statusFor({ ...handle.current, status }, { steps: { hold: step } }, wallClock()));
  return { delays: [0], isCatchingUp: true };
}
