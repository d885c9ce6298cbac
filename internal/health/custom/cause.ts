// The cause that a custom resource gives. Its controller's free text may hold times, counts or a Secret's values.
import { type Json, stringAt } from '../../json.ts';
import { redactUnknown } from '../../redact.ts';

const LONGEST_TEXT = 500;
const IDENTIFIER = /^[A-Za-z][\w.-]{0,63}$/;
/** A reason made of these alone, such as ReconcileError, names no cause. */
const VAGUE =
  /^(Reconcil(e|iation)|Synced|Sync|Creat(e|ion)|Update|Apply|Remote|Not|Ready|Errored|Error|Failed|Failure)*$/;

export const wordsIn = (name: string) =>
  name
    .slice(0, LONGEST_TEXT)
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z]+/)
    .filter(Boolean);

/** With no times or counts, it also stays the same from one attempt to the next. */
const plainWords = (text: string) => redactUnknown(text.slice(0, LONGEST_TEXT));

export const quotable = (text: string) => (IDENTIFIER.test(text) ? text : plainWords(text));

/** Adds the reason in a condition or status, and its message where the reason says too little. */
export function withCause(text: string, source: Json | undefined): string {
  const first = (...keys: string[]) => keys.map((key) => stringAt(source, key)).find(Boolean) ?? '';
  const reason = quotable(first('reason', 'failureReason', 'phaseReason'));
  const message =
    VAGUE.test(reason) || reason === stringAt(source, 'type')
      ? plainWords(first('errorMessage', 'failureMessage', 'errMsg', 'error', 'message'))
      : '';
  return `${text}${reason && ` (${reason})`}${message && message !== reason ? `: ${message}` : ''}`;
}
