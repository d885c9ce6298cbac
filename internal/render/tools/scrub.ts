import { isObject, type Json } from '../../json.ts';
import { truncate } from '../../text.ts';

const HIDDEN = '***';
const MESSAGE_LENGTH = 1000;
/** A shorter value would blank out line numbers and small words, and hides nothing from a guesser. */
export const SHORTEST_VALUE = 4;
const SHORTEST_WORD = 8;

/** Ways in which Go, go-yaml and the tools quote their input, cut or encoded so that no search would find it. */
const QUOTATIONS: [RegExp, string][] = [
  // The cause follows the whole configuration.
  [/ with config: `[^]*`(?=: )/, ''],
  [/(?:\{\\*"|\bmap\[|\[\]interface ?\{|&?\b\w+\.\w+\{)[^]*/, HIDDEN],
  [/\bapiVersion: [^]*/, HIDDEN],
  [/\[\d+(?: \d+)+\]/g, HIDDEN],
  [/(!!\w+ )`[^]*?`(?= into| as)/g, `$1${HIDDEN}`],
  [/(anchor )'[^]*?'(?= referenced| value)/g, `$1${HIDDEN}`],
  [/(literal sources?:? |, value: )[^]*/, `$1${HIDDEN}`],
  [/(invalid character )'.+?'/g, `$1${HIDDEN}`],
];

/** The text of every string and number in a value. */
export function leaves(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(leaves);
  if (isObject(value)) return Object.values(value).flatMap(leaves);
  return value === undefined || value === null || typeof value === 'boolean' ? [] : [String(value)];
}

/**
 * A tool's message on one line, without the `secrets` and without what it quotes of its input.
 * The names of files and folders in `paths` are no secret, though a chart's values often repeat them.
 */
export function scrub(complaint: string, secrets: string[], paths: Iterable<string>): string {
  const start = complaint.search(/^Error: /m);
  let text = complaint.slice(Math.max(start, 0)).replace(/^Error: |\n+Use --debug flag.*/g, '');
  for (const [pattern, replacement] of QUOTATIONS) text = text.replace(pattern, replacement);
  // Beyond what is shown, so that a value at the edge is still found whole.
  text = text.slice(0, 4 * MESSAGE_LENGTH);

  const names = new Set([...paths].flatMap((path) => path.split('/')));
  return (
    truncate(hide(text, secrets, names).replace(/\s+/g, ' ').trim(), MESSAGE_LENGTH) || 'it gave no reason'
  );
}

/** The text without the secrets, in any of their usual spellings, but for the words that are known to be harmless. */
export function hide(text: string, secrets: string[], harmless: ReadonlySet<string> = new Set()): string {
  return [...new Set(secrets.flatMap(spellings))]
    .filter((form) => !harmless.has(form) && text.includes(form))
    .sort((a, b) => b.length - a.length)
    .reduce((rest, form) => rest.replaceAll(form, HIDDEN), text);
}

function spellings(secret: string): string[] {
  if (secret.length < SHORTEST_VALUE) return [];
  const lines = secret.split('\n').map((line) => line.trim());
  const escaped = lines.flatMap((line) => [JSON.stringify(line).slice(1, -1), line.replaceAll("'", "\\'")]);
  const words = secret.split(/[\s"'\\:=,]+/).filter((word) => word.length >= SHORTEST_WORD);
  const forms = [...lines, ...escaped, ...words, Buffer.from(secret).toString('base64')];
  return forms.filter((form) => form.length >= SHORTEST_VALUE);
}
