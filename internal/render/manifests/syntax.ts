import { loadAll, Schema, type State, Type, YAMLException } from 'js-yaml';
import { LIMITS } from '../limits.ts';
import { Fault } from '../notices.ts';
import { Anchors } from './anchors.ts';
import { resolvePlain, resolveTagged, type Scalar } from './scalars.ts';

/**
 * js-yaml builds plain objects, which lose what kubectl's rules need: the type and order of keys, and lines.
 * So each value is wrapped as soon as it is read, and js-yaml does no more than the syntax.
 */
export class YamlNode {
  /** From 0, within the parsed text. */
  line = 0;
  /** The keys of the whole text, which `toString` numbers. */
  keys: YamlNode[] | undefined;

  /** `content` is a scalar's text, or js-yaml's array or object. Without a tag, a text is a string. */
  constructor(
    readonly content: unknown,
    readonly tag?: string,
  ) {}

  /** Only when its class is not Object does js-yaml ask a key for its `toString`. */
  get [Symbol.toStringTag](): string {
    return YamlNode.name;
  }

  toString(): string {
    return `#${(this.keys?.push(this) ?? 0) - 1}`;
  }

  /** Whether it is a scalar with no quotes and no tag, whose text decides its type. */
  isPlain(): boolean {
    return this.tag === PLAIN;
  }

  isMergeKey(): boolean {
    return this.content === '<<' && [PLAIN, NO_TYPE, MERGE].includes(this.tag ?? '');
  }

  /** Undefined for a collection. */
  scalar(): Scalar | undefined {
    if (typeof this.content !== 'string') return this.content === null ? null : undefined;
    if (this.tag === undefined) return this.content;
    return this.tag === PLAIN ? resolvePlain(this.content) : resolveTagged(this.content, this.tag);
  }

  items(): YamlNode[] | undefined {
    return Array.isArray(this.content) ? this.content.map((item) => this.#child(item)) : undefined;
  }

  /** In the order written, repeated keys included. */
  pairs(): [YamlNode, YamlNode][] | undefined {
    if (typeof this.content !== 'object' || this.content === null || Array.isArray(this.content)) return;
    return Object.entries(this.content).map(([key, value]) => [
      this.#child(this.keys?.[Number(key.slice(1))] ?? null),
      this.#child(value),
    ]);
  }

  /** js-yaml makes some values without telling the listener: `{a}`'s null, and `[a: b]`'s mapping. */
  #child(value: unknown): YamlNode {
    if (value instanceof YamlNode) return value;
    return Object.assign(new YamlNode(value), { line: this.line, keys: this.keys });
  }
}

const PLAIN = '?';
const NO_TYPE = '!';
const MERGE = 'tag:yaml.org,2002:merge';
const KINDS = ['scalar', 'sequence', 'mapping'] satisfies ('scalar' | 'sequence' | 'mapping')[];

const schema = new Schema({
  implicit: [new Type('plain', { kind: 'scalar', construct: (text) => new YamlNode(text, PLAIN) })],
  explicit: KINDS.map(
    (kind) =>
      new Type('', {
        kind,
        multi: true,
        construct: (data: unknown, tag) =>
          new YamlNode(data instanceof YamlNode ? data.content : (data ?? ''), tag),
      }),
  ),
});

/** Throws a Fault whose line counts from `firstLine`. */
export function parseNodes(text: string, firstLine: number): YamlNode[] {
  const keys: YamlNode[] = [];
  const openLines: number[] = [];
  const anchors = new Anchors();
  let nodes = 0;
  const listener = (event: string, state: State) => {
    if (event === 'open') {
      openLines.push(state.line);
      return anchors.open(state);
    }
    if (++nodes > LIMITS.documentNodes) {
      const message = `a document has more than ${LIMITS.documentNodes} keys and values; split it, or exclude the file`;
      throw new Fault(message, { line: firstLine });
    }
    const result: unknown = state.result;
    const read = result instanceof YamlNode ? result : new YamlNode(result);
    // The schema is asked about every tag but this one.
    const node = state.tag === NO_TYPE ? new YamlNode(read.content ?? '', NO_TYPE) : read;
    node.line = openLines.pop() ?? 0;
    node.keys = keys;
    state.result = node;
    anchors.close(state, node, firstLine + node.line);
    // js-yaml would merge the fields of our wrapper. The node keeps the tag.
    if (state.tag === MERGE) state.tag = PLAIN;
  };
  const options = { schema, listener, json: true, maxDepth: LIMITS.nesting };
  try {
    return loadAll(text, null, options).filter((node) => node instanceof YamlNode);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const lastLine = text.trimEnd().split('\n').length - 1;
    throw new Fault(describe(error.reason), { line: firstLine + Math.min(error.mark.line, lastLine) });
  }
}

export const TOO_DEEP = `nested more than ${LIMITS.nesting} levels deep, or an alias refers to itself`;

/** js-yaml's reasons are fixed texts, but for those about aliases and tags, whose names may be a password. */
function describe(reason: string): string {
  if (reason.startsWith('nesting exceeded')) return TOO_DEEP;
  if (reason.startsWith('end of the stream')) {
    return 'invalid YAML: this line does not fit the one above; check the indentation and colons';
  }
  if (reason.startsWith('null byte')) return 'holds null bytes; save it as UTF-8';
  if (reason.startsWith('unidentified alias')) {
    return 'invalid YAML: an alias has no anchor in this document; a value that starts with * needs quotes';
  }
  if (/\btag\b/i.test(reason))
    return 'invalid YAML: a tag is malformed; a value that starts with ! needs quotes';
  return `invalid YAML: ${reason}`;
}
