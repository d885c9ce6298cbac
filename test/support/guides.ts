/**
 * Reads the section "Example" of a page in docs as steps. Each of its code blocks is one of two sorts:
 *
 *   A file. Its first line is a comment with its path in the checkout: `# web/settings.yaml`.
 *   A `console` block. A line that starts with `$ ` is a shell command, which goes on after a `\`. The lines below
 *   it are all that it prints, on both streams. A command with nothing below it must exit with 0.
 *
 * Output is compared word by word, so it may be wrapped or aligned in any way. `…` stands for any text. A made-up
 * SHA or id stands for a real one: for the same throughout the guide, and for no other.
 *
 * The reader works in a clone of EXAMPLE_URL. guide-services.ts starts whatever else a guide needs.
 */
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';

export const EXAMPLE_URL = 'https://git.example.com/org/deploy.git';

const HASH = /\b(?=\d*[a-f])(?=[a-f]*\d)([\da-f]{40}|[\da-f]{16}|[\da-f]{7})\b/;
const ABBREVIATED = 7;

export function stepsOf(markdown: string) {
  return [...markdown.matchAll(/^ *```(\w*)\n(.*?)^ *```/gms)].flatMap(([block, language, text]) => {
    const file = /^# ([\w./-]+)\n/.exec(text)?.[1];
    if (file) return [{ file, text }];
    if (language !== 'console' || !text.startsWith('$ '))
      throw new Error(`This block is neither a file nor commands, so nothing would check it:\n${block}`);
    return text
      .split(/^\$ /m)
      .slice(1)
      .map((entry) => {
        const [, command, shown] = /^((?:.*\\\n)*.*)\n([^]*)$/.exec(entry);
        return { command, shown };
      });
  });
}

export const exampleIn = (file: string) =>
  /^## Example\n[^]*?(?=^## |(?![^]))/m.exec(readFileSync(file, 'utf8'))?.[0];

/** `addresses` has the real address for each one that the page shows. */
export function readGuide(file: string, addresses: Record<string, string>) {
  let markdown = exampleIn(file);
  for (const [shown, real] of Object.entries(addresses)) markdown = markdown.replaceAll(shown, real);
  return stepsOf(markdown);
}

const wordsOf = (text: string) => text.trim().replace(/\s+/g, ' ');
const escaped = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** Returns a check of one guide's output, which remembers the real hash behind each made-up one. */
export function outputChecker() {
  let realHashes = new Map();
  return (shown: string, printed: string) => {
    const parts = wordsOf(shown).split(HASH);
    const pattern = parts.map((part, index) =>
      index % 2 ? `([\\da-f]{${part.length}})` : escaped(part).replace(/ ?… ?/g, '.*'),
    );
    const match = new RegExp(`^${pattern.join('')}$`).exec(wordsOf(printed));
    if (!match) throw new Error(`The guide shows:\n${shown}\nBut it printed:\n${printed}`);

    const hashes = new Map(realHashes);
    for (const [index, hash] of match.slice(1).entries()) {
      const [madeUp, real] = [parts[2 * index + 1], hash].map((text) => text.slice(0, ABBREVIATED));
      expect(real, `the hash shown as ${madeUp}`).toBe(hashes.get(madeUp) ?? real);
      hashes.set(madeUp, real);
    }
    expect(new Set(hashes.values()).size, 'different hashes in the guide').toBe(hashes.size);
    realHashes = hashes;
  };
}
