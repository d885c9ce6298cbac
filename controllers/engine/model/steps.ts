// How one step of a sync stands. A track's conditions derive from these.
import type { TrackReason } from '../../../api/v1alpha1/conditions.ts';
import type { TrackStatus } from '../../../api/v1alpha1/track-status.ts';
import { count, firstFew, truncate } from '../../../internal/text.ts';
import type { Declared } from './declared/declare.ts';

/** `waiting` may end by itself. `failed` needs a person. `paused` is what a person asked for. */
export interface OpenStep {
  state: 'waiting' | 'failed' | 'paused';
  reason: TrackReason;
  message: string;
  /** The message as its cause and what follows from that, where it is more than a cause. */
  parts?: [cause: string, ...string[]];
  /** The objects that the message lists, with what it says of each. */
  listed?: string;
  awaitedObject?: TrackStatus['awaitedObject'];
}

export type Step = { state: 'done' } | OpenStep;

export const DONE: Step = { state: 'done' };

export const ifOpen = (step: Step | undefined) => (step?.state === 'done' ? undefined : step);

export const listOf = (messages: string[]) =>
  firstFew(
    messages.map((message) => truncate(message, 700 / Math.min(messages.length, 2))),
    3,
    '; ',
  );

/** Undefined when there are no details. */
const stepIn =
  (state: OpenStep['state']) =>
  (reason: TrackReason, head: string, details: string[]): OpenStep | undefined =>
    details.length > 0
      ? { state, reason, message: `${head}: ${listOf(details)}`, listed: listOf(details) }
      : undefined;

export const failed = stepIn('failed');
export const waiting = stepIn('waiting');

export const parseStep = ({ errors }: Declared): Step =>
  failed(
    'ErrorParsingFiles',
    count(errors.length, 'error'),
    errors.map(({ message }) => message),
  ) ?? DONE;

/** A step whose message is a cause, and then what to do or what follows. */
export const inParts = (...parts: NonNullable<OpenStep['parts']>) => ({ message: parts.join('. '), parts });
