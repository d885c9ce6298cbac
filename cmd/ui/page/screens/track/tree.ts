// The nodes from a track to its resources and their pods. What is too much to draw is summed up, and leads to a list.
import { groupBy } from '../../../../../internal/group-by.ts';
import { count, wordsOf } from '../../../../../internal/text.ts';
import type { Owned, ResourceRow, TrackView } from '../../../protocol/views.ts';
import { resourceAddress, trackAddress, withQuery } from '../../app/addresses.ts';
import { matches } from '../../parts/filters.tsx';
import type { Edge } from '../../parts/graph-layout.ts';
import type { GraphNode } from '../../parts/graph.tsx';
import { rankOf, type StateName, toneOf } from '../../parts/state.tsx';
import { healthOf, keyOf, messageOf, ownedTexts, timingOf, worstOf } from './rows.ts';

const MOST_RESOURCES = 30;
/** Of a larger track, this many of the most pressing have a node of their own. */
const MOST_SINGLED_OUT = 12;
const MOST_OWNED = 5;
const ROOT = 'track';

/** `2 failed, 1248 healthy`. */
function summed(states: StateName[]): Pick<GraphNode, 'tone' | 'state'> {
  const groups = groupBy(states, String).sort(([a], [b]) => rankOf(a) - rankOf(b));
  const words = groups.map((group) => `${group.length} ${wordsOf(group[0]).toLowerCase()}`);
  return { tone: toneOf(groups[0]?.[0] ?? 'Unknown'), state: words.join(', ') };
}

export function treeOf(track: TrackView, rows: ResourceRow[], q: string | undefined) {
  const { ref, displayState, revision, chart } = track;
  const kind = ref.namespace ? 'GitTrack' : 'ClusterGitTrack';
  const href = trackAddress(ref, 'sources');
  const nodes: GraphNode[] = [
    {
      id: ROOT,
      href,
      kind,
      name: ref.name,
      tone: toneOf(displayState),
      state: displayState,
      detail: revision ?? chart,
    },
  ];
  const edges: Edge[] = [];
  const add = (from: string, node: GraphNode) => {
    nodes.push(node);
    edges.push({ from, to: node.id });
  };

  function addOwned(row: ResourceRow, parent: string, owned: Owned[]): void {
    const pods = resourceAddress(ref, row.child, 'pods');
    const logOf = ({ kind, name }: Owned) =>
      withQuery(pods, kind === 'Pod' ? { pod: name } : { owner: name });
    const isFound = (one: Owned) => Number(matches(q, ...ownedTexts(one)));
    const sorted = owned.toSorted(
      (a, b) => isFound(b) - isFound(a) || rankOf(a.health.state) - rankOf(b.health.state),
    );
    const rest = sorted.length > MOST_OWNED ? sorted.splice(MOST_OWNED - 1) : [];
    for (const one of sorted) {
      const { kind, name, health, owned: below } = one;
      const id = `${parent}/${kind}/${name}`;
      add(parent, {
        id,
        href: logOf(one),
        kind,
        name,
        tone: toneOf(health.state),
        state: health.state,
        detail: health.message,
      });
      addOwned(row, id, below);
    }
    const states = rest.map(({ health }) => health.state);
    if (rest[0])
      add(parent, {
        id: `${parent}/more`,
        href: logOf(rest[0]),
        kind: rest[0].kind,
        name: `${rest.length} more`,
        ...summed(states),
      });
  }

  const isNotable = (row: ResourceRow) => row.inner !== undefined || rankOf(worstOf(row)) < rankOf('Unknown');
  const single = new Set(
    rows.length <= MOST_RESOURCES ? rows : rows.filter(isNotable).slice(0, MOST_SINGLED_OUT),
  );
  const others = rows.filter((row) => !single.has(row));
  const groups = groupBy(others, (row) => row.kind);
  for (const [row, second] of groups) if (!second) single.add(row);
  for (const row of single) {
    const states = [...new Set([row.sync.state, healthOf(row)])].sort((a, b) => rankOf(a) - rankOf(b));
    add(ROOT, {
      id: keyOf(row),
      href: row.inner ? trackAddress(row.inner.ref) : resourceAddress(ref, row.child),
      kind: row.kind,
      name: row.namespace && row.namespace !== ref.namespace ? `${row.namespace}/${row.name}` : row.name,
      tone: toneOf(worstOf(row)),
      state: states.map(wordsOf).join(' · '),
      detail: messageOf(row) || timingOf(row),
    });
    addOwned(row, keyOf(row), row.owned);
  }
  for (const group of groups.filter(({ length }) => length > 1)) {
    const [{ kind }] = group;
    const href = withQuery(trackAddress(ref), { look: 'list', kind, q });
    add(ROOT, {
      id: `kind ${kind}`,
      href,
      kind,
      name: count(group.length, 'resource'),
      ...summed(group.map(worstOf)),
    });
  }
  return { nodes, edges };
}
