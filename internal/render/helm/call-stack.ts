// Helm lists every template that it was in before it says what went wrong. A status has no room for that order.

/** Helm 4 may break the line after the place, and after the expression. */
const CALL = /([^\s:]{1,300}:\d+):\d+:?\s+executing "[^"\n]{0,300}" at <([^]{0,2000}?)>:\s+/g;
const TPL_INPUT = /^error calling tpl: error during tpl function execution for "(?:[^"\\]|\\.)*": /;

/** @returns The complaint with its cause first, and the `file:line` at which the calls began. */
export function withCauseFirst(complaint: string): { text: string; start?: string | undefined } {
  const calls = [...complaint.matchAll(CALL)];
  const last = calls.at(-1);
  if (!last) return { text: complaint };
  const cause = complaint
    .slice(last.index + last[0].length)
    .replace(/\s+Use --debug flag.*\s*$/, '')
    .replace(TPL_INPUT, 'error calling tpl: ');
  // What `tpl` runs is in no file.
  const [, place = '', expression = ''] = calls.findLast(([, file]) => file?.includes('/')) ?? last;
  return { text: `${cause.trim()}, at <${expression}> in ${place}`, start: calls[0]?.[1] };
}
