// Takes apart a text that mixes generated parts with others, such as a URL with a password in it, and finds what those
// parts were in an earlier version of the text.
import { diffArrays } from 'diff';

/** A piece of the text, which begins at `start`. */
export interface GeneratedPart {
  start: number;
  text: string;
  /** What the other run had in its place. */
  other: string;
  /** Unset where the earlier text has nothing that stands for it. */
  earlier?: string | undefined;
  /** It has punctuation, and may have ended elsewhere in the earlier text. */
  isGuessed?: boolean;
}

const PEM = '-----BEGIN [A-Z ]+-----[^-]*(?:-----END [A-Z ]+-----)?';
const TOKEN = new RegExp(`${PEM}|\\$2[aby]\\$[\\w$./]{56}|[A-Za-z0-9%+]+|[^]`, 'g');
/** What `urlquery` makes of a password is one word too. */
const WORD = /^[A-Za-z0-9%+]*$/;
/** Beyond these, the text is one part. */
const MOST = { length: 64 * 1024, edits: 1000, parts: 32 };
/** Two random texts can agree in fewer characters by chance: at an end, or anywhere. */
const SHORTEST_FIXED = { atEnd: 3, within: 8 };
/** So can this many characters beside a fixed text. */
const BY_CHANCE = 2;
const CONTEXT = 64;
/** A word of this length that the chart no longer prints needs no surroundings to be recognised. */
const UNMISTAKABLE = 16;

const endOf = ({ start, text }: GeneratedPart) => start + text.length;

/** The pieces in which two runs differ. */
function partsOf(first: string, second: string): GeneratedPart[] {
  const whole = [{ start: 0, text: first, other: second }];
  if (Math.max(first.length, second.length) > MOST.length) return whole;
  const changes = diffArrays<string>(first.match(TOKEN) ?? [], second.match(TOKEN) ?? [], {
    maxEditLength: MOST.edits,
  });
  if (!changes) return whole;
  const parts: GeneratedPart[] = [];
  let open: GeneratedPart | undefined;
  let start = 0;
  for (const [index, { value, added, removed }] of changes.entries()) {
    const text = value.join('');
    const shortest = SHORTEST_FIXED[index === 0 || index === changes.length - 1 ? 'atEnd' : 'within'];
    if (!added && !removed && (text.length >= shortest || text.includes('\n'))) open = undefined;
    else {
      if (!open) parts.push((open = { start, text: '', other: '' }));
      if (!added) open.text += text;
      if (!removed) open.other += text;
    }
    if (!added) start += text.length;
  }
  if (parts.length > MOST.parts) return whole;
  // The mark that ends a part, such as a quote, may have been too short to count as fixed.
  return parts.map((part) => {
    const mark = part.text.slice(-1);
    return part.text !== first && !WORD.test(mark) && part.other.endsWith(mark)
      ? { ...part, text: part.text.slice(0, -1), other: part.other.slice(0, -1) }
      : part;
  });
}

/** The texts before, between and after the parts. */
const fixedTexts = (text: string, parts: GeneratedPart[]) =>
  [0, ...parts.map(endOf)].map((start, index) => text.slice(start, parts[index]?.start));

/** Escaping gives a text with punctuation another length each time. */
const isIrregular = ({ text, other }: GeneratedPart) =>
  text.length !== other.length || /[^\w+/=-]/.test(text + other);

/** Any other text of another length has taken in some fixed text. */
const couldBe = (part: GeneratedPart, earlier: string) =>
  earlier.length === part.text.length || WORD.test(earlier) || isIrregular(part);

/** With the characters beside it, in which the two runs may have agreed by chance. */
function widened(first: string, part: GeneratedPart): GeneratedPart {
  if (!isIrregular(part)) return part;
  const before = first.slice(Math.max(part.start - BY_CHANCE, 0), part.start).replace(/^[^]*\n/, '');
  const after = first.slice(endOf(part), endOf(part) + BY_CHANCE).replace(/\n[^]*/, '');
  return {
    start: part.start - before.length,
    text: before + part.text + after,
    other: before + part.other + after,
  };
}

/** Undefined unless `last` has the same fixed texts. */
function betweenSameTexts(first: string, parts: GeneratedPart[], last: string): GeneratedPart[] | undefined {
  const [head = '', ...fixed] = fixedTexts(first, parts);
  const tail = fixed.at(-1) ?? '';
  if (!last.startsWith(head) || !last.endsWith(tail)) return undefined;
  const pem = new RegExp(PEM, 'y');
  const found: GeneratedPart[] = [];
  let start = head.length;
  for (const [index, part] of parts.entries()) {
    const next = fixed[index] ?? '';
    pem.lastIndex = start;
    const from = start + (pem.exec(last)?.[0].length ?? 0);
    const end = index === parts.length - 1 ? last.length - tail.length : last.indexOf(next, from);
    const earlier = last.slice(start, end);
    if (end < start || (part.text !== first && !couldBe(part, earlier))) return undefined;
    found.push({ ...part, earlier });
    start = end + next.length;
  }
  return found;
}

/** For how many characters two texts agree from there on. The end of both counts as one. */
function agreement(a: string, i: number, b: string, j: number, step: 1 | -1): number {
  for (let length = 0; length < CONTEXT; length++) {
    const [mine, theirs] = [a[i + step * length], b[j + step * length]];
    if (mine !== theirs) return length;
    if (mine === undefined) return length + 1;
  }
  return CONTEXT;
}

/** `skipped` characters of the fixed text belong to the part after all. */
function sideOf(first: string, i: number, last: string, j: number, step: 1 | -1) {
  for (let skipped = 0; skipped <= BY_CHANCE; skipped++) {
    const [mine, theirs] = [i + step * skipped, j + step * skipped];
    const agrees = agreement(first, mine, last, theirs, step);
    if (agrees > 0) return { agrees, skipped };
    if ([first[mine], last[theirs]].some((character) => (character ?? '\n') === '\n')) break;
  }
  return { agrees: 0, skipped: 0 };
}

/** Where the part could end that begins at `from`: at its own length, or before what follows it. */
function endsFrom(from: number, first: string, part: GeneratedPart, last: string): number[] {
  const ahead = last.slice(from, from + 4 * part.text.length + CONTEXT);
  if (part.text.startsWith('-----BEGIN'))
    return [from + (new RegExp(`^${PEM}`).exec(ahead)?.[0].length ?? Infinity)];
  const next = `${first.slice(endOf(part), endOf(part) + SHORTEST_FIXED.atEnd)}\n`;
  const lengths = [1, 2, 3]
    .flatMap((length) =>
      [1, 0.8 * part.text.length].map((least) => `${ahead}\n`.indexOf(next.slice(0, length), least)),
    )
    .filter((length) => length > 0 && couldBe(part, ahead.slice(0, length)));
  return [...new Set([part.text.length, ...lengths])].map((length) => from + length);
}

/** The pieces of `last` that could be the part, by their length and by the text around them. */
function* candidatesFor(first: string, part: GeneratedPart, last: string) {
  const isWithinWord = (index: number) =>
    index > 0 && index < last.length && WORD.test(last.slice(index - 1, index + 1));
  for (let from = 0; from < last.length; from++) {
    const left = sideOf(first, part.start - 1, last, from - 1, -1);
    const start = from - left.skipped;
    if (isWithinWord(start)) continue;
    // Another length is believed only after the same word.
    const isAnchored = left.agrees >= Math.min(SHORTEST_FIXED.atEnd, part.start - left.skipped + 1);
    for (const to of isAnchored ? endsFrom(from, first, part, last) : [from + part.text.length]) {
      const right = sideOf(first, endOf(part), last, to, 1);
      const [end, score] = [to + right.skipped, left.agrees + right.agrees];
      const misfit = Math.min(Math.abs(to - from - part.text.length), 4) / 2;
      const skipped = left.skipped + right.skipped;
      if ((misfit > 0 && skipped > 0) || end > last.length || isWithinWord(end)) continue;
      const earlier = last.slice(start, end);
      const isEnclosed = left.agrees > 0 && right.agrees > 0;
      const isTelling = score >= SHORTEST_FIXED.atEnd || earlier.length >= UNMISTAKABLE;
      if (!isEnclosed && !(isTelling && WORD.test(earlier))) continue;
      // What the chart still prints is no generated value.
      if ((earlier.includes('\n') && !part.text.includes('\n')) || first.includes(earlier)) continue;
      const text = first.slice(part.start - left.skipped, endOf(part) + right.skipped);
      const found = {
        ...part,
        start: part.start - left.skipped,
        text,
        earlier,
        isGuessed: isIrregular(part) && misfit + skipped > 0,
      };
      yield { part, found, start, end, score: score - misfit - skipped };
    }
  }
}

/** The best matches choose first, so that a new part never takes the value of one that was there. */
function bySurroundings(first: string, parts: GeneratedPart[], last: string): GeneratedPart[] {
  const distance = ({ part, start }: { part: GeneratedPart; start: number }) => Math.abs(start - part.start);
  const candidates = parts
    .flatMap((part) => [...candidatesFor(first, part, last)])
    .sort((a, b) => b.score - a.score || distance(a) - distance(b));
  const chosen = new Map<GeneratedPart, (typeof candidates)[number]>();
  for (const one of candidates)
    if (
      !chosen.has(one.part) &&
      [...chosen.values()].every(({ start, end }) => one.end <= start || one.start >= end)
    )
      chosen.set(one.part, one);
  const twinOf = ({ text }: GeneratedPart) => [...chosen.values()].find(({ found }) => found.text === text);
  return parts.map((part) => chosen.get(part)?.found ?? { ...part, earlier: twinOf(part)?.found.earlier });
}

/**
 * @param first The text from one run of a chart, and `second` from another.
 * @param last What the field was given before.
 */
export function generatedParts(first: string, second: string, last: string): GeneratedPart[] {
  const whole = [{ start: 0, text: first, other: second, earlier: last }];
  if (last.length > MOST.length) return whole;
  const parts = partsOf(first, second);
  const found =
    betweenSameTexts(first, parts, last) ??
    betweenSameTexts(
      first,
      parts.map((part) => widened(first, part)),
      last,
    ) ??
    bySurroundings(first, parts, last);
  // A chart that now begins its passwords with `Aa1!` does not mean to change one.
  if (found.some(({ earlier }) => earlier === last) && !/[\s=:]/.test(first)) return whole;
  const seemsUnchanged = () =>
    fixedTexts(first, parts).every((text) => last.includes(text.slice(BY_CHANCE, -BY_CHANCE)));
  return found.some(({ earlier }) => earlier === undefined) && seemsUnchanged() ? whole : found;
}

/** `first`, with each part as `valueOf` gives it. */
export function withParts(
  first: string,
  parts: GeneratedPart[],
  valueOf: (part: GeneratedPart) => string,
): string {
  const values = parts.map(valueOf);
  return fixedTexts(first, parts)
    .map((text, index) => text + (values[index] ?? ''))
    .join('');
}
