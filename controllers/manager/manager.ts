// Wires the controller together, starts it, and stops it in order.
import { randomBytes } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import type { EventReason } from '../../api/v1alpha1/conditions.ts';
import { CONTROLLER_LABELS } from '../../api/v1alpha1/installation.ts';
import { API_VERSION, FIELD_MANAGER } from '../../api/v1alpha1/keys.ts';
import { Availability } from '../../internal/kube/availability.ts';
import { Client } from '../../internal/kube/client.ts';
import { Connection } from '../../internal/kube/connection/connection.ts';
import { Discovery } from '../../internal/kube/discovery.ts';
import { Election } from '../../internal/kube/election.ts';
import { EventRecorder } from '../../internal/kube/events.ts';
import type { Log } from '../../internal/runtime/log.ts';
import { Pace } from '../../internal/runtime/pace.ts';
import { RightOfWay } from '../../internal/runtime/right-of-way.ts';
import { sleep } from '../../internal/runtime/time.ts';
import { startSources } from '../../internal/sources/client.ts';
import type { Sources } from '../../internal/sources/types.ts';
import { handlesChild, inShard } from '../engine/index.ts';
import { TrackController } from '../gittrack/controller.ts';
import { ChildController } from '../gittrackobject/controller.ts';
import { RemoteController } from '../remote/controller.ts';
import type { Context } from '../shared/context.ts';
import type { Sink } from '../shared/events/events.ts';
import { kubernetesSink } from '../shared/events/kubernetes-sink.ts';
import { logSink } from '../shared/events/log-sink.ts';
import { metricsSink } from '../shared/events/metrics-sink.ts';
import { Metrics } from '../shared/events/metrics.ts';
import { withoutRepeats } from '../shared/events/repeats.ts';
import { Declarations } from '../shared/memory/declarations.ts';
import { LiveHealths } from '../shared/memory/live-health.ts';
import { OldMirrors } from '../shared/memory/old-mirrors.ts';
import { Records } from '../shared/memory/records.ts';
import { Resumptions } from '../shared/memory/resumptions.ts';
import { Caches } from '../shared/watches/caches.ts';
import { DataOwners } from '../shared/watches/data-owners.ts';
import { ClusterHealthChecks } from '../shared/watches/health-checks.ts';
import { watchClusterHints } from './cluster-hints.ts';
import { openEndpoints } from './endpoints.ts';
import { Notifier } from './notify/notifier.ts';
import { preflight } from './preflight.ts';
import type { PreviewEndpoint, PreviewGround } from './previews.ts';
import { PushRouter } from './pushes.ts';
import type { Settings } from './settings.ts';

/** How long requests in flight get to end. It leaves a standby time to take over within five seconds. */
const DRAIN_MS = 3000;

/** After this, a stop no longer waits for anything, such as a credential plugin that hangs. */
const STOP_MS = 10_000;

export interface Program {
  version: string;
  sourceWorker: URL;
  previews: PreviewEndpoint;
  log: Log;
}

export class Manager {
  /** Ends requests in flight. */
  readonly #abort = new AbortController();
  readonly #restored = new AbortController();
  readonly #client: Client;
  readonly #availability: Availability;
  readonly #pace = new Pace();
  readonly #caches: Caches;
  readonly #healthChecks: ClusterHealthChecks;
  readonly #metrics: Metrics;
  readonly #election: Election | undefined;
  #ready = false;
  #discovery: Discovery | undefined;
  /** Set while this process does the work. */
  #tracks: TrackController | undefined;
  #remote: RemoteController | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly program: Program,
  ) {
    const { scope, election, kubeconfig } = settings;
    setMaxListeners(0, this.#abort.signal);
    const connection = new Connection({ kubeconfig });
    this.#client = new Client(connection, {
      userAgent: `gittrack/${program.version}`,
      signal: this.#abort.signal,
      onRequest: () => this.#availability.onRequest(),
      onResponse: (verb, code, tookMs) => {
        if (verb !== 'GET') this.#pace.noteWrite(code, tookMs);
        this.#metrics.apiRequests.inc({ verb, code });
        this.#availability.onResponse(code);
      },
    });
    this.#availability = new Availability({
      server: connection.server.origin,
      log: program.log,
      ping: (limitMs) => this.#client.ping(limitMs),
      onReturn: () => this.#discovery?.checkVersionSoon(),
    });
    this.#caches = new Caches(this.#client, scope, program.log, () => this.#restored.abort());
    this.#healthChecks = new ClusterHealthChecks(this.#client, program.log);
    const { inventory } = this.#caches;
    this.#metrics = new Metrics({
      isLeader: () => this.#tracks !== undefined,
      tracks: () => [...inventory.tracks.values()].filter((track) => this.#tracks && inShard(scope, track)),
      children: () =>
        [...inventory.children.values()].filter(
          (child) => this.#tracks && handlesChild(scope, child, inventory.trackOf(child)),
        ),
    });
    const lease = election && {
      name: election.name,
      namespace: election.namespace ?? connection.namespace,
      labels: CONTROLLER_LABELS,
    };
    this.#election =
      lease &&
      new Election(this.#client, lease, `${hostname()}_${randomBytes(4).toString('hex')}`, program.log);
  }

  /**
   * Resolves when the signal has aborted and the work has drained, or when the cluster has been restored from a backup.
   * All that this Manager remembers is then wrong, and a new one must take its place. It rejects with a sentence for
   * the operator.
   */
  async run(stop: AbortSignal): Promise<'stopped' | 'restored'> {
    const signal = AbortSignal.any([stop, this.#restored.signal]);
    setMaxListeners(0, signal);
    await this.#runUntil(signal);
    return stop.aborted ? 'stopped' : 'restored';
  }

  async #runUntil(signal: AbortSignal): Promise<void> {
    const { log, version } = this.program;
    const caches = this.#caches;
    const pushes = new PushRouter({
      client: this.#client,
      inventory: caches.inventory,
      namespaces: caches.namespaces,
      log,
      metrics: this.#metrics,
      fetchHere: (track) => this.#tracks?.fetchNow(track) ?? false,
      fetchInputsHere: (track, urls) => this.#tracks?.fetchInputsNow(track, urls) ?? false,
    });
    const closeEndpoints = await openEndpoints(this.settings, {
      log,
      metrics: this.#metrics,
      isReady: () => this.#ready,
      onPush: (urls) => pushes.push(urls),
      previews: this.program.previews({
        client: this.#client,
        log,
        open: (key, ended) => this.#previewGround(key, ended),
        targetOf: (key) => this.#remote?.targetOf(key),
      }),
    });
    const { connection } = this.#client;
    signal.addEventListener('abort', () => setTimeout(() => connection.close(), STOP_MS).unref());
    let sources: Sources | undefined;
    try {
      // On a standby too: a fault in these settings must stop a rollout, not show when the old leader is gone.
      sources = startSources(this.settings.git, this.program.sourceWorker, log);
      const catalog = await preflight(this.#client, caches.kinds, log, signal);
      if (!catalog) return;
      const discovery = new Discovery(this.#client.with({ signal }), catalog, this.#abort.signal);
      this.#discovery = discovery;
      await caches.fill(signal);
      const { healthChecks } = this.settings;
      if (healthChecks)
        await this.#healthChecks.follow(
          healthChecks,
          discovery,
          AbortSignal.any([signal, this.#abort.signal]),
        );
      if (signal.aborted) return;
      this.#ready = true;
      log.info('Started', {
        version,
        server: connection.server.origin,
        namespace: this.settings.scope.namespace,
        shard: this.settings.scope.shard,
      });
      await this.#election?.acquire(signal);
      await this.#lead(discovery, sources, signal);
    } finally {
      this.#availability.stop();
      caches.stop();
      closeEndpoints();
      this.#abort.abort();
      await this.#election?.resign();
      connection.close();
      await sources?.close();
    }
  }

  #previewGround(trackKey: string, signal: AbortSignal): PreviewGround | undefined {
    const [source, catalog] = [this.#tracks?.previewSource(trackKey, signal), this.#discovery?.catalog];
    const { inventory } = this.#caches;
    return (
      source && catalog && { client: this.#client, catalog, inventory, scope: this.settings.scope, source }
    );
  }

  /** Resolves when the signal aborts, and rejects when the lead is lost before that. */
  async #hold(signal: AbortSignal): Promise<void> {
    await (this.#election ? this.#election.hold(signal) : once(signal, 'abort'));
    if (signal.aborted) return;
    throw new Error(
      'Lost the leader Lease and stopped writing, so that a standby can take over: check the connection to the API server.',
    );
  }

  async #lead(discovery: Discovery, sources: Sources, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const held = this.#hold(signal);
    if (this.#election) {
      this.program.log.info('Leading');
      // A standby's catalog is as old as its start.
      await Promise.race([discovery.refresh(), held]);
    }
    this.#caches.namespaces.warnOfRefusals();
    const dataOwners = new DataOwners(this.#client, discovery, this.settings.scope);
    this.#abort.signal.addEventListener('abort', () => dataOwners.stop());
    await Promise.race([dataOwners.fill(), held]);
    const stopWork = this.#startWork({ discovery, dataOwners }, sources, signal);
    // A process that has lost the lead has no time to drain.
    await held.catch((error: unknown) => {
      void stopWork();
      throw error;
    });
    await Promise.race([stopWork(), sleep(DRAIN_MS, this.#abort.signal)]);
  }

  /** Starts the reconcilers. Returns how to stop them, which resolves when the work under way has ended. */
  #startWork(
    { discovery, dataOwners }: Pick<Context, 'discovery' | 'dataOwners'>,
    sources: Sources,
    signal: AbortSignal,
  ): () => Promise<void> {
    const { settings } = this;
    const stopping = AbortSignal.any([signal, this.#abort.signal]);
    setMaxListeners(0, stopping);
    const client = this.#client.with({
      mayWrite: () => !this.#restored.signal.aborted && (this.#election?.isLeader ?? true),
    });
    const recorder = new EventRecorder<EventReason>(client, FIELD_MANAGER, API_VERSION, this.program.log);
    const context = this.#contextFor({ client, discovery, dataOwners, stopping }, [
      kubernetesSink(recorder),
      (event) => notifier.see(event),
    ]);
    const notifier: Notifier = new Notifier(context, settings.notify, this.#abort.signal);
    const tracks = (this.#tracks = new TrackController(context, sources));
    this.#remote = new RemoteController(context);
    const controllers = [tracks, new ChildController(context), this.#remote];

    void discovery.run(() => {
      dataOwners.refresh();
      controllers.forEach((controller) => controller.onCatalogChange());
    });

    const stopHints =
      settings.scope.namespace === undefined
        ? watchClusterHints(this.#client, () => discovery.refreshSoon())
        : undefined;
    for (const controller of controllers) controller.start();
    const resync = setInterval(() => {
      dataOwners.refresh();
      controllers.forEach((controller) => controller.resync());
    }, settings.syncPeriodMs);

    return async () => {
      clearInterval(resync);
      stopHints?.();
      await Promise.all(controllers.map((controller) => controller.stop()));
      await notifier.close();
      await recorder.flush();
    };
  }

  #contextFor(
    lead: Pick<Context, 'client' | 'discovery' | 'dataOwners' | 'stopping'>,
    leaderSinks: Sink[],
  ): Context {
    const { scope, cloud, allowsCluster, fenceMs, serverDryRun } = this.settings;
    const { log } = this.program;
    const sinks = [logSink(log), metricsSink(this.#metrics), ...leaderSinks];
    const emit = withoutRepeats((event) => sinks.forEach((sink) => sink(event)));
    const shared = {
      caches: this.#caches,
      healthChecks: this.#healthChecks,
      metrics: this.#metrics,
      declarations: new Declarations(this.#caches.inventory),
      liveHealths: new LiveHealths(),
      resumptions: new Resumptions(),
      oldMirrors: new OldMirrors(this.#caches.inventory, scope),
      records: new Records(this.#caches.inventory, scope),
      rightOfWay: new RightOfWay(),
      pace: this.#pace,
    };
    return { ...shared, ...lead, emit, log, scope, cloud, allowsCluster, fenceMs, serverDryRun };
  }
}
