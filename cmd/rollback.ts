import type { RecordedRevision } from '../api/v1alpha1/revisions.ts';
import {
  asArguments,
  isExactRevision,
  lastGoodIn,
  titleOf,
  type Track,
} from '../controllers/engine/index.ts';
import { shortSha } from '../internal/text.ts';
import { type ClusterFlags, connect } from './shared/access/cluster.ts';
import { ACTION_NOTES, requireAsShown, rollBack } from './shared/changes/actions.ts';
import {
  awake,
  compareRevision,
  previewRollback,
  revisionBefore,
  showRevision,
} from './shared/changes/revisions.ts';
import { paragraph, tell } from './shared/display/layout.ts';
import { confirm, print, styled } from './shared/display/terminal.ts';
import { getTrack } from './shared/reading/tracks.ts';
import type { FetchFlags } from './shared/rendering.ts';

interface RollbackFlags extends ClusterFlags, FetchFlags {
  yes?: boolean;
}

function revisionNamed(track: Track, text: string): RecordedRevision {
  const { history = [], failedRenders = [] } = track.status;
  const isNamed = ({ revision }: RecordedRevision) =>
    (text.length >= 4 && revision.startsWith(text)) || shortSha(revision) === text;
  const matches = history.filter((entry) => isNamed(entry) || entry.chart === text);
  const byPrefix = new Set(matches.filter(({ chart }) => chart !== text).map(({ revision }) => revision));
  if (byPrefix.size > 1) throw new Error(`${text} may mean several revisions: give more of it`);
  const found = lastGoodIn(matches) ?? matches[0];
  if (found) return found;
  const broken = failedRenders.find(isNamed);
  if (broken)
    throw new Error(
      `${shortSha(broken.revision)} was never applied, because it does not render: ${broken.message}`,
    );
  if (isExactRevision(text)) return { revision: text };
  throw new Error(
    `${text} is not in the history, which \`gittrack status ${asArguments(track)}\` shows. For an older commit, give all 40 characters`,
  );
}

export async function run(name: string, text: string | undefined, flags: RollbackFlags): Promise<number> {
  const cluster = connect(flags);
  const track = await getTrack(cluster, name);
  const target = text === undefined ? revisionBefore(track) : revisionNamed(track, text);
  if (!target)
    throw new Error(
      `the history of ${titleOf(track)} has no earlier healthy revision: name the one to return to`,
    );
  const entry = track.status.history?.find((other) => other === target);
  const short =
    shortSha(target.revision) +
    (entry?.chart && track.spec.repository ? ` with the chart ${entry.chart}` : '');

  print([
    ...paragraph(`Rolling ${titleOf(track)} back to ${short}${entry?.subject ? `: ${entry.subject}` : ''}`),
    '',
  ]);
  if (!target.recipe) tell('note', ACTION_NOTES.noRecipe);
  const { report, warnings } = await previewRollback(track, target, () =>
    compareRevision(cluster, awake(track), target, 'rollback', flags),
  );
  if (report) showRevision(report);
  for (const warning of warnings) tell('warning', warning);
  if (track.spec.suspend) tell('note', ACTION_NOTES.pinForSuspension);
  if (!flags.yes) {
    if (!(await confirm(`Roll back to ${short}?`))) throw new Error('nothing was changed');
    await requireAsShown(cluster, track);
  }

  await rollBack(cluster, track, target);
  print([
    `Pinned ${titleOf(track)} to ${short}.`,
    ['To follow the newest again: ', styled('cyan', `gittrack resume ${asArguments(track)}`)],
  ]);
  return 0;
}
