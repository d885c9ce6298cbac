import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { type Edge, layOut, NODE } from './graph-layout.ts';
import { Icon, type Tone } from './state.tsx';

export interface GraphNode {
  id: string;
  href: string | undefined;
  kind: string;
  name: string;
  tone: Tone;
  /** The tone in words. */
  state: string;
  detail?: string | undefined;
  isMarked?: boolean;
}

interface GraphProps {
  label: string;
  /** In the order in which the keyboard visits them. */
  nodes: GraphNode[];
  edges: (Edge & { isMarked?: boolean })[];
  isTree?: boolean;
}

const px = (length = 0) => `${length}px`;
/** How far a graph is narrowed or widened to fit the window. */
const STRETCH = { least: 0.75, most: 1.15 };

/** How high each node turns out, since only the browser knows where a name wraps. */
function useHeights(shape: string) {
  const box = useRef<HTMLDivElement>(null);
  const [heights, setHeights] = useState<number[]>([]);
  useLayoutEffect(() => {
    const nodes = [...(box.current?.querySelectorAll('a') ?? [])];
    const measure = () => setHeights(nodes.map(({ offsetHeight }) => offsetHeight));
    const observer = new ResizeObserver(measure);
    for (const node of nodes) observer.observe(node);
    measure();
    return () => observer.disconnect();
  }, [shape]);
  return { box, heights };
}

/** The nodes are links in HTML, over edges in SVG. */
export function Graph({ label, nodes, edges, isTree = false }: GraphProps) {
  const ids = nodes.map(({ id }) => id);
  // A change of state moves nothing.
  const shape = JSON.stringify([ids, edges.map(({ from, to }) => [from, to])]);
  const { box, heights } = useHeights(shape);
  const sizes = ids.map((_, index) => heights[index] ?? NODE.height);
  const { width, height, places, paths } = useMemo(
    () => layOut(ids, edges, isTree, sizes),
    [shape, sizes.join()],
  );
  const share = (length = 0) => `${(100 * length) / width}%`;
  const limits = { minWidth: px(width * STRETCH.least), maxWidth: px(width * STRETCH.most) };
  return (
    <div class="panel scrolls graph" role="group" aria-label={label}>
      <div ref={box} style={{ ...limits, height: px(height) }}>
        <svg
          viewBox={`0 0 ${width} ${height}`}
          preserveAspectRatio="none"
          width="100%"
          height={height}
          aria-hidden="true"
        >
          {paths.map((path, index) => (
            <path key={index} d={path} class={edges[index]?.isMarked ? 'marked' : undefined} />
          ))}
        </svg>
        {nodes.map(({ id, href, kind, name, tone, state, detail, isMarked }) => {
          const { x, y } = places.get(id) ?? {};
          return (
            <a
              key={id}
              href={href}
              class={`node ${tone}${isMarked ? ' marked' : ''}`}
              title={[`${kind} ${name}`, detail].filter(Boolean).join('\n')}
              style={{ left: share(x), top: px(y), width: share(NODE.width), minHeight: px(NODE.height) }}
            >
              <Icon tone={tone} />
              <span class="heading">
                <strong>{name}</strong> <span class="kind">{kind}</span>
              </span>{' '}
              <span class="line">
                <span class="word">{state}</span>
                {detail && ` · ${detail.startsWith(`${state}: `) ? detail.slice(state.length + 2) : detail}`}
              </span>
            </a>
          );
        })}
      </div>
    </div>
  );
}
