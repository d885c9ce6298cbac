import { expect } from 'vitest';
import { USERS } from '../../hack/control-plane/index.ts';
import { eventually } from '../../hack/eventually.ts';
import { KUBERNETES } from '../../hack/tools/kubernetes-version.ts';
import { filesOf, manifest, merge, ref } from './manifests.ts';
import { gitTrack } from './tracks.ts';

const asFiles = (content) => (Array.isArray(content) ? filesOf(content) : content);

export const annotated = (object, annotations) => merge(object, { metadata: { annotations } });

export const withStrategy = (object, strategy) =>
  annotated(object, { 'faros.pusher.com/update-strategy': strategy });

export function autoscaler(name: string, minReplicas: number) {
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name };
  return manifest('autoscaling/v2/HorizontalPodAutoscaler', name, {
    spec: { scaleTargetRef, minReplicas, maxReplicas: 10 },
  });
}

/** The status that the Job controller gives a Job that is `Complete` or has `Failed`. */
export function endOfJob(type: string) {
  const time = new Date().toISOString().replace(/\.\d+/, '');
  const [interim, reason] =
    type === 'Failed'
      ? ['FailureTarget', 'BackoffLimitExceeded']
      : ['SuccessCriteriaMet', 'CompletionsReached'];
  // 1.30 refuses that interim condition unless the Job has a successPolicy.
  const types = type === 'Complete' && KUBERNETES.minor < 31 ? [type] : [interim, type];
  return {
    startTime: time,
    completionTime: type === 'Complete' ? time : undefined,
    conditions: types.map((type) => ({ type, status: 'True', reason, lastTransitionTime: time })),
  };
}

/**
 * A namespace, a repository and a track that is not created yet, with short ways to use them. Content is a list of
 * objects, or files by path. With `clusterWide`, the track is a ClusterGitTrack that defaults to the namespace.
 */
export async function newApp(cluster, { clusterWide = false } = {}) {
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository();
  const place = clusterWide ? { name: namespace, defaultNamespace: namespace } : { namespace };
  const track = gitTrack({ ...place, repository });
  const at = (kind, name?) => ref(kind, namespace, name);
  const app = {
    namespace,
    repository,
    track,
    ref: at,
    get: (kind, name) => cluster.client.get(at(kind, name)),
    names: async (kind) => Object.keys(await cluster.uids(at(kind))).sort(),
    child: (name) => at('GitTrackObject', name),
    kubectl: (args, input?) => cluster.kubectl(['-n', namespace, ...args], input),
    create: (object, options?) => cluster.client.create(merge(object, { metadata: { namespace } }), options),

    /** Commits, and creates the track. */
    async start(content, spec = {}) {
      await repository.commit(asFiles(content));
      await cluster.client.create(merge(track, { spec }));
    },

    /** Commits, and has the track fetch. */
    async push(content) {
      const revision = await repository.commit(asFiles(content));
      await cluster.requestSync(track);
      return revision;
    },

    sync: async (content) => cluster.waitReady(track, await app.push(content)),
    ready: () => cluster.waitReady(track),
    notReady: (expected) => cluster.waitCondition(track, 'Ready', { status: 'False', ...expected }),

    /** Waits until the resource has these fields, and returns it. */
    waitFor: (kind, name, fields) =>
      eventually(async () => {
        const live = await app.get(kind, name);
        expect(live).toMatchObject(fields);
        return live;
      }),

    events: async () =>
      (await cluster.client.list(at('Event'))).map(({ reason, message }) => `${reason}: ${message}`),

    /** Returns a function that gives the controller's requests in the namespace since this call. */
    audit() {
      const requests = cluster.audit(USERS.controller);
      return () => requests().filter((entry) => entry.namespace === namespace);
    },

    /** Waits for the status and events of the last change, after which a write is one too many. */
    async expectQuiet() {
      await cluster.waitUnfenced(track);
      const requests = cluster.audit(USERS.controller);
      const ours = () => requests().filter((entry) => entry.uri.includes(namespace));
      await eventually(
        async () => {
          const before = ours().length;
          await new Promise((resolve) => setTimeout(resolve, 2000));
          expect(
            ours()
              .slice(before)
              .map(({ verb, uri }) => `${verb} ${uri}`),
          ).toEqual([]);
        },
        { timeout: 10_000 },
      );
      // A slow loop would pass the check above in one of its pauses.
      expect(
        ours().filter(({ resource }) => !/^(events|(cluster)?gittrack(object)?s)$/.test(resource)),
      ).toEqual([]);
    },
  };
  return app;
}

/** An app that is Ready. */
export async function syncedApp(cluster, content, { clusterWide, ...spec } = {}) {
  const app = await newApp(cluster, { clusterWide });
  await app.start(content, spec);
  await app.ready();
  return app;
}
