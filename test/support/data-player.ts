// Plays a story of data-stories.ts. Its one rule: no data and no password is lost without an approval that named it.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import { expect } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { conditionOf } from './conditions.ts';
import { exported } from './data.ts';
import { filesOfTree, FIRST_TREE, VERSIONS } from './data-stories.ts';
import { awaitCollector } from './deletion.ts';
import { configMap, ref, toYaml } from './manifests.ts';
import { titleOf, withMetadata } from './pruning.ts';
import { gitTrack } from './tracks.ts';

const DATA_KINDS = ['PersistentVolumeClaim', 'StatefulSet', 'Secret'];
const annotation = (name: string) => `faros.pusher.com/${name}`;

/** For what may have gone, or come, a moment before. */
function unlessRaced(error) {
  if (![404, 409].includes(error.code)) throw error;
}

/** Sees every state of every object that holds data. */
export async function watchData({ client }) {
  const [approved, passwords, losses] = [new Set(), new Map(), []];
  function see(type, object) {
    const { uid, namespace, deletionTimestamp } = object.metadata;
    const lose = (what) => losses.push({ namespace, loss: `${titleOf(object)} ${what}` });
    if ((type === 'DELETED' || deletionTimestamp) && !approved.has(uid)) lose('was deleted');
    if (!passwords.has(uid)) passwords.set(uid, object.data?.password);
    if (passwords.get(uid) !== object.data?.password) lose('has another password');
  }
  await Promise.all(DATA_KINDS.map((kind) => client.watch(ref(kind), see)));
  const lostIn = (namespace) => losses.filter((one) => one.namespace === namespace).map(({ loss }) => loss);
  return { approved, lostIn };
}

class Player {
  #tree = FIRST_TREE;
  #trees = [];
  #namespace: string;
  #repository;
  #index: string;

  constructor(
    private readonly cluster,
    private readonly site,
    private readonly data,
    private readonly intervals: string[],
  ) {}

  async begin() {
    this.#namespace = await this.cluster.createNamespace();
    this.#repository = await this.cluster.createRepository();
    this.#index = this.#namespace;
    this.#publish(VERSIONS.slice(0, 2));
    await this.#setOverrides('stateless: false');
    await this.#commit(FIRST_TREE);
    await this.#converge();
  }

  async play(step) {
    const { client } = this.cluster;
    const options = { propagationPolicy: step.policy };
    if (step.commit) await this.#commit(Object.assign({}, this.#tree, ...step.commit));
    else if (step.forcePushBack) await this.#forcePushBack();
    else if ('overrides' in step) await this.#setOverrides(step.overrides);
    else if (step.versions) this.#publish(step.versions);
    else if (step.deleteTrack)
      await client.delete(this.#named('GitTrack', step.deleteTrack), options).catch(unlessRaced);
    else if (step.deleteChildren)
      for (const child of await this.#list('GitTrackObject'))
        await client.delete(child, options).catch(unlessRaced);
    else if (step.restore) await this.#restore();
    else if (step.rollBack) await this.#rollBack(step.rollBack);
    else if (step.approve) await this.#approve(await client.find(this.#named('GitTrack', step.approve)));
    await this.#createRoot();
  }

  /** Has one track look, and then the collector. The others look when their intervals or that track tell them to. */
  async letLook(name = 'root') {
    const track = await this.cluster.requestSync(this.#named('GitTrack', name)).catch(unlessRaced);
    await eventually(async () => {
      const { metadata, status = {} } = (track && (await this.cluster.client.find(track))) ?? {};
      const isOver = !metadata || metadata.uid !== track.metadata.uid || metadata.deletionTimestamp;
      return (
        Boolean(isOver) ||
        status.lastHandledReconcileAt === metadata.annotations[annotation('reconcile-requested-at')]
      );
    });
    await awaitCollector(this.cluster);
    this.check();
  }

  check() {
    expect(this.data.lostIn(this.#namespace), 'lost with no approval').toEqual([]);
  }

  /** Returns to the first tree, which every track must then reach with its data in place. */
  async finish() {
    this.#publish(VERSIONS);
    await this.#setOverrides('stateless: false');
    await this.#commit({ ...FIRST_TREE, note: 10 });
    await this.#converge();
    await awaitCollector(this.cluster);
    this.check();
  }

  async end() {
    await this.cluster.client.delete(this.#named('GitTrack', 'root')).catch(unlessRaced);
  }

  #named = (kind: string, name?: string) => ref(kind, this.#namespace, name);
  #list = (...kinds: string[]) =>
    Promise.all(kinds.map((kind) => this.cluster.client.list(this.#named(kind)))).then((lists) =>
      lists.flat(),
    );

  #createRoot() {
    const fields = { name: 'root', namespace: this.#namespace, subPath: 'root', interval: this.intervals[0] };
    return this.cluster.client
      .create(gitTrack({ ...fields, repository: this.#repository }))
      .catch(unlessRaced);
  }

  async #commit(tree) {
    const places = {
      repository: this.#repository,
      chartUrl: `${this.site.url}/${this.#index}`,
      interval: this.intervals[1],
    };
    this.#trees.push((this.#tree = tree));
    await this.#repository.commit({ ...filesOfTree(tree, places), serial: String(this.#trees.length) });
  }

  async #forcePushBack() {
    if (this.#trees.length < 2) return;
    this.#trees.pop();
    this.#tree = this.#trees.at(-1);
    await this.#repository.git('reset', '--hard', 'HEAD~1');
    await this.#repository.git('push', '--force', 'origin', 'HEAD:main');
  }

  #publish(versions: string[]) {
    const { entries, ...index } = load(readFileSync(path.join(this.site.dir, 'index.yaml'), 'utf8'));
    const ranged = entries.ranged
      .filter(({ version }) => versions.includes(version))
      .map((entry) => ({ ...entry, urls: [`${this.site.url}/${entry.urls[0]}`] }));
    this.site.put(`${this.#index}/index.yaml`, toYaml({ ...index, entries: { ranged } }));
  }

  async #setOverrides(text: string | null) {
    const overrides = configMap({ name: 'overrides', namespace: this.#namespace }, { 'values.yaml': text });
    await (text
      ? this.cluster.client.apply(overrides)
      : this.cluster.client.delete(overrides).catch(unlessRaced));
  }

  /** Into another namespace, where gittrack's owner references are all stale. The story goes on there. */
  async #restore() {
    const objects = await this.#list(...DATA_KINDS, 'ConfigMap', 'GitTrackObject', 'GitTrack');
    this.check();
    await this.end();
    const namespace = (this.#namespace = await this.cluster.createNamespace());
    for (const object of objects.filter(({ metadata }) => !metadata.deletionTimestamp)) {
      const ownerReferences = object.metadata.ownerReferences?.filter(({ kind }) =>
        kind.startsWith('GitTrack'),
      );
      await this.cluster.client
        .create(withMetadata(exported(object), { namespace, ownerReferences }))
        .catch(unlessRaced);
    }
  }

  #annotate(track, name: string, value: string | null) {
    return this.cluster.client
      .patch(track, { metadata: { annotations: { [annotation(name)]: value } } })
      .catch(unlessRaced);
  }

  async #rollBack(name: string) {
    const track = await this.cluster.client.find(this.#named('GitTrack', name));
    const earlier = track?.status?.history?.at(-1);
    if (earlier) await this.#annotate(track, 'pin', `${earlier.revision} ${earlier.recipe}`);
  }

  async #approve(track) {
    const { pendingPrune, pendingSync } = track?.status ?? {};
    if (pendingSync) await this.#annotate(track, 'approve-sync', pendingSync.id);
    if (!pendingPrune) return;
    for (const object of await this.#list(...DATA_KINDS))
      if (pendingPrune.objects.includes(titleOf(object))) this.data.approved.add(object.metadata.uid);
    await this.#annotate(track, 'approve-prune', pendingPrune.id);
  }

  /** Ends each pin and approves each hold, until all is Ready. */
  async #converge() {
    const asked = new Set();
    const revision = await this.#repository.git('rev-parse', 'HEAD');
    await eventually(async () => {
      await this.#createRoot();
      const tracks = await this.#list('GitTrack');
      for (const track of tracks) {
        if (!asked.has(track.metadata.uid)) await this.cluster.requestSync(track);
        asked.add(track.metadata.uid);
        if (track.metadata.annotations?.[annotation('pin')]) await this.#annotate(track, 'pin', null);
        await this.#approve(track);
      }
      const states = tracks.map(({ metadata, spec, status = {} }) => {
        const ready = conditionOf({ status }, 'Ready');
        const isCurrent = ready?.status === 'True' && (!spec.repository || status.revision === revision);
        return [metadata.name, isCurrent || `${status.revision}: ${ready?.message}`];
      });
      const found = Object.fromEntries(states);
      expect(found, JSON.stringify(found)).toMatchObject({ root: true, 'inner-a': true, ranged: true });
      expect((await this.#list(...DATA_KINDS)).map(({ metadata }) => metadata.name)).toEqual(
        expect.arrayContaining(['plain', 'inner-a', 'data-inner-a-0', 'inner-a-login']),
      );
    });
  }
}

export async function playDataStory({ cluster, controller, site, data }, { intervals, steps }) {
  const player = new Player(cluster, site, data, intervals);
  const played = [intervals];
  try {
    await player.begin();
    let startAfter;
    for (const [index, step] of steps.entries()) {
      played.push(step);
      if (!step.end) await player.play(step);
      else if (controller.running) {
        await controller[step.end]();
        startAfter = Math.min(index + step.downForSteps, steps.length - 1);
      }
      if (index === startAfter) await controller.start();
      if (controller.running) await player.letLook(step.seenFirstBy ?? (step.versions && 'ranged'));
    }
    played.push('back to the first tree');
    await player.finish();
  } catch (error) {
    error.message += `\nThe story so far:\n${played.map((step) => JSON.stringify(step)).join('\n')}`;
    throw error;
  } finally {
    await player.end();
  }
}
