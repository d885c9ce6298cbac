import { LIMITS } from './limits.ts';
import { findings, mergeFindings } from './notices.ts';
import type { Part, RenderDelta, RenderIndex, Rendering } from './types.ts';

export type { RenderDelta, RenderIndex };

export const TOO_MANY_OBJECTS = `more than ${LIMITS.objects} objects are declared; split them among several paths`;

export function indexOf(previous: Rendering): RenderIndex {
  return previous.memo?.index ?? { inputs: [], keys: '' };
}

/** Whether a change to these paths touches what the rendering was made from. */
export function isTouched(rendering: Rendering, changed: readonly string[]): boolean {
  const under = (path: string, folder: string) => folder === '' || `${path}/`.startsWith(`${folder}/`);
  const inputs = indexOf(rendering).inputs.map((input) => input.replace(/\/$/, ''));
  return (
    inputs.length === 0 ||
    inputs.some((input) => changed.some((path) => under(path, input) || under(input, path)))
  );
}

/** `previous` must be the rendering whose index the render was given. */
export function assemble(delta: RenderDelta, previous?: Rendering): Rendering {
  if (delta.unchanged) return previous ?? missingPrevious();
  const earlier = new Map(previous?.memo ? flatten(previous.memo.root).map((part) => [part.key, part]) : []);
  const restore = (part: Part<string> | string): Part =>
    typeof part === 'string'
      ? (earlier.get(part) ?? missingPrevious())
      : { ...part, children: part.children?.map(restore) };

  const root = restore(delta.root);
  const parts = flatten(root);
  const keys = parts.flatMap((part) => part.key ?? []).join(' ');
  const rendering = {
    ...mergeFindings(parts),
    pathMissing: delta.pathMissing,
    remotes: delta.remotes,
    charts: delta.charts,
    sourceId: delta.sourceId,
    memo: { root, index: { inputs: delta.inputs, fingerprint: delta.fingerprint, apis: delta.apis, keys } },
  };
  // A render counts only what it reads, so the total is known here alone.
  if (rendering.manifests.length <= LIMITS.objects) return rendering;
  return { ...rendering, ...findings({ file: '', message: TOO_MANY_OBJECTS }) };
}

function flatten(part: Part, parts: Part[] = []): Part[] {
  parts.push(part);
  for (const child of part.children ?? []) flatten(child, parts);
  return parts;
}

function missingPrevious(): never {
  throw new Error('a render delta was assembled without the rendering that it builds on');
}
