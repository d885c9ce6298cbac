import { TrackAnnotation } from '../api/v1alpha1/keys.ts';
import type { RecordedRevision } from '../api/v1alpha1/revisions.ts';
import { kubectlTarget, staysBehind, titleOf, type Track } from '../controllers/core/model/model.ts';
import { isSameChange } from '../controllers/core/revisions/fingerprint.ts';
import { lastHealthyIn } from '../controllers/core/revisions/history.ts';
import { isExactRevision, pinValue } from '../controllers/core/revisions/rollback.ts';
import { asArguments } from '../controllers/core/views/readiness.ts';
import { messageOf, shortSha } from '../internal/text.ts';
import { type ClusterFlags, connect } from './shared/cluster.ts';
import { paragraph, tell } from './shared/layout.ts';
import type { FetchFlags } from './shared/rendering.ts';
import { showRevision } from './shared/revisions.ts';
import { confirm, print, styled } from './shared/terminal.ts';
import { getTrack, patchTrack } from './shared/tracks.ts';

interface RollbackFlags extends ClusterFlags, FetchFlags {
  yes?: boolean;
}

function revisionNamed(track: Track, text: string): RecordedRevision {
  const { history = [] } = track.status;
  const matches = history.filter(
    ({ revision, chart }) =>
      (text.length >= 4 && revision.startsWith(text)) || shortSha(revision) === text || chart === text,
  );
  const byPrefix = new Set(matches.filter(({ chart }) => chart !== text).map(({ revision }) => revision));
  if (byPrefix.size > 1) throw new Error(`${text} may mean several revisions: give more of it`);
  const found = lastHealthyIn(matches) ?? matches[0];
  if (found) return found;
  if (isExactRevision(text)) return { revision: text };
  throw new Error(
    `${text} is not in the history, which \`gittrack status ${asArguments(track)}\` shows. For an older commit, give all 40 characters`,
  );
}

/** The newest healthy revision that declares something else than the track has now. */
function revisionBefore(track: Track): RecordedRevision {
  const { history = [], latestChange } = track.status;
  // A revision whose hooks are still running has no entry yet.
  const current = latestChange?.state === 'Progressing' && !staysBehind(track) ? latestChange : history[0];
  const found = lastHealthyIn(
    history.filter(({ fingerprint }) => !isSameChange(fingerprint, current?.fingerprint)),
  );
  if (found) return found;
  throw new Error(
    `the history of ${titleOf(track)} has no earlier healthy revision: name the one to return to`,
  );
}

export async function run(name: string, text: string | undefined, flags: RollbackFlags): Promise<number> {
  const cluster = connect(flags);
  const track = await getTrack(cluster, name);
  const target = text === undefined ? revisionBefore(track) : revisionNamed(track, text);
  const entry = track.status.history?.find((other) => other === target);
  const short =
    shortSha(target.revision) +
    (entry?.chart && track.spec.repository ? ` with the chart ${entry.chart}` : '');

  print([
    ...paragraph(`Rolling ${titleOf(track)} back to ${short}${entry?.subject ? `: ${entry.subject}` : ''}`),
    '',
  ]);
  if (!target.recipe)
    tell('note', "nothing else is recorded of it, so it gets today's spec and remote inputs");
  const awake = { ...track, spec: { ...track.spec, suspend: undefined } };
  const errors = await showRevision(cluster, awake, target, 'rollback', flags).catch((error: unknown) => {
    const byHand = `kubectl annotate ${kubectlTarget(track)} --overwrite '${TrackAnnotation.pin}=${pinValue(target)}'`;
    throw new Error(
      `${messageOf(error)}. Nothing was changed. If the controller can fetch what you cannot, run: ${byHand}`,
    );
  });
  if (errors.length > 0) tell('warning', 'with these errors, the rollback may not be complete');
  if (track.spec.suspend) tell('note', 'the pin takes the place of the suspension');
  if (!flags.yes && !(await confirm(`Roll back to ${short}?`))) throw new Error('nothing was changed');

  await patchTrack(cluster, track, {
    metadata: { annotations: { [TrackAnnotation.pin]: pinValue(target) } },
    spec: { suspend: null },
  });
  print([
    `Pinned ${titleOf(track)} to ${short}.`,
    ['To follow the newest again: ', styled('cyan', `gittrack resume ${asArguments(track)}`)],
  ]);
  return 0;
}
