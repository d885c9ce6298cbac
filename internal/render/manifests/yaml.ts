import { dump, FAILSAFE_SCHEMA, Type } from 'js-yaml';
import { isObject, type Json, type JsonObject } from '../../json.ts';
import { type DocumentText, splitDocuments } from './documents.ts';
import { LIMITS, MIB } from '../limits.ts';
import { Fault } from '../notices.ts';
import { resolvePlain, scalarToJson, scalarToKey } from './scalars.ts';
import { parseNodes, TOO_DEEP, type YamlNode } from './syntax.ts';

export interface Document {
  /** Null for a document of comments alone. */
  value: Json;
  line: number;
  /** Where the mappings in lists start, for the items of a List. */
  lines: Map<Json, number>;
  /** A key is given twice, or also merged in. YAML parsers disagree on which value counts. */
  repeatsKey: boolean;
  /** For each mapping or list, the members that have a `$` and no quotes. Their type is open until variables are filled in. */
  unquoted: Map<Json, Set<string>>;
  text: string;
}

export const TEMPLATE =
  'an unrendered template; render it before committing, or point the path at the folder of its Chart.yaml';

/** The documents of a YAML or JSON text as kubectl reads them, with a Fault in place of each broken one. */
export function* parseDocuments(text: string): Generator<Document | Fault> {
  // Shared by the documents, or a file of many small alias bombs would pass.
  const allowance = { bytes: 3 * text.length + LIMITS.aliasBytes };
  for (const source of splitDocuments(text)) {
    try {
      const nodes = parseNodes(source.text, source.line);
      yield* nodes.map((node) => toDocument(node, source, allowance));
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      yield withLikelyCause(error, source);
      if (allowance.bytes < 0) return;
    }
  }
}

/** The values of those documents that parse. */
export const readableDocuments = (text = '') =>
  [...parseDocuments(text)].flatMap((document) => (document instanceof Fault ? [] : [document.value]));

/** The one object that a text holds. The error gives a line, and never quotes the text. */
export function parseObject(text: string): JsonObject {
  const values: Json[] = [];
  for (const document of parseDocuments(text)) {
    if (document instanceof Fault)
      throw new Fault(`${document.message} (line ${document.place.line ?? 1})`, document.place);
    if (document.value !== null) values.push(document.value);
  }
  const [value] = values;
  if (values.length > 1) throw new Fault(`expected one object, but found ${values.length} documents`);
  if (!isObject(value)) throw new Fault('expected a YAML or JSON object');
  return value;
}

/** What people leave in a file, and what to say of it: `near` the line that failed, or `anywhere` above. */
const CAUSES: { near?: RegExp; anywhere?: RegExp; message: string }[] = [
  { anywhere: /^(<{7} |>{7} )/, message: 'holds the marker of a merge conflict; resolve it' },
  { anywhere: /^```/, message: 'holds a Markdown code fence; remove it' },
  { near: /^[^"'#]*\{[{%]/, anywhere: /^\{[{%]/, message: TEMPLATE },
  { near: /^ *\u00a0|^[^"'#]*[:-]\u00a0/, message: 'has a no-break space where YAML needs a plain one' },
  { near: /^\s*\/[/*]/, message: 'has a // or /* comment, which neither YAML nor JSON allows' },
];

/** All of these are data in quotes or block text, so they count only in a document that does not parse. */
function withLikelyCause(fault: Fault, { text, line }: DocumentText): Fault {
  const lines = text.split('\n', (fault.place.line ?? line) - line + 1);
  for (const { near, anywhere, message } of CAUSES) {
    const found = lines.findIndex(
      (content, index) =>
        anywhere?.test(content) === true || (index >= lines.length - 3 && near?.test(content)),
    );
    if (found !== -1) return new Fault(message, { line: line + found });
  }
  return fault;
}

/** kubectl takes the last value of each key, which would lose the first object, and so have it pruned. */
function refuseJoinedObjects(root: YamlNode, { line }: DocumentText): void {
  const keys = root.pairs()?.map(([key]) => key) ?? [];
  const second = (name: string) => keys.filter((key) => key.content === name)[1];
  const kind = second('kind');
  if (kind && second('metadata'))
    throw new Fault('a second object begins here with no --- before it; add that line', {
      line: line + Math.min(kind.line, second('apiVersion')?.line ?? Infinity),
    });
}

function toDocument(root: YamlNode, source: DocumentText, allowance: { bytes: number }): Document {
  refuseJoinedObjects(root, source);
  const lines = new Map<Json, number>();
  let repeatsKey = false;
  const unquoted = new Map<Json, Set<string>>();
  let current = root;

  function noteUnquoted(parent: Json, key: string | number, node: YamlNode): void {
    if (node.isPlain() && typeof node.content === 'string' && node.content.includes('$'))
      unquoted.set(parent, (unquoted.get(parent) ?? new Set<string>()).add(String(key)));
  }

  function enter(node: YamlNode, depth: number): void {
    current = node;
    if (depth > LIMITS.nesting) throw new Fault(TOO_DEEP);
    allowance.bytes -= 2 + (typeof node.content === 'string' ? node.content.length : 0);
    if (allowance.bytes < 0) throw new Fault(`aliases expand to more than ${LIMITS.aliasBytes / MIB} MiB`);
  }

  function convert(node: YamlNode, depth: number): Json {
    enter(node, depth);
    const scalar = node.scalar();
    if (scalar !== undefined) return scalarToJson(scalar);
    const items = node.items();
    if (!items) return fill({}, node, depth);
    const list: Json[] = [];
    for (const item of items) {
      const value = convert(item, depth + 1);
      if (depth <= 1 && isObject(value)) lines.set(value, source.line + item.line);
      noteUnquoted(list, list.push(value) - 1, item);
    }
    return list;
  }

  /** Later wins, so unlike in the YAML specification a merge overrides the keys written above it. */
  function fill(object: JsonObject, node: YamlNode, depth: number): JsonObject {
    const pairs = node.pairs();
    if (!pairs) throw new Fault('invalid YAML: << takes a mapping or a list of mappings');
    for (const [key, value] of pairs) {
      enter(key, depth);
      if (key.isMergeKey()) {
        for (const merged of value.items()?.reverse() ?? [value]) {
          enter(merged, depth + 1);
          fill(object, merged, depth + 1);
        }
        continue;
      }
      const scalar = key.scalar();
      if (scalar === undefined) throw new Fault('invalid YAML: a key is a mapping or a list');
      const name = scalarToKey(scalar);
      repeatsKey ||= Object.hasOwn(object, name);
      setOwn(object, name, convert(value, depth + 1));
      noteUnquoted(object, name, value);
    }
    return object;
  }

  try {
    const value = convert(root, 0);
    return { value, line: source.line + root.line, lines, repeatsKey, unquoted, text: source.text };
  } catch (error) {
    throw error instanceof Fault ? new Fault(error.message, { line: source.line + current.line }) : error;
  }
}

function setOwn(object: JsonObject, key: string, value: Json): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

const outputSchema = FAILSAFE_SCHEMA.extend({
  implicit: [
    new Type('plain', {
      kind: 'scalar',
      // js-yaml quotes the strings that match. Dates and `=` are strings to kubectl, but not to other readers.
      resolve: (text: string) => resolvePlain(text) !== text || /^(<<$|=$|\d{4}-\d)/.test(text),
      predicate: (value: unknown) => value === null || ['boolean', 'number', 'bigint'].includes(typeof value),
      represent: (value: unknown) => String(value),
    }),
  ],
});

/** One YAML document that kubectl reads back as `value`. */
export function toYaml(value: Json): string {
  return dump(value, { schema: outputSchema, lineWidth: -1, noRefs: true, quotingType: '"' });
}
