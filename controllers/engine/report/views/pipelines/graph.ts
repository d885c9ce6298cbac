// Which tracks `follow` links, and in which order. The followers of a selector share one node for it, so a ring of
// many that follows a ring of many costs their sum, and not their product.
import { groupBy } from '../../../../../internal/group-by.ts';
import { canonicalJson } from '../../../../../internal/json.ts';
import { selects } from '../../../../../internal/kube/selector.ts';
import type { Track } from '../../../model/model.ts';
import { upstreamKeysOf } from '../../../model/promotion/upstreams.ts';

export type Selector = NonNullable<NonNullable<Track['spec']['follow']>['selector']>;

export type Subject =
  | { is: 'track'; track: Track }
  | { is: 'absent'; key: string }
  | { is: 'selector'; selector: Selector; namespace: string | undefined };

export interface Node {
  subject: Subject;
  upstreams: Node[];
  followers: Node[];
}

const termOf = (...parts: (string | undefined)[]) => JSON.stringify(parts);

/** Finds what a selector matches among the tracks that have the rarest of its labels. */
function labelIndex(tracks: Track[]): (selector: Selector, namespace: string | undefined) => Track[] {
  const entries = tracks.flatMap((track) => {
    const { namespace, labels = {} } = track.meta;
    const terms = Object.entries(labels).flatMap(([key, value]) => [[key], [key, value]]);
    return [[], ...terms].map((term) => ({ term: termOf(namespace, ...term), track }));
  });
  const index = new Map(groupBy(entries, ({ term }) => term).map((group) => [group[0].term, group]));
  return (selector, namespace) => {
    const having = (...term: string[]) => index.get(termOf(namespace, ...term)) ?? [];
    const choices = [
      [having()],
      ...Object.entries(selector.matchLabels ?? {}).map((label) => [having(...label)]),
      ...(selector.matchExpressions ?? []).flatMap(({ key, operator, values }) => {
        if (operator === 'In') return [[...new Set(values)].map((value) => having(key, value))];
        return operator === 'Exists' ? [[having(key)]] : [];
      }),
    ];
    const sizeOf = (lists: unknown[][]) => lists.reduce((sum, { length }) => sum + length, 0);
    const [fewest = []] = choices.sort((a, b) => sizeOf(a) - sizeOf(b));
    return fewest.flat().flatMap(({ track }) => (selects(selector, track.meta.labels ?? {}) ? track : []));
  };
}

function nodesOf(tracks: Track[]): Node[] {
  const byKey = new Map(tracks.map((track) => [track.key, track]));
  const nodes = new Map<string, Node>();
  const nodeFor = (id: string, subject: Subject) => {
    const node = nodes.get(id) ?? { subject, upstreams: [], followers: [] };
    nodes.set(id, node);
    return node;
  };
  const nodeAt = (key: string) => {
    const track = byKey.get(key);
    return nodeFor(key, track ? { is: 'track', track } : { is: 'absent', key });
  };
  const link = (upstream: Node, follower: Node) => {
    upstream.followers.push(follower);
    follower.upstreams.push(upstream);
  };
  let matching: ReturnType<typeof labelIndex> | undefined;
  for (const track of tracks) {
    const { follow } = track.spec;
    if (!follow) continue;
    const [follower, { selector }, { namespace }] = [nodeAt(track.key), follow, track.meta];
    if (!selector) {
      for (const key of upstreamKeysOf(track, byKey)) link(nodeAt(key), follower);
      continue;
    }
    const shared = nodeFor(canonicalJson([namespace ?? '', selector]), {
      is: 'selector',
      selector,
      namespace,
    });
    matching ??= labelIndex(tracks);
    if (shared.followers.length === 0)
      for (const { key } of matching(selector, namespace)) link(nodeAt(key), shared);
    link(shared, follower);
  }
  return [...nodes.values()];
}

/** Each set of nodes that are linked to each other. A track that neither follows nor is followed is in none. */
export function linkedSetsOf(tracks: Track[]): Node[][] {
  const seen = new Set<Node>();
  return nodesOf(tracks).flatMap((first) => {
    if (seen.has(first)) return [];
    const found = new Set([first]);
    for (const node of found) {
      seen.add(node);
      for (const other of [...node.upstreams, ...node.followers]) found.add(other);
    }
    return [[...found]];
  });
}

/** How many tracks each node has before it, on its longest path. The link that closes a cycle does not count. */
export function depthsIn(nodes: Node[]): { depths: Map<Node, number>; hasCycle: boolean } {
  const depths = new Map<Node, number>();
  const entered = new Set<Node>();
  let hasCycle = false;
  // Not by recursion, since a chain may be thousands long.
  const stack = nodes.map((node) => ({ node, isLeaving: false }));
  for (let step = stack.pop(); step; step = stack.pop()) {
    const { node, isLeaving } = step;
    if (isLeaving) {
      const after = (upstream: Node) =>
        (depths.get(upstream) ?? -1) + Number(upstream.subject.is === 'track');
      depths.set(
        node,
        node.upstreams.reduce((most, upstream) => Math.max(most, after(upstream)), 0),
      );
    } else if (entered.has(node)) hasCycle ||= !depths.has(node);
    else {
      entered.add(node);
      stack.push({ node, isLeaving: true });
      for (const upstream of node.upstreams) stack.push({ node: upstream, isLeaving: false });
    }
  }
  return { depths, hasCycle };
}
