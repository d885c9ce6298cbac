// Plays a story of deletion-stories.ts against a cluster, and holds it to deletion-rules.ts.
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { conditionOf } from './conditions.ts';
import { ownerUids } from './deletion.ts';
import { DeletionRules } from './deletion-rules.ts';
import {
  changed,
  filesOfTree,
  GIT_MARKS,
  HAND_MARKS,
  hasMark,
  isDeclared,
  kindOf,
  mended,
  NAMES,
} from './deletion-stories.ts';
import { createPruneScene, PROTECTIONS } from './pruning.ts';

const EDITOR = { fieldManager: 'kubectl-edit' };
const REQUESTED_AT = 'faros.pusher.com/reconcile-requested-at';

const byName = (objects, nameOf = ({ metadata }) => metadata.name) =>
  Object.fromEntries(objects.map((object) => [nameOf(object), object]));

function unlessGone(error) {
  if (error.code !== 404) throw error;
}

class Player {
  #markedByHand = new Set<string>();
  /** The ConfigMaps that the Report track had in sync at the last rest, and that no commit has changed since. */
  #untouched = new Set<string>();
  #hotfixed = new Set<string>();
  #rules: DeletionRules | undefined;
  #tree;
  #revision: string;

  constructor(
    private readonly cluster,
    private readonly scene,
  ) {}

  async begin(tree) {
    await this.#commit(tree);
    for (const [name, driftPolicy] of Object.entries({ left: 'Revert', right: 'Report' }))
      await this.scene.createTrack({ name, subPath: name, prune: 'Always', driftPolicy });
    await this.#waitConverged();
    await this.checkAtRest();
  }

  async commit(changes, seer: string) {
    await this.#commit(changes.reduce(changed, this.#tree));
    await this.cluster.requestSync(this.scene.named('GitTrack', seer));
  }

  async protect(name: string, mark: string) {
    const resource = await this.#edit(name, { metadata: PROTECTIONS[mark] });
    if (resource) this.#markedByHand.add(resource.metadata.uid);
  }

  async hotfix() {
    for (const name of this.#untouched) {
      await this.#edit(name, { data: { key: 'hotfix' } });
      this.#hotfixed.add(name);
    }
  }

  async checkAtRest() {
    const rest = await this.#waitAtRest();
    const { resources, children } = rest;
    expect(this.#rules?.lostIn(resources) ?? [], 'deleted against the rules').toEqual([]);
    const reverted = [...this.#hotfixed].filter((name) => resources[name].data.key !== 'hotfix');
    expect(reverted, 'hotfixes reverted under Report').toEqual([]);

    this.#rules = new DeletionRules(rest, this.#markedByHand);
    this.#rules.see(this.#tree);
    const isReported = (name) =>
      this.#tree.objects[name]?.folder === 'right' &&
      !this.#tree.objects[name].fault &&
      children[name]?.metadata.ownerReferences?.[0].name === 'right' &&
      conditionOf(children[name], 'ObjectInSync')?.status === 'True';
    this.#untouched = new Set(['alpha', 'beta', 'gamma'].filter(isReported));
  }

  /** Mends every file, lets the frozen object be replaced, and expects the cluster to equal Git. */
  async finish() {
    await this.#commit(mended(this.#tree));
    await this.checkAtRest();
    if (isDeclared(this.#tree, 'frozen')) {
      const { metadata } = await this.scene.get('ConfigMap', 'frozen');
      this.#markedByHand.delete(metadata.uid);
      this.#rules.see(this.#tree);
      for (const mark of [...GIT_MARKS, ...HAND_MARKS])
        for (const [map, entries] of Object.entries(PROTECTIONS[mark]))
          await this.#edit('frozen', { metadata: { [map]: { [Object.keys(entries)[0]]: null } } });
    }
    await this.#waitConverged();
    await this.checkAtRest();
    await eventually(() => this.cluster.expectQuiet({ namespace: this.scene.namespace, ms: 500 }));
  }

  #edit(name: string, patch) {
    return this.cluster.client.patch(this.scene.named(kindOf(name), name), patch, EDITOR).catch(unlessGone);
  }

  async #commit(tree) {
    for (const name of NAMES) {
      if (isDeepStrictEqual(tree.objects[name], this.#tree?.objects[name])) continue;
      this.#untouched.delete(name);
      this.#hotfixed.delete(name);
    }
    this.#tree = tree;
    this.#rules?.see(tree);
    const innerTrack = (name) => this.scene.trackManifest({ name, subPath: 'inner', prune: 'Always' });
    this.#revision = await this.scene.repository.commit(filesOfTree(tree, innerTrack));
  }

  async #look() {
    const list = (kind) => this.cluster.client.list(this.scene.named(kind));
    const [tracks, children] = [await list('GitTrack'), await list('GitTrackObject')];
    const resources = [...(await list('ConfigMap')), ...(await list('Secret'))];
    return {
      tracks,
      all: [...tracks, ...children, ...resources],
      innerTracks: tracks.map(({ metadata }) => metadata.name).filter((name) => name.startsWith('inner')),
      children: byName(children, ({ spec }) => spec.name),
      resources: byName(resources),
    };
  }

  /** Every track has seen the last commit and has nothing left to do, and neither has the collector. */
  async #waitAtRest() {
    for (const track of (await this.#look()).tracks) await this.cluster.requestSync(track).catch(unlessGone);
    return eventually(async () => {
      const state = await this.#look();
      const root = state.tracks.find(({ metadata }) => metadata.name === 'left');
      const waitsForStalledRoot = (track) =>
        conditionOf(track, 'Ready')?.reason === 'WaitingForTrack' &&
        conditionOf(root, 'Stalled')?.status === 'True';
      const isBusy = (track) =>
        track.status.lastHandledReconcileAt !== track.metadata.annotations?.[REQUESTED_AT] ||
        (conditionOf(track, 'Reconciling')?.status !== 'False' && !waitsForStalledRoot(track));
      const busy = state.tracks
        .filter(isBusy)
        .map((track) => `${track.metadata.name}: ${conditionOf(track, 'Ready')?.message}`);
      expect(busy, `still at work: ${busy.join('; ')}`).toEqual([]);
      const uids = state.all.map(({ metadata }) => metadata.uid);
      const going = state.all.filter(
        (object) => object.metadata.deletionTimestamp || ownerUids(object).some((uid) => !uids.includes(uid)),
      );
      expect(going.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual([]);
      return state;
    });
  }

  #waitConverged() {
    const tree = this.#tree;
    const wanted = NAMES.filter((name) => isDeclared(tree, name)).map((name) => {
      const { folder, value } = tree.objects[name];
      const key = kindOf(name) === 'Secret' ? btoa(value) : value;
      return { name, track: folder === 'inner' ? tree.inner : folder, data: { key } };
    });
    return eventually(async () => {
      const { tracks, innerTracks, children, resources } = await this.#look();
      // An inner track that is dropped while its own prune waits goes only with an approval, even under Always.
      const holder = tracks.find(({ status }) =>
        status.pendingPrune?.reason.endsWith('holds a deletion of its own'),
      );
      if (holder) await this.scene.approve(holder, holder.status.pendingPrune);
      for (const track of tracks) {
        const { status, message } = conditionOf(track, 'Ready') ?? {};
        expect([status, track.status.revision], `${track.metadata.name}: ${message}`).toEqual([
          'True',
          this.#revision,
        ]);
      }
      expect(innerTracks).toEqual(tree.inner ? [tree.inner] : []);
      const managed = NAMES.filter((name) => children[name]).map((name) => ({
        name,
        track: children[name].metadata.ownerReferences?.[0].name,
        data: resources[name]?.data,
      }));
      expect(managed).toEqual(wanted);
      const leftOver = Object.keys(resources).filter(
        (name) => !children[name] && !hasMark(resources[name], [...GIT_MARKS, ...HAND_MARKS]),
      );
      expect(leftOver, 'neither declared nor protected').toEqual([]);
    });
  }
}

export async function playDeletionStory(cluster, controller, { first, steps }) {
  const scene = await createPruneScene(cluster);
  const player = new Player(cluster, scene);
  const played = [first];
  try {
    await player.begin(first);
    let startAfter;
    for (const [index, step] of steps.entries()) {
      played.push(step);
      if (step.commit) await player.commit(step.commit, index % 2 ? 'left' : 'right');
      else if (step.protect) await player.protect(step.protect, step.mark);
      else if (step.hotfix) await player.hotfix();
      else if (controller.running) {
        await controller[step.end]();
        startAfter = Math.min(index + step.downForSteps, steps.length - 1);
      }
      if (index === startAfter) await controller.start();
      if (controller.running && step.commit && !step.hurried) await player.checkAtRest();
    }
    played.push('every file is mended');
    await player.finish();
  } catch (error) {
    error.message += `\nThe story so far:\n${played.map((step) => JSON.stringify(step)).join('\n')}`;
    throw error;
  } finally {
    for (const name of ['left', 'right']) await cluster.client.delete(scene.named('GitTrack', name));
  }
}
