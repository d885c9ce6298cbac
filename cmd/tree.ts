import { conditionOf } from '../api/v1alpha1/conditions.ts';
import { Label } from '../api/v1alpha1/keys.ts';
import { groupKind, servedKindOf, type Identity } from '../controllers/core/model/identity.ts';
import { fileOf, resourceName, titleOf, type Child, type Track } from '../controllers/core/model/model.ts';
import { isJob } from '../controllers/core/resource/resource.ts';
import { asArguments, readinessOf, syncOf } from '../controllers/core/views/readiness.ts';
import { healthOf } from '../internal/health/health.ts';
import type { JsonObject } from '../internal/json.ts';
import type { Client } from '../internal/kube/client.ts';
import { readCatalog, type Catalog } from '../internal/kube/discovery.ts';
import { ApiError } from '../internal/kube/errors.ts';
import { readMeta } from '../internal/kube/meta.ts';
import { find, listAll } from '../internal/kube/objects.ts';
import { shortSha } from '../internal/text.ts';
import { connect, inParallel, type ClusterFlags } from './shared/cluster.ts';
import { columnWidths, heading, tableRow, tell, wrap } from './shared/layout.ts';
import { printData, type Format } from './shared/output.ts';
import { readinessStyle, SYNC_STYLES } from './shared/states.ts';
import { print, styled, type Line, type Span } from './shared/terminal.ts';
import { childrenOf, getTrack, ifForbidden } from './shared/tracks.ts';

interface TreeFlags extends ClusterFlags {
  output?: Format;
}

const HEALTH_STYLES = {
  Healthy: 'green',
  Progressing: 'yellow',
  Failed: 'red',
  Missing: 'red',
  Unknown: 'dim',
} as const;

interface Leaf extends Identity {
  file: string | undefined;
  sync: ReturnType<typeof syncOf>;
  health: { state: keyof typeof HEALTH_STYLES; message: string };
}

function groupBy<T>(items: T[], keyOf: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Reads each kind in each namespace with one list, and then only the resources that lack our label one by one. */
function healthReader(client: Client, catalog: Catalog) {
  const lists = new Map<string, Promise<Map<string, JsonObject>>>();
  return async (child: Child, identity: Identity): Promise<Leaf['health']> => {
    const type = servedKindOf(catalog, identity);
    if (!type) return { state: 'Unknown', message: 'the cluster does not serve this kind' };
    const { namespace, name } = identity;
    const key = `${namespace ?? ''}/${groupKind(identity)}`;
    const listed =
      lists.get(key) ??
      listAll(client, type, { namespace, labelSelector: Label.managedBy })
        .catch(ifForbidden([]))
        .then((objects) => new Map(objects.map((object) => [readMeta(object).name, object])));
    lists.set(key, listed);
    try {
      const live = (await listed).get(name) ?? (await find(client, type, identity));
      // A Job that ended may have been removed since, and its child keeps the result.
      const ended = isJob(identity) ? child.status.health : undefined;
      const { state, message } = live
        ? healthOf(live)
        : (ended ?? ({ state: 'Missing', message: '' } as const));
      return { state, message };
    } catch (error) {
      if (!(error instanceof ApiError) || error.code === 0) throw error;
      return { state: 'Unknown', message: error.code === 403 ? 'you may not read it' : error.message };
    }
  };
}

/** A path's end says most. */
const keepEnd = (text: string, length: number) =>
  text.length <= length ? text : `…${text.slice(1 - length)}`;

interface Row {
  cells: Span[];
  /** Below the row, after the lines of the tree. */
  notes?: { indent: string; texts: string[] };
}

function rowsOfNamespace(leaves: Leaf[]): Row[] {
  return groupBy(leaves, groupKind).flatMap(([, ofKind], kindIndex, kinds) => {
    const [kindBranch, trunk] = kindIndex === kinds.length - 1 ? ['└─', '  '] : ['├─', '│ '];
    const sorted = ofKind.toSorted((a, b) => (a.name < b.name ? -1 : 1));
    const rows = sorted.map(({ name, sync, health, file }, index): Row => {
      const [branch, stem] = index === sorted.length - 1 ? ['└─', '  '] : ['├─', '│ '];
      return {
        cells: [
          `${trunk} ${branch} ${name}`,
          styled(SYNC_STYLES[sync.state], sync.state),
          styled(HEALTH_STYLES[health.state], health.state),
          file ?? '-',
        ],
        notes: {
          indent: `${trunk} ${stem}   `,
          texts: [sync.message, health.state === 'Healthy' ? '' : health.message],
        },
      };
    });
    return [{ cells: [`${kindBranch} ${ofKind[0]?.kind ?? ''}`] }, ...rows];
  });
}

function draw(track: Track, leaves: Leaf[]): Line[] {
  const readiness = readinessOf(track);
  const { revision } = track.status;
  const title = [
    titleOf(track),
    revision ? ` at ${shortSha(revision)}: ` : ': ',
    styled(readinessStyle(readiness), readiness.reason),
  ];
  if (leaves.length === 0) return [title, 'It has no resources.'];
  const rows: Row[] = [
    { cells: heading('RESOURCE', 'SYNC', 'HEALTH', 'FILE') },
    ...groupBy(leaves, ({ namespace }) => namespace ?? '(cluster)').flatMap(([namespace, inside]) => [
      { cells: [styled('cyan', namespace)] },
      ...rowsOfNamespace(inside),
    ]),
  ];
  const widths = columnWidths(rows.map(({ cells }) => cells).filter((cells) => cells.length > 1));
  const lines = rows.flatMap(({ cells, notes: { indent, texts } = { indent: '', texts: [] } }) => [
    tableRow(cells, widths, keepEnd),
    ...texts.filter(Boolean).flatMap((text) => wrap(indent, styled('dim', text), { repeatHead: true })),
  ]);
  return [title, '', ...lines];
}

export async function run(name: string, flags: TreeFlags): Promise<number> {
  const cluster = connect(flags);
  const track = await getTrack(cluster, name);
  const [children, catalog] = await Promise.all([childrenOf(cluster, track), readCatalog(cluster.client)]);
  const readHealth = healthReader(cluster.client, catalog);
  const held = new Set(track.status.pendingPrune?.objects);
  const leaves = await inParallel(children, async (child) => {
    const { kind, name } = child.spec;
    const identity = child.identity ?? { group: '', kind, namespace: child.meta.namespace, name };
    return {
      ...identity,
      file: fileOf(child),
      sync: held.has(resourceName(child)) ? { state: 'Held' as const, message: '' } : syncOf(child),
      health: await readHealth(child, identity),
    };
  });

  if (flags.output) printData({ resources: leaves }, flags.output);
  else print(draw(track, leaves));
  if (track.status.objectsIgnored)
    tell('note', `some files or objects are not applied: \`gittrack status ${asArguments(track)}\` says why`);
  const { objectsApplied = Infinity } = track.status;
  if (children.length > objectsApplied && conditionOf(track.status, 'Reconciling')?.status !== 'True') {
    const advice = `\`gittrack status ${asArguments(track)}\` says what becomes of them`;
    tell('note', `Git does not declare ${children.length - objectsApplied} of these now: ${advice}`);
  }
  return 0;
}
