// Steers js-yaml's parser where it reads an anchor or an alias otherwise than kubectl does.
import type { State } from 'js-yaml';
import { Fault } from '../notices.ts';

declare module 'js-yaml' {
  interface State {
    tag: string | null;
    anchor: string | null;
    anchorMap: Record<string, unknown>;
    lineIndent: number;
  }
}

const TO_LATER_LINE = String.raw`(?:[ \t]*(?:(?<=\s)#.*)?\n){1,100} *`;
/** As in yq's `web: &web`, above `!!merge <<: *base`. js-yaml would give the properties of both lines to one node. */
const ABOVE_MARKED_KEY = new RegExp(
  String.raw`([ \t]*|${TO_LATER_LINE})((?:&[\w-]+|!!map)(?: +(?:&[\w-]+|!!map))?)(${TO_LATER_LINE})(?=[!&])`,
  'y',
);
/** js-yaml takes the colon for a part of the name. */
const ALIAS_AS_KEY = /\*([\w-]+)(?=:\s)/y;

function matchAt(pattern: RegExp, { input, position }: State): RegExpExecArray | null {
  pattern.lastIndex = position;
  return pattern.exec(input);
}

function skip(state: State, text: string): void {
  const lines = text.split('\n');
  const last = lines.at(-1) ?? '';
  state.position += text.length;
  if (lines.length === 1) return;
  state.line += lines.length - 1;
  state.lineStart = state.position - last.length;
  state.lineIndent = last.search(/[^ ]|$/);
}

/** Takes such properties from js-yaml, and returns the anchor among them. */
function takeProperties(state: State): string | undefined {
  const [, before, properties = '', after = ''] = matchAt(ABOVE_MARKED_KEY, state) ?? [];
  if (before === undefined) return undefined;
  // js-yaml looks for a node on later lines only after a colon. Elsewhere, a line that is indented less is not its own.
  const seeks = !before && after.length - after.lastIndexOf('\n') > state.position - state.lineStart;
  skip(state, before + properties + (seeks ? after : ''));
  return /&(\S+)/.exec(properties)?.[1];
}

interface Open {
  start: number;
  anchor?: string | undefined;
  afterAlias?: Pick<State, 'position' | 'line' | 'lineStart' | 'lineIndent'>;
}

export class Anchors {
  readonly #open: Open[] = [];
  readonly #latest = new Map<string, { start: number; node: unknown }>();

  open(state: State): void {
    const { position: start, line, lineStart, lineIndent, anchorMap } = state;
    const [alias, name = ''] = matchAt(ALIAS_AS_KEY, state) ?? [];
    if (alias && name in anchorMap) {
      anchorMap[`${name}:`] = anchorMap[name];
      this.#open.push({ start, afterAlias: { position: start + alias.length, line, lineStart, lineIndent } });
      return;
    }
    this.#open.push({ start, anchor: takeProperties(state) });
  }

  close(state: State, node: { content: unknown }, line: number): void {
    const { start = 0, anchor = state.anchor, afterAlias } = this.#open.pop() ?? {};
    if (afterAlias && state.kind !== 'mapping') Object.assign(state, afterAlias);
    if (anchor === null) return;
    if (node.content === null && /[^\w-]/.test(anchor))
      throw new Fault('invalid YAML: an anchor is malformed; a value that starts with & needs quotes', {
        line,
      });
    // The anchor that is written last counts, also one within a collection that has the same.
    const inner = this.#latest.get(anchor);
    const latest = inner && inner.start > start && typeof node.content === 'object' ? inner : { start, node };
    this.#latest.set(anchor, latest);
    state.anchorMap[anchor] = latest.node;
  }
}
