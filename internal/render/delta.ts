import { LIMITS } from './limits.ts';
import { findings, mergeFindings } from './notices.ts';
import { areTouched } from './tree/paths-read.ts';
import type { Findings, Part, RenderDelta, RenderIndex, Rendering } from './types.ts';

export type { RenderDelta, RenderIndex };

export const TOO_MANY_OBJECTS = `more than ${LIMITS.objects} objects are declared; split them among several paths`;

export function indexOf(previous: Rendering): RenderIndex {
  return previous.memo?.index ?? { inputs: [], keys: '' };
}

/** Whether a change to these paths touches what the rendering was made from. */
export function isTouched(rendering: Rendering, changed: readonly string[]): boolean {
  const inputs = indexOf(rendering).inputs.map((input) => input.replace(/\/$/, '') || '.');
  return inputs.length === 0 || areTouched(inputs, changed);
}

/** `previous` must be the rendering whose index the render was given. */
export function assemble(delta: RenderDelta, previous?: Rendering): Rendering {
  if (delta.unchanged) return previous ?? missingPrevious();
  const earlier = partsNamedIn(delta.root, previous?.memo?.root);
  const restore = (part: Part<string> | string): Part =>
    typeof part === 'string'
      ? (earlier.get(part) ?? missingPrevious())
      : { ...part, children: part.children?.map(restore) };

  const root = restore(delta.root);
  const { keys, ...found } = totalOf(root);
  const rendering = {
    ...found,
    pathMissing: delta.pathMissing,
    remotes: delta.remotes,
    charts: delta.charts,
    sourceId: delta.sourceId,
    paths: delta.paths,
    memo: { root, index: { inputs: delta.inputs, fingerprint: delta.fingerprint, apis: delta.apis, keys } },
  };
  // A render counts only what it reads, so the total is known here alone.
  if (rendering.manifests.length <= LIMITS.objects) return rendering;
  return { ...rendering, ...findings({ file: '', message: TOO_MANY_OBJECTS }) };
}

/** The earlier parts for which the delta has only a key. It does not look into those, which is most of the tree. */
function partsNamedIn(delta: Part<string> | string, earlier: Part | undefined): Map<string, Part> {
  const named = new Set<string>();
  const note = (part: Part<string> | string): unknown =>
    typeof part === 'string' ? named.add(part) : part.children?.forEach(note);
  const parts = new Map<string, Part>();
  const find = (part: Part): unknown =>
    part.key !== undefined && named.has(part.key) ? parts.set(part.key, part) : part.children?.forEach(find);
  note(delta);
  if (earlier) find(earlier);
  return parts;
}

type Total = Findings & Pick<RenderIndex, 'keys'>;
const totals = new WeakMap<Part, Total>();

/** What a part and all below it hold. A part that is reused is added up only once. */
function totalOf(part: Part): Total {
  const { manifests, ignored, problems, key: keys = '', children } = part;
  const own = { manifests, ignored, problems, keys };
  if (!children) return own;
  let total = totals.get(part);
  if (!total) {
    const all = [own, ...children.map(totalOf)];
    total = { ...mergeFindings(all), keys: all.map(({ keys }) => keys).join(' ') };
    totals.set(part, total);
  }
  return total;
}

function missingPrevious(): never {
  throw new Error('a render delta was assembled without the rendering that it builds on');
}
