import { createHash } from 'node:crypto';
import type { ChartFacts, Manifest, RenderIndex } from '../types.ts';

/** The template functions that make passwords, keys and salted hashes. */
const GENERATING = /(?<![.$\w])(rand[A-Z]\w*|gen[A-Z]\w*|uuidv4|htpasswd|bcrypt|encryptAES)\b/;
/** A map's `keys` and `values` come in any order. */
const SHUFFLING = /(?<![.$\w])(shuffle|(keys|values)(?![^]*sortAlpha))\b/;
const CLOCK = /(?<![.$\w])(now|ago)\b/;
/** The field, or all of `.Release` as text. */
const REVISION = /\.Revision\b|\bto\w+ +\$?\.Release(?![.\w])|\.Release *\| *to[A-Z]/;
/** Words in quotes call nothing, as in `dict "values" …`, or `"from": "now-1h"` in a dashboard. */
const LITERAL = /\\.|"(?:\\.|[^"\\])*"|`[^`]*`/gs;

/** What the runs of helm in one render depend on, as far as their files and requests show. */
export class ChartRuns {
  /** The APIs that the templates test for. Unset until helm has run. */
  apis: RenderIndex['apis'];
  generates = false;
  isRandom = false;
  readsClock = false;
  lookups = 0;
  /** Of the answers to the look-ups, by path. */
  readonly versions = new Map<string, string>();
  /** The paths of the look-ups that found something. */
  readonly found = new Set<string>();
  /** What the templates in the chart's files have in quotes. */
  readonly literals = new Set<string>();
  withoutLookups: Manifest[] = [];
  /** The files in `crds/`, and what they declare, which is read only if helm fails. */
  readonly crdFiles: Uint8Array[] = [];
  unprintedCrds: Manifest[] = [];
  /** The objects of `helmCharts` that name no namespace. */
  readonly withoutNamespace: Manifest[] = [];
  readsRevision = false;
  #readsIsUpgrade = false;
  readonly #hash = createHash('sha256');

  /** @param repeats Set for a second run, which is made to differ from the first wherever it can. */
  constructor(readonly repeats?: { withLookups: boolean }) {}

  /** Adds to the digest. Nothing of a Secret's values may come here. */
  note(name: string, content: string | Uint8Array): void {
    this.#hash.update(`${name}\0${content.length}\0`).update(content);
  }

  /** Any file or value can be a template, through `tpl`. */
  scan(text: string, isValue = false): void {
    this.apis ??= [];
    for (const piece of text.split('{{').slice(1)) {
      const action = piece.slice(0, Math.max(piece.indexOf('}}'), 0)).replace(LITERAL, (literal) => {
        if (!isValue) this.literals.add(literal.slice(1, -1));
        return ' ';
      });
      if (/^-?\s*\/\*/.test(action)) continue;
      this.generates ||= GENERATING.test(action);
      this.isRandom ||= this.generates || SHUFFLING.test(action);
      this.readsClock ||= CLOCK.test(action);
      this.readsRevision ||= REVISION.test(action) || this.literals.has('Revision');
    }
    this.#readsIsUpgrade ||= /\bIs(Upgrade|Install)\b/.test(text);
    for (const [, api] of text.matchAll(/\bAPIVersions(?:\.Has\s+"([^"\\]+)")?/g))
      this.apis = api === undefined || this.apis === 'all' ? 'all' : [...new Set([...this.apis, api])];
  }

  /** Undefined where helm has not run. */
  facts(placed: (manifest: Manifest) => Manifest): ChartFacts | undefined {
    const digest = this.#hash.copy().digest('hex').slice(0, 12);
    return (
      this.apis && {
        digest,
        readsIsUpgrade: this.#readsIsUpgrade,
        readsRevision: this.readsRevision,
        unprintedCrds: this.unprintedCrds,
        looksUp: this.lookups > 0,
        withoutLookups: this.withoutLookups.map(placed),
        withoutNamespace: this.withoutNamespace.map(placed).map(({ file, kind }) => ({ file, kind })),
        lookups: [...this.versions]
          .map(([path, version]) => ({ path, version }))
          .sort((a, b) => (a.path < b.path ? -1 : 1)),
      }
    );
  }
}
