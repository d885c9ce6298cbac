import { conditionOf } from '../../api/v1alpha1/conditions.ts';
import {
  appliedCommit,
  approvalsOf,
  approvedText,
  approvePruneCommand,
  brokenBy,
  type Child,
  fileOf,
  healthBesidesReady,
  heldPruneText,
  historyRows,
  ignoredCount,
  inSyncCount,
  isEarly,
  isFailing,
  newsOf,
  type Pipeline,
  readinessOf,
  resourceName,
  sourceSummary,
  type SyncState,
  titleOf,
  type Track,
} from '../../controllers/engine/index.ts';
import { groupBy } from '../../internal/group-by.ts';
import { count, shortSha } from '../../internal/text.ts';
import { ago } from '../shared/display/age.ts';
import { fields, section, table, titled, wrap } from '../shared/display/layout.ts';
import { heldObjects, pendingChanges, readinessStyle, SYNC_STYLES } from '../shared/display/states.ts';
import { type Line, print, type Span, type Style, styled } from '../shared/display/terminal.ts';
import { type ChildSync, countUnreported } from '../shared/reading/resources.ts';
import { describePipeline } from './pipelines.ts';
import { hookLines, inputLines } from './sources.ts';

/** With these reasons, Ready's message is a digest of the sections. This one then comes first. */
const LEADING_SECTIONS = new Map([
  ['ErrorParsingFiles', 'Not applied'],
  ['ErrorUpdatingChildren', 'Not applied'],
  ['ObjectsNotInSync', 'Not in sync'],
  ['PruneHeld', 'Held prune'],
]);

/** The most pressing first. */
const STATES: SyncState[] = ['Failed', 'Pending', 'Deleting', 'Drifted', 'InSync'];

/** How many are named of the resources that share one message. */
const NAMED = 5;

const headline = (track: Track) => (LEADING_SECTIONS.has(readinessOf(track).reason) ? '' : newsOf(track));

/** What the digest says, and no other section does. */
function otherProblems(track: Track): Line[] {
  const { status } = track;
  if (!LEADING_SECTIONS.has(readinessOf(track).reason)) return [];
  return (['FilesFetched', 'Healthy', 'ChildrenGarbageCollected'] as const)
    .filter(
      (type) =>
        type !== 'Healthy' || (conditionOf(status, type)?.status === 'False' && !healthBesidesReady(track)),
    )
    .map((type) => conditionOf(status, type)?.message ?? '')
    .filter((message) => message && !(status.pendingPrune && message.includes(status.pendingPrune.id)))
    .flatMap((message) => wrap('  - ', message));
}

function clusterOf({ spec, status }: Track): Span | undefined {
  const [name, { staleSince } = {}] = [spec.cluster?.secretName, status.cluster];
  return name && staleSince
    ? styled('yellow', `${name}, last seen ${ago(staleSince)}: the rest may have changed`)
    : name;
}

function summary(track: Track, syncs: ChildSync[]): Line[] {
  const { spec, status } = track;
  const readiness = readinessOf(track);
  const health = healthBesidesReady(track);
  const commit = appliedCommit(track);
  const ignored = ignoredCount(track);
  return fields([
    ['Track', titleOf(track)],
    ['Cluster', clusterOf(track)],
    [
      'Ready',
      ignored > 0
        ? styled('yellow', `True (${readiness.reason}, with ${ignored} ignored)`)
        : styled(readinessStyle(readiness), `${readiness.ready} (${readiness.reason})`),
    ],
    ['', headline(track)],
    [
      'Health',
      health && styled(health.state === 'Failed' ? 'red' : 'yellow', `${health.state} (${health.reason})`),
    ],
    ['', failedResources(track, syncs).length > 0 ? undefined : health?.message],
    ['', approvedText(track)],
    ['Broken by', brokenBy(track)],
    ...sourceSummary(track),
    ['Revision', spec.repository && status.revision],
    ['Subject', spec.repository && commit?.subject],
    ['Author', commit?.author],
    ['Healthy at', status.lastHealthyRevision !== status.revision ? status.lastHealthyRevision : undefined],
    [
      'In sync',
      status.objectsDiscovered === undefined
        ? undefined
        : `${inSyncCount(track, countUnreported(syncs))} of ${count(status.objectsDiscovered, 'object')}`,
    ],
  ]);
}

const nameAndFile = (child: Child, style: Style) =>
  titled(styled(style, resourceName(child)), styled('dim', `(${fileOf(child) ?? 'unknown file'})`), '  ');

function notInSync(syncs: ChildSync[]): Line[] {
  const sorted = syncs
    .filter(({ sync, isUnchecked }) => sync.message && (sync.state !== 'InSync' || isUnchecked))
    .sort((a, b) => STATES.indexOf(a.sync.state) - STATES.indexOf(b.sync.state));
  return groupBy(sorted, ({ sync }) => sync.message).flatMap((group) => {
    const [{ sync }] = group;
    // Each drifted resource is named, since a resume would undo its change.
    const named = sync.state === 'Drifted' ? group : group.slice(0, NAMED);
    return [
      ...named.flatMap(({ child }) => nameAndFile(child, SYNC_STYLES[sync.state])),
      ...(group.length > named.length
        ? [`  and ${group.length - named.length} more, which \`gittrack tree\` lists`]
        : []),
      ...wrap('    ', sync.message),
    ];
  });
}

/** With `spec.wait`, the track's own conditions tell of these. */
function failedResources({ spec }: Track, syncs: ChildSync[]): Line[] {
  return syncs.flatMap(({ child, sync }) => {
    const { health } = child.status;
    return !spec.wait && !child.spec.hook && sync.state !== 'Failed' && health && isFailing(health)
      ? [...nameAndFile(child, 'red'), ...wrap('    ', health.message)]
      : [];
  });
}

function held(track: Track): Line[] {
  const pending = track.status.pendingPrune;
  if (!pending) return [];
  if (approvalsOf(track).isPruneApproved) return heldObjects(pending);
  return [
    ...wrap('  ', `${heldPruneText(pending)}:`),
    ...heldObjects(pending),
    ...titled(
      isEarly(pending.id) ? 'If the old must go first, run:' : 'Restore the files, or run:',
      styled('cyan', approvePruneCommand(track)),
      '  ',
    ),
  ];
}

function pending({ status: { pendingSync } }: Track): Line[] {
  if (!pendingSync?.summary) return [];
  const { revision, subject, summary } = pendingSync;
  return [...wrap('  ', `${shortSha(revision)} ${subject}: ${summary}`), ...pendingChanges(pendingSync)];
}

const OUTCOME_STYLES = {
  Healthy: 'green',
  Progressing: 'yellow',
  Failed: 'red',
  RolledBack: 'red',
  Superseded: 'dim',
  Applied: 'dim',
} as const;

function historyLines(track: Track): Line[] {
  const history = historyRows(track);
  const rows = table(
    history.map(({ revision, time, outcome, author, subject }) => [
      styled('yellow', `  ${revision}`),
      ago(time),
      outcome ? styled(OUTCOME_STYLES[outcome], outcome) : '-',
      author,
      subject,
    ]),
  );
  return history.flatMap(({ details }, index) => {
    return [...rows.slice(index, index + 1), ...(details ? wrap('    ', styled('dim', details)) : [])];
  });
}

export function detailOf(track: Track, syncs: ChildSync[], pipelines: Pipeline[] = []): Line[] {
  const { ignoredFiles = {} } = track.status;
  const problems: [string, Line[]][] = [
    ['Not in sync', notInSync(syncs)],
    ['Not applied', Object.values(ignoredFiles).flatMap((message) => wrap('  - ', message))],
    ['Pending change', pending(track)],
    ['Held prune', held(track)],
    ['Unhealthy', failedResources(track, syncs)],
    ['Also', otherProblems(track)],
  ];
  const leading = LEADING_SECTIONS.get(readinessOf(track).reason);
  problems.sort(([a], [b]) => Number(b === leading) - Number(a === leading));
  return [
    ...summary(track, syncs),
    ...problems.flatMap(([title, lines]) => section(title, lines)),
    ...pipelines.flatMap(describePipeline),
    ...section('Hooks', hookLines(track)),
    ...section('Inputs', inputLines(track)),
    ...section('History', historyLines(track)),
  ];
}

const CLEAR_SCREEN = '\u001b[H\u001b[2J';

/** Shows each new picture in place of the last on a terminal, and below it elsewhere. */
export function redraw(): (lines: Line[]) => void {
  let last: string | undefined;
  return (lines) => {
    const picture = JSON.stringify(lines);
    if (picture === last) return;
    if (process.stdout.isTTY) process.stdout.write(CLEAR_SCREEN);
    else if (last !== undefined) print(['']);
    last = picture;
    print(lines);
  };
}
