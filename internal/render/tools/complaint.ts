import { HIDDEN, redact } from '../../redact.ts';
import { truncate } from '../../text.ts';

const MESSAGE_LENGTH = 1000;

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

/**
 * A tool's message on one line, without the `secrets` and without what it quotes of its input.
 * The names of files and folders in `paths` are no secret, though a chart's values often repeat them.
 */
export function redactComplaint(
  complaint: string,
  secrets: string[],
  paths: Iterable<string>,
  isHarmless?: (text: string) => boolean,
): string {
  const start = complaint.search(/^Error: /m);
  let text = complaint.slice(Math.max(start, 0)).replace(/^Error: |\n+Use --debug flag.*/g, '');
  for (const [pattern, replacement] of QUOTATIONS) text = text.replace(pattern, replacement);
  // Beyond what is shown, so that a value at the edge is still found whole.
  text = text.slice(0, 4 * MESSAGE_LENGTH);

  const names = new Set([...paths].flatMap((path) => path.split('/')));
  const harmless = { has: (form: string) => names.has(form) || isHarmless?.(form) === true };
  return (
    truncate(redact(text, secrets, harmless).replace(/\s+/g, ' ').trim(), MESSAGE_LENGTH) ||
    'it gave no reason'
  );
}
