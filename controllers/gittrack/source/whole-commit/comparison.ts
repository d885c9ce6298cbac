// Compares the spec and inputs that a track has with those that one commit declares for it.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { objectAt, parseJson } from '../../../../internal/json.ts';
import type { Client } from '../../../../internal/kube/client.ts';
import type { Manifest, Rendering } from '../../../../internal/render/types.ts';
import {
  type Child,
  type ClusterReference,
  contentKeyOf,
  decodeDataOrEmpty,
  defaultNamespaceOf,
  followSameReference,
  holderOf,
  idOf,
  type Inventory,
  isStored,
  mayOwn,
  MOST_LEVELS,
  Principal,
  readReferenced,
  type Referenced,
  referenceKey,
  referencesOf,
  type Scope,
  specDigest,
  staysBehind,
  type Stored,
  type Track,
  trackIn,
  tracksDeclaredIn,
  Unavailable,
  unreadableFileFor,
} from '../../../engine/index.ts';
import { contentOf, type Given, givenInput, givenSpec, isAsDeclared, isLive, manifestOf } from './given.ts';

export interface Mismatch {
  given: Given;
  /** The track that has yet to apply the object, or has applied it from another commit. */
  giver: Track;
  child: Child | undefined;
  /** What the commit makes of the object. */
  is: 'declared' | 'dropped' | 'unreadable';
  manifest?: Manifest | undefined;
}

export interface Commit {
  sha: string;
  client: Client;
  scope: Scope;
  inventory: Inventory;
  referenced: (track: Stored<Track>, reference: ClusterReference) => Promise<Referenced | undefined>;
  /** A track's folder at this commit, with these in place of the cluster's objects, by `referenceKey`. */
  render: (track: Track, declaredInputs: ReadonlyMap<string, Referenced>) => Promise<Rendering>;
  /** Whether it is known, with no render, that the track's files are as at the revision that it has applied. */
  leavesAlone: (track: Track) => Promise<boolean>;
}

/** A track's folder with the spec and inputs that the commit declares, as far as those can be had. */
interface Folder {
  rendering: Rendering;
  /** What the track itself still lacks of them. */
  lacks: Mismatch | undefined;
}

/** Whether its children are what its spec and `status.revision` come to. */
function hasWrittenAll(track: Track): boolean {
  const { meta, status } = track;
  const steps = (['FilesParsed', 'ChildrenUpToDate'] as const).map((type) => conditionOf(status, type));
  return (
    status.observedGeneration === meta.generation &&
    !staysBehind(track) &&
    steps.every((step) => step?.status === 'True')
  );
}

/** It goes by content, and so needs to know neither which of two commits is the later nor how far another track is. */
export class Comparison {
  readonly #folders = new Map<string, Folder>();
  /** Tracks may give each other inputs. */
  readonly #open = new Set<string>();

  constructor(private readonly commit: Commit) {}

  async mismatchesOf(track: Track, givens: Given[]): Promise<Mismatch[]> {
    this.#open.add(track.key);
    const mismatches: Mismatch[] = [];
    for (const given of givens) {
      const mismatch = await this.#compare(track, given);
      if (mismatch) mismatches.push(mismatch);
    }
    this.#open.delete(track.key);
    return mismatches;
  }

  async #compare(track: Track, given: Given): Promise<Mismatch | undefined> {
    const { inventory } = this.commit;
    const child = inventory.childrenWithId(idOf(given.identity)).find(({ spec }) => !spec.hook);
    const giver = child && holderOf(child, inventory);
    if (!giver) return given.inUse === undefined ? this.#search(track, given, undefined) : undefined;
    if (this.#open.has(giver.key) || !followSameReference(track, giver)) return undefined;

    const { rendering, lacks } = await this.#folderOf(giver);
    const manifest = manifestOf(given, giver, rendering);
    if (manifest && isAsDeclared(given, manifest, given.inUse)) return undefined;
    const isUnreadable =
      !manifest && (rendering.pathMissing || unreadableFileFor(rendering, child) !== undefined);
    if (!manifest && !isUnreadable) {
      const moved = await this.#search(track, given, child);
      if (moved?.manifest) return isAsDeclared(given, moved.manifest, given.inUse) ? undefined : moved;
      const isOver = giver.spec.prune === 'Never' || given.inUse === undefined;
      return isOver ? undefined : (lacks ?? { given, giver, child, is: 'dropped' });
    }
    // The rest of the difference is not Git's: a field set by hand, or drift that is left alone.
    const isWritten =
      (manifest && isAsDeclared(given, manifest, contentOf(given, decodeDataOrEmpty(child.spec.data)))) ||
      (!lacks && this.#hasWritten(giver));
    if (isWritten && (await this.#isApplied(given, giver, child))) return undefined;
    return lacks ?? { given, giver, child, manifest, is: manifest ? 'declared' : 'unreadable' };
  }

  #hasWritten(track: Track): boolean {
    return track.status.revision === this.commit.sha && hasWrittenAll(track);
  }

  async #isApplied(given: Given, giver: Track, { spec, status }: Child): Promise<boolean> {
    const { client, scope } = this.commit;
    if (status.applied?.digest !== specDigest(spec) || !isStored(giver)) return false;
    return given.inUse !== undefined && isLive(client, Principal.ofTrack(giver, scope), given);
  }

  async #folderOf(track: Track): Promise<Folder> {
    const known = this.#folders.get(track.key);
    if (known) return known;
    const mismatches = await this.mismatchesOf(track, [givenSpec(track), ...(await this.#inputsOf(track))]);
    let asDeclared = track;
    let lacks: Mismatch | undefined;
    const inputs = new Map<string, Referenced>();
    for (const mismatch of mismatches) {
      const { given, giver, manifest } = mismatch;
      const next = manifest && trackIn(manifest, defaultNamespaceOf(giver));
      if (next?.key === track.key) {
        if (contentKeyOf(next) === contentKeyOf(track)) continue;
        asDeclared = next;
      } else if (manifest && given.reference)
        inputs.set(
          referenceKey(given.reference),
          readReferenced(given.reference, objectAt(parseJson(manifest.json))),
        );
      lacks ??= mismatch;
    }
    const folder = { rendering: await this.commit.render(asDeclared, inputs), lacks };
    this.#folders.set(track.key, folder);
    return folder;
  }

  /** One that cannot be read makes the folder unreadable, which says enough. */
  async #inputsOf(track: Track): Promise<Given[]> {
    if (!isStored(track)) return [];
    const read = referencesOf(track).map((reference) =>
      this.commit.referenced(track, reference).then(
        (found) => [givenInput(reference, found?.data)],
        (error: unknown) => {
          if (error instanceof Unavailable && error.state !== 'pending') return [];
          throw error;
        },
      ),
    );
    return (await Promise.all(read)).flat();
  }

  /** Looks for a track that declares the object at this commit, and does not have it yet. It may come with the commit. */
  async #search(track: Track, given: Given, child: Child | undefined): Promise<Mismatch | undefined> {
    const { inventory, leavesAlone, render } = this.commit;
    const mayGive = (other: Track) =>
      other.key !== track.key &&
      !other.spec.cluster &&
      mayOwn(other, given.identity.namespace) &&
      followSameReference(track, other);

    /** @param giver The track itself, or the one that has yet to make it. */
    const look = async (other: Track, giver: Track, level: number): Promise<Mismatch | undefined> => {
      const rendering = await render(other, new Map());
      const manifest = manifestOf(given, other, rendering);
      if (manifest) return { given, giver, child, manifest, is: 'declared' };
      for (const inner of level < MOST_LEVELS ? tracksDeclaredIn(rendering, other).filter(mayGive) : []) {
        const live = inventory.tracks.get(inner.key);
        const isNew = !live || contentKeyOf(live) !== contentKeyOf(inner);
        const found = isNew && (await look(inner, giver, level + 1));
        if (found) return found;
      }
      return undefined;
    };
    for (const other of [...inventory.tracks.values()].filter(mayGive)) {
      if (other.meta.deletionTimestamp || other.invalid) continue;
      // A track that it has just declared may not be in the cluster yet.
      const isAtRest = hasWrittenAll(other) && conditionOf(other.status, 'Ready')?.status === 'True';
      const found = !(isAtRest && (await leavesAlone(other))) && (await look(other, other, 0));
      if (found) return found;
    }
    return undefined;
  }
}
