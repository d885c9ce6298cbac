// The cause that a custom resource gives. Its controller's free text may hold times, counts or a Secret's values.
import { type Json, stringAt } from '../../json.ts';

const LONGEST_TEXT = 500;
const OMITTED = '…';
const IDENTIFIER = /^[A-Za-z][\w.-]{0,63}$/;
const PLAIN_WORD = /^\(?([a-z]{1,16}('t)?|[A-Z]{1,8}|[A-Z]{0,5}([A-Z][a-z]+)+('t)?)\)?[,.:;]?$/;
const QUOTED_OR_CREDENTIAL =
  /"[^"]*("|$)|`[^`]*(`|$)|(?<!\w)'[^']*('|$)|(?<=(password|passphrase|token|key|value)\s?[:=]\s?|bearer )\S+/gi;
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

/** Without what is quoted, or has a digit or a sign in it. So it also stays the same from one attempt to the next. */
function plainWords(text: string): string {
  const words = text.slice(0, LONGEST_TEXT).replace(QUOTED_OR_CREDENTIAL, OMITTED).trim().split(/\s+/);
  const kept = words
    .map((word) => (PLAIN_WORD.test(word) ? word : OMITTED))
    .filter((word, index, all) => word !== OMITTED || all[index - 1] !== OMITTED)
    .join(' ');
  return kept === OMITTED ? '' : kept;
}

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
