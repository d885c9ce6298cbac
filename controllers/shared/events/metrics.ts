import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import { wallClock } from '../../../internal/runtime/clock.ts';
import { displayUrl } from '../../../internal/sources/git/url.ts';
import {
  answerOf,
  type Child,
  failingHealthOf,
  isEarly,
  isReady,
  originOfTrack,
  type Track,
} from '../../engine/index.ts';

const SECONDS = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120];
/** Faros's bounds, which dashboards may name, and four more below a minute. */
const DEPLOY_SECONDS = [1, 5, 15, 30, 60, 120, 180, 240, 300, 600, 900, 1200, 1500, 1800, 2400, 3000, 3600];
const TRACK_LABELS = ['name', 'namespace'];

const labelsOf = ({ meta }: Track) => ({ name: meta.name, namespace: meta.namespace ?? '' });

/** What this process handles now. Gauges are read from it at each scrape, so none outlives its object. */
export interface Handled {
  isLeader(): boolean;
  tracks(): Track[];
  children(): Child[];
}

type Sample = [labels: Record<string, string>, value: number | boolean];

export class Metrics {
  readonly registry = new Registry();
  readonly #queues = new Map<string, { length: number }>();
  readonly #repositories = new Map<string, string>();

  readonly reconcileErrors = this.#counter(
    'controller_runtime_reconcile_errors_total',
    'Reconciles that failed.',
    ['controller'],
  );
  readonly reconcileTime = this.#histogram(
    'controller_runtime_reconcile_time_seconds',
    'Time per reconcile.',
    ['controller'],
  );
  readonly fetchTime = this.#histogram('gittrack_fetch_duration_seconds', 'Time per poll of Git.', [
    'result',
  ]);
  readonly apiRequests = this.#counter('gittrack_api_requests_total', 'Requests to the API server.', [
    'verb',
    'code',
  ]);
  readonly pushEvents = this.#counter('gittrack_push_events_total', 'Verified push events.', ['result']);
  readonly notifications = this.#counter('gittrack_notifications_total', 'Attempts to notify a receiver.', [
    'type',
    'result',
  ]);
  readonly #reverts: Counter;
  readonly #timeToDeploy = this.#histogram(
    'faros_gittrack_time_to_deploy_seconds',
    'Time from a commit to the write of its child.',
    [...TRACK_LABELS, 'repository'],
    DEPLOY_SECONDS,
  );

  constructor(private readonly handled: Handled) {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    // prom-client gives these gauges the suffix of a counter, which promtool refuses.
    for (const what of ['handles', 'requests', 'resources'])
      this.registry.removeSingleMetric(`nodejs_active_${what}_total`);
    this.#reverts = new Counter({
      name: 'gittrack_drift_reverts_total',
      help: 'Changes by others that were undone.',
      labelNames: TRACK_LABELS,
      registers: [this.registry],
      // `increase()` cannot see the first revert of a series that begins at 1.
      collect: () => handled.tracks().forEach((track) => this.#reverts.inc(labelsOf(track), 0)),
    });
    const perTrack = (name: string, help: string, value: (track: Track) => number | boolean) =>
      this.#gauge(name, help, TRACK_LABELS, () =>
        handled.tracks().map((track) => [labelsOf(track), value(track)]),
      );

    perTrack('gittrack_ready', 'Whether the track is Ready.', isReady);
    perTrack(
      'gittrack_unhealthy',
      "Whether the track's health is failing.",
      ({ status }) => failingHealthOf(status) !== undefined,
    );
    perTrack('gittrack_suspended', 'Whether the track is suspended.', ({ spec }) => spec.suspend ?? false);
    perTrack(
      'gittrack_sync_pending',
      'Whether a change waits for approval or for a window.',
      ({ status: { pendingSync } }) => pendingSync !== undefined && pendingSync.waitsFor !== 'Validation',
    );
    perTrack(
      'gittrack_rolled_back',
      'Whether the track is rolled back or pinned.',
      ({ status }) => (status.rollback ?? status.pinnedTo) !== undefined,
    );
    perTrack('gittrack_prune_held_objects', 'Objects whose deletion waits for approval.', ({ status }) => {
      // A prune that only waits for the rest of its commit calls for a fix, and not for an approval.
      const onlyWaits =
        isEarly(status.pendingPrune?.id) &&
        conditionOf(status, 'ChildrenGarbageCollected')?.status !== 'False';
      return onlyWaits ? 0 : (status.pendingPrune?.count ?? 0);
    });
    perTrack(
      'gittrack_status_stale',
      "Whether the track's cluster cannot be reached.",
      ({ status }) => status.cluster?.staleSince !== undefined,
    );
    this.#gauge('gittrack_leader', 'Whether this process does the work.', [], () => [
      [{}, handled.isLeader()],
    ]);
    this.#gauge(
      'faros_gittrack_child_status',
      "A track's objects, by state.",
      [...TRACK_LABELS, 'status'],
      () =>
        handled.tracks().flatMap((track) => {
          const { objectsApplied: applied, objectsDiscovered: discovered } = track.status;
          const { objectsIgnored: ignored, objectsInSync: inSync } = track.status;
          return Object.entries({ applied, discovered, ignored, inSync }).map(([status, value]): Sample => [
            { ...labelsOf(track), status },
            value ?? 0,
          ]);
        }),
    );
    const objectLabels = ['kind', ...TRACK_LABELS];
    const objectOf = ({ spec, meta }: Child) => ({
      kind: spec.kind,
      name: spec.name,
      namespace: meta.namespace ?? '',
    });
    // Kinds of one name in two API groups share a series, and the last sample counts: so failures go last.
    this.#gauge('faros_gittrackobject_in_sync', 'Whether the resource is as declared.', objectLabels, () =>
      handled
        .children()
        .map((child): Sample => [objectOf(child), answerOf(child)?.status === 'True'])
        .sort(([, a], [, b]) => Number(b) - Number(a)),
    );
    this.#gauge(
      'gittrack_object_drifted',
      'Present while drift is reported and left alone.',
      objectLabels,
      () =>
        handled
          .children()
          .filter((child) => answerOf(child)?.reason === 'DriftDetected')
          .map((child) => [objectOf(child), 1]),
    );
    this.#gauge(
      'controller_runtime_reconcile_queue_length',
      'Objects that wait for a reconcile.',
      ['controller'],
      () => [...this.#queues].map(([controller, queue]) => [{ controller }, queue.length]),
    );
  }

  addQueue(controller: string, queue: { length: number }): void {
    this.#queues.set(controller, queue);
    this.reconcileErrors.inc({ controller }, 0);
  }

  /** A child with no track is counted under empty labels. */
  countRevert(track: Track | undefined): void {
    // A revert that was under way when its track went must not bring the track's series back.
    if (track && !this.handled.tracks().some(({ key }) => key === track.key)) return;
    this.#reverts.inc(track ? labelsOf(track) : { name: '', namespace: '' });
  }

  observeDeploy(track: Track, commitTime: number): void {
    const repository = displayUrl(originOfTrack(track).url);
    if (this.#repositories.get(track.key) !== repository) this.#dropDeployTimes(track);
    this.#repositories.set(track.key, repository);
    this.#timeToDeploy.observe(
      { ...labelsOf(track), repository },
      Math.max(wallClock().getTime() - commitTime, 0) / 1000,
    );
  }

  forgetTrack(track: Track): void {
    this.#reverts.remove(labelsOf(track));
    this.#dropDeployTimes(track);
  }

  #dropDeployTimes(track: Track): void {
    const repository = this.#repositories.get(track.key);
    if (repository !== undefined) this.#timeToDeploy.remove({ ...labelsOf(track), repository });
    this.#repositories.delete(track.key);
  }

  #counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  #histogram(name: string, help: string, labelNames: string[], buckets = SECONDS): Histogram {
    return new Histogram({ name, help, labelNames, buckets, registers: [this.registry] });
  }

  #gauge(name: string, help: string, labelNames: string[], samples: () => Sample[]): void {
    const collect = () => {
      gauge.reset();
      for (const [labels, value] of samples()) gauge.set(labels, Number(value));
    };
    const gauge: Gauge = new Gauge({ name, help, labelNames, collect, registers: [this.registry] });
  }
}
