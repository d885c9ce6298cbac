// The model of what may be deleted: only what Git dropped, while its track's writes are accepted and nothing protects it.
import { GIT_MARKS, hasMark, isDeclared, NAMES, type Tree } from './deletion-stories.ts';

/**
 * Covers the time from one rest of the tracks to the next. The controller may act on any commit of that time, or skip
 * it, so a resource may go if one of them allows that.
 */
export class DeletionRules {
  readonly #mayGo = new Set<string>();
  /** For each resource, the folders whose tracks may have it by now. */
  readonly #holders = new Map<string, Set<string>>();
  readonly #markedInGit = new Set<string>();
  readonly #innerTracks: Set<string>;

  /**
   * @param rest The cluster at rest: `resources` and `children` by the resource's name, and the `innerTracks`' names.
   * @param markedByHand The UIDs that people have protected. It grows as the story goes on.
   */
  constructor(
    private readonly rest,
    private readonly markedByHand: Set<string>,
  ) {
    this.#innerTracks = new Set(rest.innerTracks);
    for (const [name, resource] of Object.entries(rest.resources)) {
      const child = rest.children[name];
      const file = child?.metadata.annotations['faros.pusher.com/file'];
      this.#holders.set(name, new Set(file ? [file.split('/')[0]] : []));
      if (hasMark(child ? JSON.parse(atob(child.spec.data)) : resource, GIT_MARKS))
        this.#markedInGit.add(name);
    }
  }

  /** Takes the tree of the rest itself, and then that of each commit. */
  see(tree: Tree) {
    if (tree.inner) this.#innerTracks.add(tree.inner);
    for (const [name, { metadata }] of Object.entries(this.rest.resources)) {
      const object = tree.objects[name];
      if (object) this.#holders.get(name).add(object.folder);
      if (object && !object.mark) this.#markedInGit.delete(name);
      if (this.#markedInGit.has(name) || this.markedByHand.has(metadata.uid)) continue;
      if (this.#mayPrune(tree, name) || this.#mayRecreate(tree, name)) this.#mayGo.add(name);
    }
  }

  /** The names of the resources that are gone or replaced in `resources`, though nothing allowed that. */
  lostIn(resources): string[] {
    return Object.entries(this.rest.resources)
      .filter(([name, { metadata }]) => resources[name]?.metadata.uid !== metadata.uid)
      .map(([name]) => name)
      .filter((name) => !this.#mayGo.has(name));
  }

  #mayPrune(tree: Tree, name: string) {
    if (isDeclared(tree, name)) return false;
    const holders = this.#holders.get(name);
    const pruners = [...holders].filter((folder) => folder !== tree.objects[name]?.folder);
    const dropsInnerTrack = [...this.#innerTracks].some((inner) => inner !== tree.inner);
    if (holders.has('inner') && dropsInnerTrack) pruners.push('left');
    const hasRefusal = (folder) =>
      NAMES.some(
        (other) => tree.objects[other]?.folder === folder && tree.objects[other].fault === 'refused',
      );
    return pruners.some((folder) => !hasRefusal(folder));
  }

  #mayRecreate({ objects }: Tree, name: string) {
    const object = objects[name];
    if (name !== 'frozen' || !object || object.fault || object.mark) return false;
    return object.value !== this.rest.resources[name].data.key;
  }
}
