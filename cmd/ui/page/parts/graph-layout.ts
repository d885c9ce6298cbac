import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel, type Point } from '@dagrejs/dagre';

/** A long name makes a node higher. */
export const NODE = { width: 292, height: 50 };
const [COLUMN_GAP, ROW_GAP, CORNER] = [36, 8, 8];

export interface Edge {
  from: string;
  to: string;
}

export interface Layout {
  width: number;
  height: number;
  /** The top left corner of each node. */
  places: Map<string, Point>;
  /** For each edge, in their order. */
  paths: string[];
}

/** The edges of a tree share a trunk. */
function elbow(start: Point, end: Point): string {
  const trunk = start.x + COLUMN_GAP / 2;
  const turn = Math.sign(end.y - start.y) * Math.min(CORNER, Math.abs(end.y - start.y) / 2);
  return `M${start.x} ${start.y}H${trunk - CORNER}q${CORNER} 0 ${CORNER} ${turn}V${end.y - turn}q0 ${turn} ${CORNER} ${turn}H${end.x}`;
}

/** Runs level through each column that it passes, in the room that the layout has left there. */
function curve(start: Point, passed: Point[], end: Point): string {
  const bend = (from: Point, to: Point) => {
    const middle = (from.x + to.x) / 2;
    return `C${middle} ${from.y} ${middle} ${to.y} ${to.x} ${to.y}`;
  };
  let [path, last] = [`M${start.x} ${start.y}`, start];
  for (const { x, y } of passed) {
    path += `${bend(last, { x: x - NODE.width / 2, y })}h${NODE.width}`;
    last = { x: x + NODE.width / 2, y };
  }
  return path + bend(last, end);
}

/** From left to right. A tree keeps the order of its nodes, and has its root at the top, where the reader starts. */
export function layOut(ids: string[], edges: Edge[], isTree: boolean, heights: number[] = []): Layout {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({
    rankdir: 'LR',
    nodesep: ROW_GAP,
    edgesep: ROW_GAP,
    ranksep: COLUMN_GAP * (isTree ? 1 : 1.5),
  });
  // The library keeps nodes in a plain object, where a name such as `constructor` or `12` would be special.
  const keys = new Map(ids.map((id, index) => [id, `n${index}`]));
  const keyOf = (id: string) => keys.get(id) ?? '';
  ids.forEach((id, index) => graph.setNode(keyOf(id), { ...NODE, height: heights[index] ?? NODE.height }));
  for (const { from, to } of edges) graph.setEdge(keyOf(from), keyOf(to), {});
  layout(graph, { disableOptimalOrderHeuristic: isTree });

  const places = new Map(
    ids.map((id, index) => {
      const { x = 0, y = 0, height } = graph.node(keyOf(id));
      return [id, { x: x - NODE.width / 2, y: isTree && index === 0 ? 0 : y - height / 2 }];
    }),
  );
  const side = (id: string, offset: number) => {
    const { x, y } = places.get(id) ?? { x: 0, y: 0 };
    return { x: x + offset, y: y + graph.node(keyOf(id)).height / 2 };
  };
  const paths = edges.map(({ from, to }) => {
    const [start, end] = [side(from, NODE.width), side(to, 0)];
    if (isTree) return elbow(start, end);
    // Between its ends, the points are in turn in a gap and in a column.
    const { points = [] } = graph.edge(keyOf(from), keyOf(to));
    return curve(
      start,
      end.x > start.x ? points.slice(1, -1).filter((_, index) => index % 2 === 1) : [],
      end,
    );
  });
  const { width = 0, height = 0 } = graph.graph();
  return { width, height, places, paths };
}
