import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { API_VERSION, TrackAnnotation } from '../../api/v1alpha1/keys.ts';
import { isReady, readTrack, type Track } from '../../controllers/engine/index.ts';
import { type JsonObject, stringAt } from '../../internal/json.ts';
import { untilEstablished } from '../control-plane/crds.ts';
import { type AuditEntry, type ControlPlane, startControlPlane, USERS } from '../control-plane/index.ts';
import { type Files, type GitServer, type Repository, startGitServer } from '../git-server.ts';
import { type ControllerProcess, startController } from '../processes/controller-process.ts';
import { terminate } from '../processes/processes.ts';
import { type DistantServer, startDistantServer } from './distance.ts';
import { timed } from './figures.ts';
import { change, WORKLOAD_RESOURCES } from './workload.ts';

const PATIENCE_MS = 600_000;
/** For up to this long after a CRD is established, the API server holds each create of its kind for 2 s. */
const NEW_CRD_MS = 5000;

const trackRef = (namespace: string, name?: string) => ({
  apiVersion: API_VERSION,
  kind: 'GitTrack',
  metadata: { namespace, name },
});
export const configMapRef = (namespace: string, name?: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name },
});
const valueOf = (configMap: JsonObject | undefined) =>
  stringAt(configMap, 'data', 'value')?.replace(/\.+$/, '');

/** The objects of one kind and namespace, kept by a watch, so that waiting for them costs the server nothing. */
class Mirror {
  readonly objects = new Map<string, JsonObject>();
  readonly #waiters = new Set<() => void>();

  see(object: JsonObject): void {
    this.objects.set(stringAt(object, 'metadata', 'name') ?? '', object);
    for (const waiter of this.#waiters) waiter();
  }

  until(name: string, holds: (object: JsonObject) => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`Gave up waiting for ${name}`)), PATIENCE_MS);
      const check = () => {
        const object = this.objects.get(name);
        if (!object || !holds(object)) return;
        this.#waiters.delete(check);
        clearTimeout(timer);
        resolve();
      };
      this.#waiters.add(check);
      check();
    });
  }
}

/** A fresh control plane and Git server, and the built controller with its default settings. */
export class Rig {
  #controller: ControllerProcess | undefined;
  readonly #mirrors = new Map<string, Promise<Mirror>>();
  #repositories = 0;
  #distant: DistantServer | undefined;
  /** For the controller, and for whatever it is compared with. */
  kubeconfig: string;

  private constructor(
    readonly plane: ControlPlane,
    readonly git: GitServer,
  ) {
    this.kubeconfig = plane.controllerKubeconfig;
  }

  static async use(work: (rig: Rig) => Promise<void>): Promise<void> {
    const rig = new Rig(await startControlPlane({ progress: console.error }), await startGitServer());
    try {
      await rig.plane.kubectl(['apply', '-f', 'config/policies/policies.yaml']);
      await sleep(NEW_CRD_MS);
      await work(rig);
    } finally {
      await rig.stopController();
      rig.#distant?.stop();
      await Promise.all([rig.plane.stop(), rig.git.stop()]);
    }
  }

  get controller(): { pid: number; healthUrl: string } {
    const pid = this.#controller?.child.pid;
    if (!this.#controller || pid === undefined) throw new Error('The controller is not running.');
    return { pid, healthUrl: this.#controller.healthUrl };
  }

  /** Puts the API server at a distance from what is started after this. The benchmark's own requests stay near. */
  async moveServerAway(): Promise<void> {
    this.#distant = await startDistantServer(this.plane.server);
    this.kubeconfig = this.plane.writeKubeconfig({ server: this.#distant.server });
  }

  async installCrds(files: string[]): Promise<void> {
    const flags = files.flatMap((file) => ['-f', file]);
    await this.plane.kubectl(['apply', '--server-side', ...flags]);
    await untilEstablished(this.plane, flags);
    await sleep(NEW_CRD_MS);
  }

  async startController(tools?: string, flags: string[] = []): Promise<void> {
    const onLine = (line: string) => {
      if (!/"level":"(info|warn)"|cannot fetch/.test(line)) console.error(line);
    };
    const plane = { ...this.plane, controllerKubeconfig: this.kubeconfig };
    this.#controller = await startController(plane, flags, onLine, tools);
  }

  async stopController(): Promise<void> {
    if (this.#controller) await terminate(this.#controller.child, 'SIGTERM');
    this.#controller = undefined;
  }

  /** The controller's requests from now on. */
  requests(): () => AuditEntry[] {
    return this.plane.audit(USERS.controller);
  }

  /** The milliseconds from the start of `sync` until its last resource reached the API server, and until it ended. */
  async untilLive(size: number, sync: () => Promise<unknown>): Promise<{ liveMs: number; doneMs: number }> {
    const [requests, began] = [this.requests(), Date.now()];
    const doneMs = await timed(sync);
    const created = requests().filter(
      ({ resource = '', code, dryRun }) => code === 201 && !dryRun && WORKLOAD_RESOURCES.includes(resource),
    );
    if (created.length !== size) throw new Error(`${created.length} of ${size} resources were created`);
    return { liveMs: Math.max(...created.map(({ time }) => time)) - began, doneMs };
  }

  async repository(files: Files): Promise<Repository> {
    const repository = await this.git.createRepository(`repository-${++this.#repositories}`);
    await repository.commit(files);
    return repository;
  }

  async namespace(name: string): Promise<string> {
    await this.plane.client.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    return name;
  }

  mirror(ref: JsonObject): Promise<Mirror> {
    const start = async () => {
      const mirror = new Mirror();
      await this.plane.client.watch(ref, (_type, object) => mirror.see(object));
      return mirror;
    };
    const mirror = this.#mirrors.get(JSON.stringify(ref)) ?? start();
    this.#mirrors.set(JSON.stringify(ref), mirror);
    return mirror;
  }

  /** The track is named after the folder that it syncs, unless `spec` names another. */
  async createTrack(
    namespace: string,
    { url }: Repository,
    folder = 'app',
    spec: JsonObject = {},
  ): Promise<void> {
    await this.plane.client.create({
      ...trackRef(namespace, folder),
      spec: { repository: url, reference: 'main', subPath: folder, ...spec },
    });
  }

  async requestSync(namespace: string, name: string, token: string = randomUUID()): Promise<void> {
    const annotations = { [TrackAnnotation.reconcileRequestedAt]: token };
    await this.plane.client.patch(trackRef(namespace, name), { metadata: { annotations } });
  }

  async untilTrack(namespace: string, name: string, holds: (track: Track) => boolean): Promise<void> {
    await (await this.mirror(trackRef(namespace))).until(name, (object) => holds(readTrack(object)));
  }

  /** The milliseconds from creating a track until it is Ready. */
  async firstSync(namespace: string, repository: Repository, folder = 'app'): Promise<number> {
    await this.mirror(trackRef(namespace));
    return timed(async () => {
      await this.createTrack(namespace, repository, folder);
      await this.untilTrack(namespace, folder, isReady);
    });
  }

  /** Pushes one changed file, and measures from the request for a sync until the change is live. */
  async changeOneFile(
    namespace: string,
    repository: Repository,
    folder = 'app',
    edit = change,
  ): Promise<{ ms: number; revision: string }> {
    const pushed = await this.pushAndTime(namespace, repository, folder, edit, () =>
      this.requestSync(namespace, folder),
    );
    await this.untilTrack(
      namespace,
      folder,
      (track) => isReady(track) && track.status.revision === pushed.revision,
    );
    return pushed;
  }

  /** The same for any controller, which `trigger` asks to fetch. */
  async pushAndTime(
    namespace: string,
    repository: Repository,
    folder: string,
    edit: typeof change,
    trigger: () => Promise<unknown>,
  ): Promise<{ ms: number; revision: string }> {
    const value = randomUUID();
    const configMaps = await this.mirror(configMapRef(namespace));
    const revision = await repository.commit(edit(value, folder));
    const ms = await timed(async () => {
      await trigger();
      await configMaps.until(`${folder}-0`, (configMap) => valueOf(configMap) === value);
    });
    return { ms, revision };
  }

  async changeTimes(
    times: number,
    namespace: string,
    repository: Repository,
    folder = 'app',
  ): Promise<number[]> {
    const samples: number[] = [];
    while (samples.length < times) samples.push((await this.changeOneFile(namespace, repository, folder)).ms);
    return samples;
  }

  /** The milliseconds from sending an edit until the watch shows it undone. */
  async drift(namespace: string, name: string): Promise<number> {
    const configMaps = await this.mirror(configMapRef(namespace));
    const ms = await timed(async () => {
      const edit = { data: { value: 'drifted' } };
      const edited = await this.plane.client.patch(configMapRef(namespace, name), edit, {
        fieldManager: 'kubectl-patch',
      });
      const version = (object: JsonObject) => Number(stringAt(object, 'metadata', 'resourceVersion'));
      await configMaps.until(
        name,
        (object) => version(object) > version(edited) && valueOf(object) !== 'drifted',
      );
    });
    // Lets the status and the event of this revert finish, so that they are not counted against the next.
    await sleep(30);
    return ms;
  }
}

/** Runs `work` on every item, 16 at a time. */
export async function inParallel<T>(items: T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const limit = pLimit(16);
  await Promise.all(items.map((item) => limit(work, item)));
}

export const upTo = (length: number) => Array.from({ length }, (_, index) => index);
