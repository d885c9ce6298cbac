import { conditionOf } from '../../api/v1alpha1/conditions.ts';
import { fileOf, resourceName, titleOf, type Child, type Track } from '../../controllers/core/model/model.ts';
import { isEarly } from '../../controllers/core/prune/brake.ts';
import { inSyncSummary } from '../../controllers/core/status/report.ts';
import { asArguments, readinessOf, syncOf } from '../../controllers/core/views/readiness.ts';
import { displayUrl } from '../../internal/sources/git/url.ts';
import { count, shortSha } from '../../internal/text.ts';
import { ago, fields, section, table, wrap } from '../shared/layout.ts';
import { heldObjects, readinessStyle, SYNC_STYLES } from '../shared/states.ts';
import { print, styled, type Line } from '../shared/terminal.ts';

/** With these reasons, Ready's message is a digest of the sections that follow. */
const TOLD_BELOW = ['ErrorParsingFiles', 'ErrorUpdatingChildren', 'ObjectsNotInSync', 'PruneHeld'];

function messagesOf(track: Track): string[] {
  const { ready, reason, message } = readinessOf(track);
  const { objectsInSync = 0, revision = '' } = track.status;
  // The fields below say what the summary does. The notes after it are news.
  if (ready === 'True') return [message.slice(`${inSyncSummary(objectsInSync, revision)}. `.length)];
  if (!TOLD_BELOW.includes(reason)) return [message];
  return (['FilesFetched', 'ChildrenGarbageCollected', 'Healthy'] as const)
    .map((type) => conditionOf(track.status, type)?.message ?? '')
    .filter((other) => !(track.status.pendingPrune && other.includes(track.status.pendingPrune.id)));
}

function summary(track: Track): Line[] {
  const { spec, status } = track;
  const readiness = readinessOf(track);
  const commit = status.history?.find(({ revision }) => revision === status.revision);
  return fields([
    ['Track', titleOf(track)],
    ['Ready', styled(readinessStyle(readiness), `${readiness.ready} (${readiness.reason})`)],
    ...messagesOf(track).map((message): [string, string] => ['', message]),
    ['Repository', displayUrl(spec.repository)],
    ['Reference', spec.reference],
    ['Path', spec.subPath],
    ['Revision', status.revision],
    ['Subject', commit?.subject],
    ['Author', commit?.author],
    [
      'In sync',
      status.objectsDiscovered === undefined
        ? undefined
        : `${status.objectsInSync ?? 0} of ${count(status.objectsDiscovered, 'object')}`,
    ],
  ]);
}

function failing(children: Child[]): Line[] {
  return children.flatMap((child) => {
    const { state, message } = syncOf(child);
    if (state === 'InSync' || !message) return [];
    const name = styled(SYNC_STYLES[state], `  ${resourceName(child)}`);
    return [[name, styled('dim', ` (${fileOf(child) ?? 'unknown file'})`)], ...wrap('    ', message)];
  });
}

function held(track: Track): Line[] {
  const pending = track.status.pendingPrune;
  if (!pending) return [];
  return [
    ...wrap(
      '  ',
      `Deleting ${count(pending.count, 'object')} ${isEarly(pending.id) ? 'waits' : 'needs approval'}, because ${pending.reason}:`,
    ),
    ...heldObjects(pending),
    [
      isEarly(pending.id) ? '  If the old must go first, run: ' : '  Restore the files, or run: ',
      styled('cyan', `gittrack approve ${asArguments(track)}`),
    ],
  ];
}

export function detailOf(track: Track, children: Child[]): Line[] {
  const { ignoredFiles = {}, history = [] } = track.status;
  const revisions = history.map(({ revision, appliedAt, author, subject }) => [
    styled('yellow', `  ${shortSha(revision)}`),
    ago(appliedAt),
    author,
    subject,
  ]);
  return [
    ...summary(track),
    ...section('Not in sync', failing(children)),
    ...section(
      'Not applied',
      Object.values(ignoredFiles).flatMap((message) => wrap('  - ', message)),
    ),
    ...section('Held prune', held(track)),
    ...section('History', table(revisions)),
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
