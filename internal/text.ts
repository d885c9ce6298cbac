import { hash } from 'node:crypto';

/** 128 bits of the text's SHA-256, in hex. */
export function digest(text: string): string {
  return hash('sha256', text).slice(0, 32);
}

/** Text from Git or the cluster, made safe for one line of a log or terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function truncate(text: string, length: number): string {
  // The cut must not leave half of a surrogate pair, which the API server would store as another character.
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** "1 object", "2 objects". */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

/** The first few items, and how many more there are. */
export function firstFew(items: readonly string[], shown = 3, separator = ', '): string {
  const head = items.slice(0, shown).join(separator);
  return items.length > shown
    ? `${head}${separator.replace(/and $/, '')}and ${items.length - shown} more`
    : head;
}

/** Whether the word stands in the text with no letter or digit next to it: `web` does in `web-v2`, but not in `webs`. */
export function hasWord(text: string, word: string): boolean {
  const isJoined = (index: number) => /[a-z\d]/i.test(text.charAt(index));
  for (let at = word ? text.indexOf(word) : -1; at !== -1; at = text.indexOf(word, at + 1))
    if (!isJoined(at - 1) && !isJoined(at + word.length)) return true;
  return false;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A revision for people: the start of a commit's SHA or of a digest, or the version in `version@digest`. */
export function shortSha(revision: string): string {
  const [version, digest] = revision.split('@');
  if (!digest || !version) return revision.replace(/^sha256:/, '').slice(0, 7);
  // A tag such as `latest` moves, and so tells no two revisions apart.
  return /^v?\d+\.\d+\.\d+/.test(version) ? version : `${version}@${shortSha(digest)}`;
}

/** With `*` and `?`. It is not a regular expression: a tenant writes the pattern, and could make that backtrack for ever. */
export function matchesWildcards(pattern: string, name: string): boolean {
  let at = 0;
  let star: { at: number; position: number } | undefined;
  for (let position = 0; position < name.length;) {
    if (pattern[at] === '*') {
      star = { at: ++at, position };
    } else if (pattern[at] === '?' || pattern[at] === name[position]) {
      at++;
      position++;
    } else if (star) {
      at = star.at;
      position = ++star.position;
    } else {
      return false;
    }
  }
  return /^\**$/.test(pattern.slice(at));
}

export const asSentences = (parts: string[]) =>
  parts.map((part, index) => (index < parts.length - 1 ? part.replace(/\.$/, '') : part)).join('. ');

/** `InSync` becomes `In sync`. */
export const wordsOf = (name: string) =>
  name.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** `Reason: message`. Where the message begins with the reason's words, the reason takes their place. */
export function afterReason(reason: string, message: string): string {
  const words = wordsOf(reason);
  return message.startsWith(words) ? reason + message.slice(words.length) : `${reason}: ${message}`;
}
