import { conditionOf } from '../api/v1alpha1/conditions.ts';
import {
  asArguments,
  groupKind,
  type Leaf,
  leafOf,
  readinessOf,
  titleOf,
  type Track,
} from '../controllers/engine/index.ts';
import { groupBy } from '../internal/group-by.ts';
import { readCatalog } from '../internal/kube/discovery.ts';
import { inParallel } from '../internal/parallel.ts';
import { shortSha } from '../internal/text.ts';
import { type ClusterFlags, connect } from './shared/access/cluster.ts';
import { placeOf } from './shared/access/targets.ts';
import { columnWidths, fitted, heading, tableRow, tell, titled, wrap } from './shared/display/layout.ts';
import { type Format, printData } from './shared/display/output.ts';
import { readinessStyle, SYNC_STYLES } from './shared/display/states.ts';
import { type Line, print, type Span, styled } from './shared/display/terminal.ts';
import { keepBothEnds, keepEnd } from './shared/display/width.ts';
import { liveSyncOf, readResources } from './shared/reading/resources.ts';
import { childrenOf, getTrack } from './shared/reading/tracks.ts';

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

function sortedGroups<T>(items: T[], keyOf: (item: T) => string): [string, T[]][] {
  return groupBy(items, keyOf)
    .map((group): [string, T[]] => [keyOf(group[0]), group])
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

interface Row {
  cells: Span[];
  /** Below the row, after the lines of the tree. */
  notes?: { indent: string; texts: string[] };
}

function rowsOfNamespace(leaves: Leaf[]): Row[] {
  return sortedGroups(leaves, groupKind).flatMap(([, ofKind], kindIndex, kinds) => {
    const [kindBranch, trunk] = kindIndex === kinds.length - 1 ? ['└─', '  '] : ['├─', '│ '];
    const sorted = ofKind.toSorted((a, b) => (a.name < b.name ? -1 : 1));
    const rows = sorted.map(({ name, sync, health, file, hook, wave }, index): Row => {
      const when = [hook && `${hook} hook`, wave && `wave ${wave}`].filter(Boolean).join(', ');
      const [branch, stem] = index === sorted.length - 1 ? ['└─', '  '] : ['├─', '│ '];
      return {
        cells: [
          `${trunk} ${branch} ${name}${when && ` (${when})`}`,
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

function draw(track: Track, target: string | undefined, leaves: Leaf[]): Line[] {
  const readiness = readinessOf(track);
  const { revision } = track.status;
  const title = titled(
    titleOf(track) + (target ? ` in ${target}` : '') + (revision ? ` at ${shortSha(revision)}:` : ':'),
    styled(readinessStyle(readiness), readiness.reason),
  );
  if (leaves.length === 0) return [...title, 'It has no resources.'];
  const rows: Row[] = [
    { cells: heading('RESOURCE', 'SYNC', 'HEALTH', 'FILE') },
    ...sortedGroups(leaves, ({ namespace }) => namespace ?? '(cluster)').flatMap(([namespace, inside]) => [
      { cells: [styled('cyan', namespace)] },
      ...rowsOfNamespace(inside),
    ]),
  ];
  const widths = fitted(columnWidths(rows.map(({ cells }) => cells).filter((cells) => cells.length > 1)));
  const lines = rows.flatMap(({ cells, notes: { indent, texts } = { indent: '', texts: [] } }) => [
    tableRow(cells, widths, cells.length > 1 ? keepEnd : keepBothEnds),
    ...texts.filter(Boolean).flatMap((text) => wrap(indent, styled('dim', text), { repeatHead: true })),
  ]);
  return [...title, '', ...lines];
}

export async function run(name: string, flags: TreeFlags): Promise<number> {
  const hub = connect(flags);
  const named = await getTrack(hub, name);
  const { cluster, track } = await placeOf(hub, named);
  const [children, catalog] = await Promise.all([childrenOf(cluster, track), readCatalog(cluster.client)]);
  const resources = await readResources(cluster.client, catalog, children);
  const leaves = await inParallel(resources, async (resource) => {
    const { sync } = await liveSyncOf(cluster.client, catalog, track, resource);
    const leaf = leafOf(track, resource, sync);
    return { ...leaf, sync: { ...leaf.sync }, health: { ...leaf.health } };
  });

  if (flags.output) printData({ resources: leaves }, flags.output);
  else print(draw(track, named.spec.cluster?.secretName, leaves));
  if (track.status.objectsIgnored)
    tell('note', `some files or objects are not applied: \`gittrack status ${asArguments(track)}\` says why`);
  const { objectsApplied = Infinity } = track.status;
  const objects = children.filter(({ spec }) => !spec.hook).length;
  if (objects > objectsApplied && conditionOf(track.status, 'Reconciling')?.status !== 'True') {
    const advice = `\`gittrack status ${asArguments(track)}\` says what becomes of them`;
    tell('note', `Git does not declare ${objects - objectsApplied} of these now: ${advice}`);
  }
  return 0;
}
