// Takes secret values out of a text.

/** Stands in every output for what must not be shown. */
export const HIDDEN = '(hidden)';
/** A shorter value would blank out line numbers and small words, and hides nothing from a guesser. */
export const SHORTEST_VALUE = 4;
const SHORTEST_WORD = 8;

/** The text without the secrets, in any of their usual spellings, but for the words that are known to be harmless. */
export function redact(text: string, secrets: string[], harmless: ReadonlySet<string> = new Set()): string {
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
