import { MultiMap } from '../../../internal/runtime/multimap.ts';
import { awaitedBy, claimsOn, handedTo } from './claims.ts';
import { groupKind, type Identity, idOf } from './identity.ts';
import {
  type Child,
  dependencyKeys,
  identityOfTrack,
  mayOwn,
  ownerOf,
  type Track,
  trackKindOfKey,
} from './model.ts';

/** The UIDs of the tracks that own the child, claim it, await it, or were handed it. */
export function tracksConcernedWith(child: Child): string[] {
  return [
    ownerOf(child)?.uid,
    handedTo(child),
    awaitedBy(child),
    ...claimsOn(child).map(({ uid }) => uid),
  ].filter((uid) => uid !== undefined);
}

/** The known tracks and children, indexed. The controller fills it from watches, and the command line from lists. */
export class Inventory {
  readonly tracks = new Map<string, Track>();
  /** Those of the tracks that have `spec.follow`. */
  readonly followers = new Map<string, Track>();
  readonly children = new Map<string, Child>();
  readonly #tracksByUid = new Map<string, Track>();
  readonly #dependentsByKey = new MultiMap<string>();
  readonly #childrenByTrack = new MultiMap<Child>();
  readonly #childrenById = new MultiMap<Child>();
  readonly #hooksByOwner = new MultiMap<Child>();
  readonly #dataByOwner = new MultiMap<Child>();
  /** The keys of children. Each keeps its place while its child changes, so no message follows the order of writes. */
  readonly #keysByNamespace = new MultiMap<string>();
  readonly #keysByKind = new MultiMap<string>();
  /** The children that are alone with their ids. */
  readonly #alone = new Set<Child>();
  #version = Symbol();

  /** @param kinds The kinds of track that are all here. Of any other kind, a track may exist unseen. */
  constructor(readonly kinds: Track['kind'][]) {}

  /** Another after each change, and in each inventory. */
  get version(): symbol {
    return this.#version;
  }

  replaceTrack(before: Track | undefined, after: Track | undefined): void {
    this.#version = Symbol();
    if (before) {
      this.#tracksByUid.delete(before.meta.uid);
      for (const key of dependencyKeys(before)) this.#dependentsByKey.delete(key, before.key);
      if (!after?.spec.follow) this.followers.delete(before.key);
      if (!after) this.tracks.delete(before.key);
    }
    if (!after) return;
    this.tracks.set(after.key, after);
    this.#tracksByUid.set(after.meta.uid, after);
    for (const key of dependencyKeys(after)) this.#dependentsByKey.add(key, after.key);
    if (after.spec.follow) this.followers.set(after.key, after);
  }

  replaceChild(before: Child | undefined, after: Child | undefined): void {
    this.#version = Symbol();
    if (before?.id !== after?.id) {
      if (before) this.#indexPlace('delete', before);
      if (after) this.#indexPlace('add', after);
    }
    if (before) {
      if (!after) this.children.delete(before.key);
      this.#index('delete', before);
    }
    if (!after) return;
    this.children.set(after.key, after);
    this.#index('add', after);
  }

  #indexPlace(change: 'add' | 'delete', { key, identity }: Child): void {
    if (identity?.namespace !== undefined) this.#keysByNamespace[change](identity.namespace, key);
    if (identity) this.#keysByKind[change](groupKind(identity), key);
  }

  #index(change: 'add' | 'delete', child: Child): void {
    for (const uid of tracksConcernedWith(child)) this.#childrenByTrack[change](uid, child);
    const owner = ownerOf(child);
    if (owner && child.spec.hook) this.#hooksByOwner[change](owner.uid, child);
    if (owner && child.status.data) this.#dataByOwner[change](owner.uid, child);
    if (!child.id) return;
    for (const holder of this.childrenWithId(child.id)) this.#alone.delete(holder);
    this.#childrenById[change](child.id, child);
    const [first, second] = this.childrenWithId(child.id);
    if (first && !second) this.#alone.add(first);
  }

  trackWithUid(uid: string | undefined): Track | undefined {
    return uid === undefined ? undefined : this.#tracksByUid.get(uid);
  }

  /** The keys of the tracks whose `dependsOn` names this one, which need not exist. */
  dependentsOf(trackKey: string): string[] {
    return this.#dependentsByKey.get(trackKey);
  }

  /** Whether a track with this key would be here if it existed. */
  covers(trackKey: string): boolean {
    return this.kinds.includes(trackKindOfKey(trackKey));
  }

  /** Whether the track is known to be gone or going, if only to another cluster. */
  isGone({ kind, uid }: { kind: Track['kind']; uid: string }): boolean {
    const track = this.trackWithUid(uid);
    return track
      ? (track.meta.deletionTimestamp ?? track.spec.cluster) !== undefined
      : this.kinds.includes(kind);
  }

  isGoneOfAnyKind(uid: string): boolean {
    return this.isGone({ kind: 'GitTrack', uid }) && this.isGone({ kind: 'ClusterGitTrack', uid });
  }

  /** The child's track, when it is known and the reference is valid. */
  trackOf(child: Child): Track | undefined {
    const track = this.trackWithUid(ownerOf(child)?.uid);
    return track && mayOwn(track, child.meta.namespace) ? track : undefined;
  }

  /** The children that the track owns, claims, awaits or was handed. */
  childrenConcerning(track: Track): Child[] {
    return this.#childrenByTrack.get(track.meta.uid);
  }

  countConcerning(track: Track): number {
    return this.#childrenByTrack.count(track.meta.uid);
  }

  childrenOwnedBy(trackUid: string): Child[] {
    return this.#childrenByTrack.get(trackUid).filter((child) => ownerOf(child)?.uid === trackUid);
  }

  /** The children, of any track, whose resources are in the namespace. */
  childrenIn(namespace: string): Child[] {
    return this.#withKeys(this.#keysByNamespace.get(namespace));
  }

  /** The same for the resources of a kind. */
  childrenOfKind(type: Pick<Identity, 'group' | 'kind'>): Child[] {
    return this.#withKeys(this.#keysByKind.get(groupKind(type)));
  }

  #withKeys(keys: string[]): Child[] {
    return keys.map((key) => this.children.get(key)).filter((child) => child !== undefined);
  }

  hooksOwnedBy(trackUid: string): Child[] {
    return this.#hooksByOwner.get(trackUid);
  }

  /** The children whose statuses say that their resources hold data. */
  dataOwnedBy(trackUid: string): Child[] {
    return this.#dataByOwner.get(trackUid);
  }

  /** Whether this very version of the child is the only one for its id. */
  isOnlyWithItsId(child: Child): boolean {
    return this.#alone.has(child);
  }

  /** The child whose resource is this inner track. */
  childOf(track: Track): Child | undefined {
    return this.childrenWithId(idOf(identityOfTrack(track)))[0];
  }

  /** The track that declares this inner track. */
  rootOf(track: Track): Track | undefined {
    const child = this.childOf(track);
    return child && this.trackOf(child);
  }

  /** More than one only where Faros or a person named a child in another way. */
  childrenWithId(id: string): Child[] {
    return this.#childrenById.get(id);
  }
}
