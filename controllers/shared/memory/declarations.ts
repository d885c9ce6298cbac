import {
  type Child,
  type Declaration,
  Inventory,
  ownerOf,
  sameSpec,
  type Track,
} from '../../engine/index.ts';

interface Published {
  objects: ReadonlyMap<string, Declaration>;
  hooks: (Declaration & { id: string })[];
  /** What the track declared before, for the children that still say so. */
  earlier: ReadonlyMap<string, Declaration>;
}

/**
 * What each track declares, in memory alone. It carries the two things that cannot pass through the cluster:
 * the values of Secrets, and the proof that a child's spec comes from its track and not from someone's hand.
 */
export class Declarations {
  readonly listeners: ((track: Track) => void)[] = [];
  readonly askListeners: ((track: Track) => void)[] = [];
  readonly #byTrack = new Map<string, Published>();

  constructor(private readonly inventory: Inventory) {}

  /** @param hooks As the present run makes them. */
  publish(
    track: Track,
    objects: ReadonlyMap<string, Declaration>,
    hooks: (Declaration & { id: string })[],
  ): void {
    const before = this.#byTrack.get(track.meta.uid);
    const isAsBefore = ({ spec }: Declaration, index: number) =>
      sameSpec(spec, before?.hooks[index]?.spec ?? spec);
    if (before?.objects === objects && before.hooks.length === hooks.length && hooks.every(isAsBefore))
      return;
    // A hook or a wave can hold up a child's next spec for long, and until then its drift is reverted to the last.
    const earlier = new Map<string, Declaration>();
    const keepIfInUse = (declaration: Declaration, id: string) => {
      if (
        objects.get(id) !== declaration &&
        this.inventory.childrenWithId(id).some(({ spec }) => sameSpec(spec, declaration.spec))
      )
        earlier.set(id, declaration);
    };
    before?.earlier.forEach(keepIfInUse);
    // Most are the same, and in the same place, which spares a large track a look-up for each.
    const inOrder = objects.values();
    before?.objects.forEach((declaration, id) => {
      if (inOrder.next().value !== declaration) keepIfInUse(declaration, id);
    });
    this.#byTrack.set(track.meta.uid, { objects, hooks, earlier });
    for (const listener of this.listeners) listener(track);
  }

  /** After a restart, for the children that a hook, a wave or a dependency keeps at an earlier revision. */
  addEarlier(track: Track, objects: ReadonlyMap<string, Declaration>): void {
    const before = this.#byTrack.get(track.meta.uid) ?? {
      objects: new Map(),
      hooks: [],
      earlier: new Map<string, Declaration>(),
    };
    const missing = [...objects].filter(([id, { spec }]) =>
      this.inventory.childrenWithId(id).some((child) => sameSpec(child.spec, spec) && !this.behind(child)),
    );
    if (missing.length === 0) return;
    this.#byTrack.set(track.meta.uid, { ...before, earlier: new Map([...before.earlier, ...missing]) });
    for (const listener of this.listeners) listener(track);
  }

  /** For a child that cannot go on without its declaration. After a restart, its track may not have rendered yet. */
  ask(track: Track): void {
    for (const listener of this.askListeners) listener(track);
  }

  forget(trackUid: string): void {
    this.#byTrack.delete(trackUid);
  }

  /** The declaration of the child's track, when it matches the child's spec exactly. */
  behind(child: Child): Declaration | undefined {
    const { objects, earlier, hooks = [] } = this.#byTrack.get(ownerOf(child)?.uid ?? '') ?? {};
    const id = child.id ?? '';
    const ofHooks = hooks.filter((hook) => hook.id === id);
    // A hook may add to an ordinary object of its name.
    const candidates = child.spec.hook ? ofHooks : [objects?.get(id), earlier?.get(id), ...ofHooks];
    return candidates.find((declaration) => declaration && sameSpec(declaration.spec, child.spec));
  }
}
