// What the command line and the dashboard say of a track.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import type { HookStatus } from '../../../../api/v1alpha1/hooks.ts';
import type { FailedRender, HistoryEntry } from '../../../../api/v1alpha1/revisions.ts';
import type { SyncPhase, TrackInput } from '../../../../api/v1alpha1/track-status.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import { asSentences, shortSha } from '../../../../internal/text.ts';
import { isReady, type Track } from '../../model/model.ts';
import { presentFailedRender } from '../../model/revisions/failed-renders.ts';
import { pinValue } from '../../model/revisions/pin.ts';
import { approvalsOf } from './approvals.ts';
import { readinessOf } from './readiness.ts';

/** Ready's message. Of a Ready track, only the notes that follow the count and the revision. */
export function newsOf(track: Track): string {
  const { ready, message, details } = readinessOf(track);
  return ready === 'True' ? asSentences(details) : message;
}

/** @param unreported How many resources have drifted while the track is suspended. */
export const inSyncCount = ({ status }: Track, unreported: number) =>
  Math.max((status.objectsInSync ?? 0) - unreported, 0);

/** How many objects a track that is Ready has left out, such as those of other namespaces. */
export const ignoredCount = (track: Track) => (isReady(track) ? (track.status.objectsIgnored ?? 0) : 0);

/** When Ready last changed. */
export const readySince = ({ meta, status }: Track) =>
  conditionOf(status, 'Ready')?.lastTransitionTime ?? meta.creationTimestamp ?? undefined;

/** A field that the track does not have is undefined or empty. */
export function sourceSummary(track: Track): [label: string, value: string | undefined][] {
  const {
    spec,
    status: { tag, chart, release },
  } = track;
  const wanted = spec.helm?.chart;
  const range = wanted?.version && wanted.version !== chart?.version ? ` (${wanted.version})` : '';
  return [
    ['Repository', spec.repository && displayUrl(spec.repository)],
    ['Reference', spec.reference && spec.reference + (tag ? `, which is ${tag}` : '')],
    [
      'Signed by',
      spec.verify &&
        [
          ...(spec.verify.secretName ? [`a key in the Secret ${spec.verify.secretName}`] : []),
          ...(spec.verify.identities ?? []).map(({ issuer, subject }) => `${subject} of ${issuer}`),
        ].join(', or '),
    ],
    ['Path', spec.subPath],
    [
      'Chart',
      wanted &&
        `${[wanted.name, chart?.version].filter(Boolean).join(' ')}${range} from ${displayUrl(wanted.repository)}`,
    ],
    ['Digest', chart?.digest],
    [
      'Release',
      release &&
        `${release.name}, number ${release.number} (${release.isUpgrade ? 'an upgrade' : 'an install'})`,
    ],
  ];
}

/** The track's own chart is in the summary. */
export function otherInputs({ status: { inputs = [], chart } }: Track): Omit<TrackInput, 'reference'>[] {
  return inputs
    .filter(({ revision }) => revision !== `${chart?.version ?? ''}@${chart?.digest ?? ''}`)
    .map(({ kind, name, reference, revision }) => ({
      kind,
      name: [name, reference].filter(Boolean).join(' '),
      revision: kind === 'Secret' || kind === 'ConfigMap' ? revision : shortSha(revision),
    }));
}

/** The hooks of the latest run, but for those that wait for a failure. */
export function shownHooks({ status: { hookRun, deleteRun } }: Track): HookStatus[] {
  const { hooks = [] } = deleteRun ?? hookRun ?? {};
  return hooks.filter(({ phase, state }) => phase !== 'SyncFail' || state !== 'Pending');
}

function historyDetails({ spec }: Track, entry: HistoryEntry): string {
  const { chart, images, note, pruneApprovedBy, message } = entry;
  const prune = pruneApprovedBy && `prune approved by ${pruneApprovedBy}`;
  return [spec.repository && chart && `chart ${chart}`, images, note, prune, message]
    .filter(Boolean)
    .join('; ');
}

/** `status.phases`, in which a hold no longer waits once it has its approval. */
export function shownPhases(track: Track): SyncPhase[] {
  const { isChangeApproved, isPruneApproved } = approvalsOf(track);
  return (track.status.phases ?? []).map((phase) => {
    const { name } = phase;
    if (name === 'Approval' && isChangeApproved) return { ...phase, state: 'Done' };
    return name === 'Prune' && isPruneApproved ? { name, state: 'Not begun', detail: 'approved' } : phase;
  });
}

export interface HistoryRow extends Pick<HistoryEntry, 'subject' | 'author' | 'outcome'> {
  /** Shortened. */
  revision: string;
  time: string;
  details: string;
  /** Names it in a request for a rollback. There is no way back to what did not render. */
  pin: string | undefined;
}

/** The history, with the failed renders in their places. */
export function historyRows(track: Track): HistoryRow[] {
  const { history = [], failedRenders = [] } = track.status;
  const shared = ({ revision, subject, author }: HistoryEntry | FailedRender) => ({
    revision: shortSha(revision),
    subject,
    author,
  });
  const applied = history.map((entry, place) => {
    const { appliedAt: time, outcome } = entry;
    return {
      place,
      row: { ...shared(entry), time, outcome, details: historyDetails(track, entry), pin: pinValue(entry) },
    };
  });
  const failed = failedRenders.map((entry) => {
    const { failedAt: time, after, message } = entry;
    // Times have whole seconds.
    const below = history.findIndex(
      ({ appliedAt, revision }) => appliedAt < time || (appliedAt === time && revision === after),
    );
    const row: HistoryRow = {
      ...shared(entry),
      time,
      outcome: 'Failed',
      details: `not applied: ${message}`,
      pin: undefined,
    };
    return { place: below < 0 ? history.length : below, row };
  });
  return [...failed, ...applied].sort((a, b) => a.place - b.place).map(({ row }) => row);
}

/** The commit that has broken the render, while that lasts. */
export function brokenBy({ status }: Track): string | undefined {
  const failure = presentFailedRender(status);
  return (
    failure &&
    [shortSha(failure.revision), failure.subject, failure.author && `(${failure.author})`]
      .filter(Boolean)
      .join(' ')
  );
}
