// Text measured and cut by the columns that it takes on a terminal: two for a wide character, none for an accent.
import stringWidth from 'string-width';

/** ASCII, and the signs that we draw with. For those, the library would look at each character of each row. */
const ONE_COLUMN_EACH = /^[\x20-\x7e─│├└…]*$/;

export const columnsOf = (text: string): number =>
  ONE_COLUMN_EACH.test(text) ? text.length : stringWidth(text);

const charactersOf = (text: string) =>
  Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);

/** The first characters that fit. */
function fitting(characters: string[], columns: number): string[] {
  let used = 0;
  const end = characters.findIndex((character) => (used += columnsOf(character)) > columns);
  return end === -1 ? characters : characters.slice(0, end);
}

/** Shortens text that is too wide, and keeps this share of the room for its start. */
const shortener = (startShare: number) => (text: string, columns: number) => {
  if (columnsOf(text) <= columns) return text;
  const characters = charactersOf(text);
  const start = fitting(characters, Math.ceil((columns - 1) * startShare)).join('');
  const end = startShare < 1 ? fitting(characters.reverse(), columns - 1 - columnsOf(start)) : [];
  return `${start}…${end.reverse().join('')}`;
};

export const keepStart = shortener(1);
/** A path's end says most. */
export const keepEnd = shortener(0);
/** Long names often differ only at one end. */
export const keepBothEnds = shortener(0.6);

export const padTo = (text: string, columns: number) =>
  text + ' '.repeat(Math.max(columns - columnsOf(text), 0));

/** A word in pieces that each fit. */
export function breakWord(word: string, columns: number): string[] {
  if (columnsOf(word) <= columns) return [word];
  const rest = charactersOf(word);
  const pieces: string[] = [];
  while (rest.length > 0) pieces.push(rest.splice(0, fitting(rest, columns).length || 1).join(''));
  return pieces;
}
