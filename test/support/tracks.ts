import { randomUUID } from 'node:crypto';
import { eventually, type WaitOptions } from '../../hack/eventually.ts';
import { conditionOf } from './conditions.ts';
import { manifest } from './manifests.ts';

const REQUESTED_AT = 'faros.pusher.com/reconcile-requested-at';

/**
 * The manifest of a GitTrack named `app` on branch main, or with no namespace of a ClusterGitTrack.
 * `repository` is one of the Git server, or a URL. All other fields go into the spec.
 */
export function gitTrack({ name = 'app', namespace, labels, annotations, repository, ...spec }) {
  return manifest(
    namespace ? 'GitTrack' : 'ClusterGitTrack',
    { name, namespace, labels, annotations },
    { spec: { repository: repository.url ?? repository, reference: 'main', ...spec } },
  );
}

function report({ kind, metadata, status = {} }, awaited: string) {
  const { conditions = [], history, ...rest } = status;
  return [
    `${kind} ${[metadata.namespace, metadata.name].filter(Boolean).join('/')} did not reach ${awaited}.`,
    `generation ${metadata.generation}, sync request ${metadata.annotations?.[REQUESTED_AT] ?? 'none'}`,
    ...conditions.map(({ type, status, reason, message = '' }) => `${type}=${status} ${reason} ${message}`),
    JSON.stringify({ ...rest, history: history?.length }),
  ].join('\n  ');
}

/** `watchedTracks` holds each track by its UID, as a watch last showed it. */
export function trackHelpers(cluster, watchedTracks) {
  /**
   * Returns a reader for a wait. It asks the server again only once the watch shows a new version that `isAwaited`, or
   * after a second. The watch may be behind, so only the server's answer is returned.
   */
  function readerOf(track, isAwaited) {
    let last;
    return async () => {
      const watched = watchedTracks.get(last?.live.metadata.uid);
      const canWait =
        watched && performance.now() - last.time < 1000 && (watched === last.watched || !isAwaited(watched));
      if (!canWait) last = { watched, time: performance.now(), live: await cluster.client.get(track) };
      return last.live;
    };
  }

  /** Only a status about the current spec and the last `requestSync` counts. Returns the live track. */
  function waitStatus(track, awaited: string, holds, options?: WaitOptions) {
    // Made here so that its stack shows the test.
    const failure = new Error();
    const isAwaited = (version) => {
      const { metadata, status = {} } = version;
      const requested = metadata.annotations?.[REQUESTED_AT];
      const answered = !requested || version.spec?.suspend || status.lastHandledReconcileAt === requested;
      return status.observedGeneration === metadata.generation && answered && holds(version);
    };
    const read = readerOf(track, isAwaited);
    let reported;
    return eventually(async () => {
      const live = await read();
      if (isAwaited(live)) return live;
      if (live !== reported) failure.message = report((reported = live), awaited);
      throw failure;
    }, options);
  }

  const helpers = {
    createTrack: (fields) => cluster.client.create(gitTrack(fields)),

    requestSync: (track) =>
      cluster.client.patch(track, { metadata: { annotations: { [REQUESTED_AT]: randomUUID() } } }),

    waitReady(track, revision?: string, options?: WaitOptions) {
      const holds = (live) =>
        conditionOf(live, 'Ready')?.status === 'True' && (!revision || live.status.revision === revision);
      return waitStatus(track, revision ? `Ready at ${revision}` : 'Ready', holds, options);
    },

    /** For a track or a child. Each field of `expected` is a string to equal or a RegExp to match. */
    waitCondition(object, type: string, expected, options?: WaitOptions) {
      const fields = Object.entries(expected);
      const holds = (live) =>
        fields.every(([field, wanted]) => {
          const actual = conditionOf(live, type)?.[field];
          return wanted instanceof RegExp ? wanted.test(actual ?? '') : actual === wanted;
        });
      const awaited = `${type} with ${fields.map(([field, wanted]) => `${field} ${wanted}`).join(', ')}`;
      return waitStatus(object, awaited, holds, options);
    },

    async sync(track, revision?: string) {
      await helpers.requestSync(track);
      return helpers.waitReady(track, revision);
    },

    /** Waits until the attach fence is down, which is the last write of a sync. */
    waitUnfenced(track) {
      const isUnfenced = ({ metadata }) => !metadata.finalizers?.includes('faros.pusher.com/attach-fence');
      const read = readerOf(track, isUnfenced);
      return eventually(async () => isUnfenced(await read()));
    },
  };
  return helpers;
}
