import { graphlib } from '@dagrejs/dagre';
import { count, firstFew } from '../../../../internal/text.ts';
import type { ClusterDependencies, DependencyNode } from '../../protocol/views.ts';
import { trackAddress, useQuery } from '../app/addresses.ts';
import { useLive } from '../app/live.ts';
import { Screen } from '../app/shell.tsx';
import { matches } from '../parts/filters.tsx';
import { Graph, type GraphNode } from '../parts/graph.tsx';
import { Callout, Notice, ObstacleNotice } from '../parts/notice.tsx';
import { OneContext } from '../parts/one-context.tsx';
import { Paged } from '../parts/paged.tsx';
import { toneOf } from '../parts/state.tsx';
import { trackTexts } from './overview/search.ts';

/** A larger graph is neither quick to lay out nor possible to read. */
const MOST_NODES = 100;

/** Sets of tracks that are linked to each other. Those with a blocked track come first. */
function chainsIn(nodes: DependencyNode[]): DependencyNode[][] {
  const network = new graphlib.Graph<string, string, string>();
  const byKey = new Map(nodes.map((node) => [`/${node.key}`, node]));
  for (const { key, dependsOn } of nodes)
    for (const other of dependsOn) network.setEdge(`/${other}`, `/${key}`);
  const isBlocked = (chain: DependencyNode[]) => Number(chain.some(({ blockedBy }) => blockedBy));
  return graphlib.alg
    .components(network)
    .map((keys) => keys.flatMap((key) => byKey.get(key) ?? []))
    .sort((a, b) => isBlocked(b) - isBlocked(a));
}

const stateOf = ({ track, isInScope }: DependencyNode) =>
  track?.displayState ?? (isInScope ? 'Missing' : 'Unknown');

const isFound = (search: string | undefined, node: DependencyNode) =>
  matches(search, node.key, stateOf(node), ...(node.track ? trackTexts(node.track) : []));

const UNSEEN = 'It is not among the tracks that you may list, or that -n names.';

function graphNode(node: DependencyNode, isRoot: boolean): GraphNode {
  const { key, track, blockedBy } = node;
  return {
    id: key,
    href: track && trackAddress(track.ref),
    kind: isRoot ? 'Root cause' : '',
    name: key,
    tone: toneOf(stateOf(node)),
    state: stateOf(node),
    detail: blockedBy ? `by ${blockedBy}` : node.isInScope ? track?.cause || track?.revision : UNSEEN,
    isMarked: isRoot,
  };
}

function Chain({ chain, search }: { chain: DependencyNode[]; search: string | undefined }) {
  const roots = new Set(chain.flatMap(({ blockedBy }) => blockedBy ?? []));
  const isStuck = ({ key, blockedBy }: DependencyNode) => roots.has(key) || blockedBy !== undefined;
  const weight = (node: DependencyNode) =>
    4 * Number(roots.has(node.key)) +
    2 * Number(Boolean(search) && isFound(search, node)) +
    Number(isStuck(node));
  const needed = new Set(chain.flatMap(({ dependsOn }) => dependsOn));
  const shown = chain
    .toSorted((a, b) => weight(b) - weight(a) || Number(needed.has(b.key)) - Number(needed.has(a.key)))
    .slice(0, MOST_NODES);
  const byKey = new Map(shown.map((node) => [node.key, node]));
  const edges = shown.flatMap((node) =>
    node.dependsOn
      .flatMap((key) => byKey.get(key) ?? [])
      .map((other) => ({
        from: other.key,
        to: node.key,
        isMarked: Boolean(node.blockedBy) && isStuck(other),
      })),
  );
  return (
    <section class="stack">
      {chain
        .filter(({ key }) => roots.has(key))
        .map((root) => (
          <Callout key={root.key} tone={toneOf(stateOf(root))}>
            <strong>
              {root.key} holds up{' '}
              {count(chain.filter(({ blockedBy }) => blockedBy === root.key).length, 'track')}.
            </strong>{' '}
            {root.track?.cause ??
              (root.isInScope ? 'It does not exist. Create it, or take it out of spec.dependsOn.' : UNSEEN)}
          </Callout>
        ))}
      <Graph
        label={`Dependencies of ${firstFew([...byKey.keys()])}`}
        nodes={shown.map((node) => graphNode(node, roots.has(node.key)))}
        edges={edges}
      />
      {chain.length > shown.length && (
        <p class="quiet">
          This shows {shown.length} of {chain.length} linked tracks, the blocked ones first. Search for
          another.
        </p>
      )}
    </section>
  );
}

function Chains({ obstacle, nodes }: ClusterDependencies) {
  const { q } = useQuery().parameters;
  if (obstacle) return <ObstacleNotice obstacle={obstacle} />;
  if (nodes.length === 0)
    return (
      <Notice tone="idle" title="No track depends on another">
        Name a track in another's <code>spec.dependsOn</code>, and it must be Ready first.
      </Notice>
    );
  const chains = chainsIn(nodes).filter((chain) => chain.some((node) => isFound(q, node)));
  if (chains.length === 0)
    return (
      <Notice tone="idle" title="No linked track matches">
        Try another search.
      </Notice>
    );
  return (
    <Paged name="chains" items={chains} size={10}>
      {(shown) => shown.map((chain) => <Chain key={chain[0]?.key} chain={chain} search={q} />)}
    </Paged>
  );
}

export const DependenciesScreen = () => (
  <Screen title="Dependencies" live={useLive({ view: 'dependencies' })}>
    {(clusters) => (
      <OneContext
        title="Dependencies"
        subtitle="A track waits for those to its left"
        searchLabel="Search tracks"
        clusters={clusters}
      >
        {(cluster) => <Chains {...cluster} />}
      </OneContext>
    )}
  </Screen>
);
