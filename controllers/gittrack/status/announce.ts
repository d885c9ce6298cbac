// What a track says in the log and in events. Each thing is said when it becomes true, and not again.
import { conditionOf, type EventReason } from '../../../api/v1alpha1/conditions.ts';
import { displayUrl } from '../../../internal/sources/git/url.ts';
import type { Level } from '../../../internal/runtime/log.ts';
import { secondsSince } from '../../../internal/runtime/time.ts';
import { count, firstFew, shortSha } from '../../../internal/text.ts';
import type { Context } from '../../shared/context.ts';
import { isReady, trackName, type Track } from '../../core/model/model.ts';
import { ignoredNote } from '../../core/status/report.ts';
import { aboutObject } from '../../core/plan/declare.ts';
import type { Plan } from '../../core/plan/children.ts';
import type { Tally } from '../execute/execute.ts';
import type { TrackState } from '../state.ts';
import type { Report, Step } from '../../core/status/conditions.ts';

interface News {
  level: Level;
  message: string;
  event?: EventReason | undefined;
}

function newsOf(step: Step | undefined, level: Level, event?: EventReason, prefix = ''): News | undefined {
  return step && step.state !== 'done' ? { level, message: prefix + step.message, event } : undefined;
}

/** The standing troubles by subject. Those of a single child are told where they happen. */
function troubles({ steps }: Report, { last }: TrackState): Record<string, News | undefined> {
  const { gate, fetch, parse, prune, health } = steps;
  const reasonOf = (step: Step | undefined) => (step?.state === 'done' ? undefined : step?.reason);
  const declared = parse ? last?.declared : undefined;
  const unknown = declared?.unknownKinds ?? [];
  const ignored = declared && ignoredNote(declared);
  const fetchIsFirm = fetch?.state === 'failed';
  return {
    gate: newsOf(gate, gate?.state === 'failed' ? 'error' : 'info'),
    fetch:
      reasonOf(fetch) === 'ErrorFetchingFiles'
        ? newsOf(
            fetch,
            fetchIsFirm ? 'error' : 'warn',
            fetchIsFirm ? undefined : 'CheckoutFailed',
            fetchIsFirm ? 'Still failing: ' : 'Will retry: ',
          )
        : undefined,
    parse: newsOf(parse, 'error', 'UnmarshalFailed'),
    unknown: unknown[0] && {
      level: 'error',
      message: `Cannot apply ${count(unknown.length, 'object')}: ${firstFew(
        unknown.map(({ message }) => message),
        5,
        '; ',
      )}`,
      event: 'CreateFailed',
    },
    ignored: ignored ? { level: 'warn', message: ignored, event: 'ObjectsIgnored' } : undefined,
    held: reasonOf(prune) === 'PruneHeld' ? newsOf(prune, 'error', 'PruneHeld') : undefined,
    blocked: reasonOf(prune) === 'PruneBlocked' ? newsOf(prune, 'warn') : undefined,
    health: health?.state === 'failed' ? newsOf(health, 'error') : undefined,
  };
}

/** Says the news, unless it is what was last said on the subject. */
function tell({ log, events }: Context, state: TrackState, subject: string, news: News | undefined): void {
  if (news?.message === state.said.get(subject)) return;
  if (!news) return void state.said.delete(subject);
  state.said.set(subject, news.message);
  log[news.level](news.message, { track: trackName(state.track), revision: state.last?.snapshot.commit.sha });
  // After a restart, the status shows that the cluster has been told already.
  const told = conditionOf(state.track.status, 'Ready')?.message?.includes(
    news.message.replace(/^[^:]*: /, '').slice(0, 200),
  );
  if (news.event && !told) events.record(state.track, 'Warning', news.event, news.message);
}

export function announceTroubles(context: Context, state: TrackState, report: Report): void {
  for (const [subject, news] of Object.entries(troubles(report, state))) tell(context, state, subject, news);
}

/** One event for each change that wrote anything. */
export function announceChange({ events }: Context, track: Track, revision: string, tally: Tally): void {
  const { create, update, adopt, prune, release } = tally;
  const counts = {
    created: create,
    updated: update,
    adopted: adopt,
    pruned: prune,
    released: release,
    'handed over': tally['hand over'],
  };
  const parts = Object.entries(counts).flatMap(([verb, amount]) => (amount ? `${amount} ${verb}` : []));
  if (parts.length === 0) return;
  const reason = create && parts.length === 1 ? 'CreateSuccessful' : 'UpdateSuccessful';
  events.record(track, 'Normal', reason, `Revision ${shortSha(revision)}: ${parts.join(', ')}`);
}

/** Tells of the good turns between two statuses of a track. */
export function announceProgress({ log, events }: Context, state: TrackState, before: Track): void {
  const { track, changeBegan } = state;
  const fetched = ({ status }: Track) => conditionOf(status, 'FilesFetched')?.status === 'True';
  const fields = { track: trackName(track), revision: track.status.revision };
  if (fetched(track) && !fetched(before)) {
    const message = `Fetched ${track.spec.reference} from ${displayUrl(track.spec.repository)}`;
    log.info(message, { ...fields, action: 'fetch', revision: state.last?.snapshot.commit.sha });
    events.record(track, 'Normal', 'CheckoutSuccessful', message);
  }
  if (!isReady(track)) return;
  state.changeBegan = undefined;
  const duration = changeBegan === undefined ? undefined : secondsSince(changeBegan);
  // A commit to another folder is no news for this track.
  log[isReady(before) ? 'debug' : 'info'](
    `Ready: ${count(track.status.objectsInSync ?? 0, 'object')} in sync`,
    {
      ...fields,
      action: 'sync',
      duration,
    },
  );
}

/** A warning, not an error: a conflict is also what a move looks like until the other track has seen it. */
export function announceObstacles(context: Context, state: TrackState, { obstacles }: Plan): void {
  const lasting = obstacles.filter(({ cause }) => cause !== 'leaving');
  const messages = lasting.map(({ desired, message }) => aboutObject(desired, message).message);
  const message = `Cannot manage ${count(messages.length, 'object')}: ${firstFew(messages, 3, '; ')}`;
  tell(context, state, 'obstacles', lasting[0] && { level: 'warn', message, event: 'ControllerMismatch' });
}
