/** Shorter texts are searched for one by one. */
const HEAD = 4;
const LONGEST_PIECE = 32;

function headAt(text: string, start: number): number {
  let head = 0;
  for (let at = start; at < start + HEAD; at++) head = (head << 7) ^ text.charCodeAt(at);
  return head;
}

/** Finds any of many texts in one pass over another. */
export class TextSearch {
  readonly #short: string[] = [];
  /** Each is known by a piece from its middle, since certificates and URLs begin and end alike. */
  readonly #byPiece = new Map<string, string[]>();
  /** The lengths of the pieces that begin with the same few characters. */
  readonly #lengths = new Map<number, Set<number>>();

  constructor(wanted: Iterable<string>) {
    for (const one of new Set(wanted)) {
      if (one.length < HEAD) {
        this.#short.push(one);
        continue;
      }
      const start = Math.max(one.length - LONGEST_PIECE, 0) >> 1;
      const piece = one.slice(start, start + LONGEST_PIECE);
      const [head, alike] = [headAt(piece, 0), this.#byPiece.get(piece) ?? []];
      alike.push(one);
      this.#byPiece.set(piece, alike);
      this.#lengths.set(head, (this.#lengths.get(head) ?? new Set<number>()).add(piece.length));
    }
  }

  /** Those that the text has, each once. */
  foundIn(text: string): string[] {
    const firstPlaces = new Map([[this.#short, 0]]);
    for (let at = 0; this.#lengths.size > 0 && at + HEAD <= text.length; at++) {
      const lengths = this.#lengths.get(headAt(text, at));
      if (!lengths) continue;
      for (const length of lengths) {
        const alike = this.#byPiece.get(text.slice(at, at + length));
        if (alike && !firstPlaces.has(alike)) firstPlaces.set(alike, at);
      }
    }
    return [...firstPlaces].flatMap(([alike, at]) =>
      alike.filter((one) => text.includes(one, at - one.length)),
    );
  }
}
