// Makes the second run of a chart see another time.

/** It changes every part of a date. */
const AHEAD_SECONDS = 400 * 86_400 + 3661;

/** A file for TZ. */
export function farTimeZone(): Buffer {
  const file = Buffer.alloc(54);
  file.write('TZif');
  file.writeUInt32BE(1, 36);
  file.writeUInt32BE(4, 40);
  file.writeInt32BE(AHEAD_SECONDS, 44);
  file.write('UTC', 50);
  return file;
}

/** An action, as far as it has no braces outside of its strings. */
const ACTION = /\{\{(?:"(?:\\.|[^"\\\n])*"|`[^`]*`|[^"`{}])*\}\}/g;
const STRING_OR_NOW = /"(?:\\.|[^"\\\n])*"|`[^`]*`|(?<![.$\w])now\b/g;
const NAMES_ZONE = /InZone\b|\bdate_in_zone\b|\.UTC\b/;

/** No time zone moves a date that names its own, as with `dateInZone`. So `now` itself is moved. */
export function withLaterNow(bytes: Uint8Array, isTemplate: boolean): Uint8Array {
  // Latin-1 keeps each byte as it is.
  const text = Buffer.from(bytes).toString('latin1');
  if (!/\bnow\b/.test(text)) return bytes;
  // Any other file is a template only if the chart passes it to `tpl`. It may as well be one for another program.
  const moved = text.replace(ACTION, (action) =>
    isTemplate || NAMES_ZONE.test(action)
      ? action.replace(STRING_OR_NOW, (found) =>
          found === 'now' ? `(dateModify \`${AHEAD_SECONDS}s\` now)` : found,
        )
      : action,
  );
  return Buffer.from(moved, 'latin1');
}
