// Takes secret values out of a text. Which values those are is for the caller to say.

/** Stands in every output for what must not be shown. */
export const HIDDEN = '(hidden)';
/** A shorter value would blank out line numbers and small words, and hides nothing from a guesser. */
export const SHORTEST_VALUE = 4;
const SHORTEST_WORD = 8;

const NONE: ReadonlySet<string> = new Set();
const QUOTED = /"(?:[^"\\]|\\.)*"|(?<!\w)'(?:[^'\\]|\\.)*'(?!\w)/gs;
/** Without the punctuation that follows it. */
const WORD = /\S+?(?=[:,;.]*(?:\s|$))/g;
/** A word of prose, a field's name, an acronym or a small number. No encoding or hash consists of such. */
const PLAIN = /^([A-Z]?[a-z]+([A-Z][a-z]{2,})*[A-Z]{0,3}|[A-Z]{1,5}|\d{1,3}|v\d\w*|k8s)$/;
/** Stricter, for a text that is judged with no secret to compare. */
const PLAIN_WORD = /^\(?([a-z]{1,16}('t)?|[A-Z]{1,8}|[A-Z]{0,5}([A-Z][a-z]+)+('t)?)\)?[,.:;]?$/;
const QUOTED_OR_CREDENTIAL =
  /"[^"]*("|$)|`[^`]*(`|$)|(?<!\w)'[^']*('|$)|(?<=(password|passphrase|token|key|value)\s?[:=]\s?|bearer )\S+/gi;

function spellings(secret: string): string[] {
  if (secret.length < SHORTEST_VALUE) return [];
  const lines = secret.split('\n').map((line) => line.trim());
  const escaped = lines.flatMap((line) => [JSON.stringify(line).slice(1, -1), line.replaceAll("'", "\\'")]);
  const words = secret.split(/[\s"'\\:=,]+/).filter((word) => word.length >= SHORTEST_WORD);
  const forms = [...lines, ...escaped, ...words, Buffer.from(secret).toString('base64')];
  return forms.filter((form) => form.length >= SHORTEST_VALUE);
}

/**
 * The text without the secrets, in their usual spellings.
 * @param harmless Texts that are known to be no secret, here and below.
 */
export function redact(
  text: string,
  secrets: readonly string[],
  harmless: Pick<ReadonlySet<string>, 'has'> = NONE,
): string {
  return [...new Set(secrets.flatMap(spellings))]
    .filter((form) => text.includes(form) && !harmless.has(form))
    .sort((a, b) => b.length - a.length)
    .reduce((rest, form) => rest.replaceAll(form, HIDDEN), text);
}

/** What stays of a text in whichever way it is escaped or quoted. */
const lettersOf = (text: string) =>
  text.toLowerCase().replace(/\\+(u[\da-f]{4}|x[\da-f]{2}|[nrt])|[^\p{L}\d]/gu, '');

function piecesOf(text: string): string[] {
  const letters = lettersOf(text);
  const length = letters ? Math.max(letters.length - SHORTEST_VALUE + 1, 1) : 0;
  return Array.from({ length }, (_, start) => letters.slice(start, start + SHORTEST_VALUE));
}

function redactQuoting(
  text: string,
  secrets: readonly string[],
  harmless: ReadonlySet<string>,
  isFree: boolean,
): string {
  const known = new Set(secrets.flatMap(piecesOf));
  const isPartOfSecret = (words: string) => {
    const pieces = piecesOf(words);
    return pieces.length > 0 && 3 * pieces.filter((piece) => known.has(piece)).length >= pieces.length;
  };
  const harmlessWords = new Set([...harmless].flatMap((one) => one.split(/[^\p{L}\d]+/u)));
  const isSecretWord = (word: string) => {
    const parts = (word.replaceAll(HIDDEN, ' ').match(/[\p{L}\d]+/gu) ?? []).filter(
      (part) => !harmlessWords.has(part),
    );
    const isOdd = parts.some((part) => !PLAIN.test(part));
    const isPart = isPartOfSecret(parts.join(''));
    return isFree ? isOdd || isPart : isOdd && isPart;
  };
  const rest = text.replace(QUOTED, (quoted) =>
    !harmless.has(quoted.slice(1, -1)) && isPartOfSecret(quoted) ? HIDDEN : quoted,
  );
  return redact(rest, secrets, harmless).replace(WORD, (word) => (isSecretWord(word) ? HIDDEN : word));
}

/** For a program's message, which may quote a secret, or a piece of one, with any escapes. */
export const redactMessage = (text: string, secrets: readonly string[], harmless = NONE) =>
  redactQuoting(text, secrets, harmless, false);

/** For words that anyone's code has put together, and that may encode or hash a secret. Only plain language stays. */
export const redactFreeText = (text: string, secrets: readonly string[], harmless = NONE) =>
  redactQuoting(text, secrets, harmless, true);

/**
 * The text without the words that `other` lacks, which is what the same program has said about other values.
 * Undefined where too little would stay, since the two are then about different things.
 */
export function redactDifferences(text: string, other: string): string | undefined {
  const common = new Set(other.match(WORD));
  const words = text.match(WORD) ?? [];
  if (2 * words.filter((word) => common.has(word)).length <= words.length) return undefined;
  return text.replace(WORD, (word) => (common.has(word) ? word : HIDDEN));
}

/** For a text whose secrets nobody has told us. What is quoted, or has a digit or a sign in it, goes. */
export function redactUnknown(text: string): string {
  const words = text.replace(QUOTED_OR_CREDENTIAL, HIDDEN).trim().split(/\s+/);
  const kept = words
    .map((word) => (PLAIN_WORD.test(word) ? word : HIDDEN))
    .filter((word, index, all) => word !== HIDDEN || all[index - 1] !== HIDDEN)
    .join(' ');
  return kept === HIDDEN ? '' : kept;
}
