// Finds what a Jsonnet text may import. It does not tell code from comments and strings, so that no difference between
// our reading and the program's can hide an import: it finds too much, and never too little.
import { Fault } from '../notices.ts';

export interface Import {
  path: string;
  /** Whether the file is run, and so may import others. */
  isCode: boolean;
  offset: number;
}

const ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

function after(text: string, mark: string, from: number): number {
  const index = text.indexOf(mark, from);
  return index < 0 ? text.length : index + mark.length;
}

/** Past spaces, comments and opening brackets. */
function nextToken(text: string, from: number): number {
  for (let index = from; ;) {
    if (/[\s(]/.test(text.charAt(index))) index++;
    else if (text.startsWith('/*', index)) index = after(text, '*/', index + 2);
    else if (text.startsWith('//', index) || text[index] === '#') index = after(text, '\n', index);
    else return index;
  }
}

/** A text block is no path for either program. */
function literalAt(text: string, start: number): { value?: string; end: number } {
  const isVerbatim = text[start] === '@';
  const open = start + Number(isVerbatim);
  const quote = text.charAt(open);
  if (quote !== '"' && quote !== "'") return { end: start };
  for (let end = open + 1; end < text.length; end++) {
    if (isVerbatim ? text.startsWith(quote + quote, end) : text[end] === '\\') end++;
    else if (text[end] === quote) {
      const written = text.slice(open + 1, end);
      return { value: isVerbatim ? written.replaceAll(quote + quote, quote) : unescaped(written), end };
    }
  }
  return { end: text.length };
}

const unescaped = (written: string) =>
  written.replace(/\\(?:u([\da-fA-F]{4})|([^]))/g, (_, hex: string | undefined, letter: string) =>
    hex ? String.fromCharCode(parseInt(hex, 16)) : (ESCAPES[letter] ?? letter),
  );

export function* importsIn(text: string): Generator<Import> {
  // Each keyword is followed up on its own, which could take quadratic time.
  let allowance = 8 * text.length + 1_000_000;
  for (const { 0: keyword, index: offset } of text.matchAll(/import(?:str|bin)?/g)) {
    const { value, end } = literalAt(text, nextToken(text, offset + keyword.length));
    if ((allowance -= end - offset) < 0)
      throw new Fault('the word import stands before too many long comments or strings; split the file');
    if (value !== undefined) yield { path: value, isCode: keyword === 'import', offset };
  }
}
