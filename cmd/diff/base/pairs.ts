// Sets each track of the working tree beside the same track at the base.
import { posix } from 'node:path';
import { identityOfTrack, objectOf, titleOf } from '../../../controllers/engine/index.ts';
import { formatNotice } from '../../../internal/render/notices.ts';
import { firstFew } from '../../../internal/text.ts';
import type { Change, NotCompared } from '../findings.ts';
import { type Files, NO_FILES } from '../tree/files.ts';
import { hasSameSpec, type TrackNode, withTracks } from '../tree/walk.ts';
import { folderOf, followsChange } from './locality.ts';
import type { Roots } from './roots.ts';
import type { Setup } from './setup.ts';
import { isInside } from './target.ts';

const problemsIn = ({ rendering }: Files) => firstFew(rendering.problems.map(formatNotice), 3, '; ');
const byKey = (nodes: TrackNode[]) => new Map(nodes.map((node) => [node.track.key, node]));

export class Pairs {
  /** With the renderings that those of `head` are to be compared with. */
  readonly base: TrackNode[];
  /** A track whose base cannot be rendered has a failure here too, since all its objects would pass for new. */
  readonly head: TrackNode[];
  readonly #before: Map<string, TrackNode>;
  readonly #after: Map<string, TrackNode>;

  constructor(
    installed: TrackNode[],
    rendered: TrackNode[],
    private readonly setup: Pick<Setup, 'locality' | 'trackFiles'> & { changedPaths: string[] },
  ) {
    [this.#before, this.#after] = [byKey(installed), byKey(rendered)];
    const earlier = new Map(rendered.map(({ files: { earlier } }) => [earlier?.recipe?.track.key, earlier]));
    this.base = installed.map((node) => ({
      ...node,
      files: this.#after.get(node.track.key)?.files.earlier ?? earlier.get(node.track.key) ?? node.files,
    }));
    this.head = withTracks(rendered, ({ track }) => track);
    for (const node of this.head) node.files = this.#comparable(node);
  }

  isUnchanged({ track: { key } }: TrackNode): boolean {
    const [before, after] = [this.#before.get(key), this.#after.get(key)];
    return (
      before !== undefined &&
      before.files.rendering === after?.files.rendering &&
      hasSameSpec(before.track, after.track)
    );
  }

  isAffected(node: TrackNode): boolean {
    const { track, files } = this.#after.get(node.track.key) ?? node;
    const { locality, changedPaths, trackFiles } = this.setup;
    if (!this.isUnchanged(node)) return true;
    if (files.failure === undefined || !followsChange(locality, track)) return false;
    // A render that went far enough has shown what it reads, but not what its inner tracks would.
    const mayHaveTracks =
      track.spec.generate !== undefined || [...files.readFrom].some((file) => trackFiles.has(file));
    if (files.rendering.memo && !mayHaveTracks) return false;
    const { helm, kustomize } = track.spec;
    const inputs =
      helm?.chart && !kustomize
        ? (helm.valuesFiles ?? []).map((file) => posix.join(folderOf(track), file))
        : [''];
    return changedPaths.some((path) =>
      inputs.some((input) => isInside(path, input) || isInside(input, path)),
    );
  }

  /** The tracks that go, and whose objects cannot be listed. */
  removedUnread(nodes: TrackNode[]): NotCompared[] {
    return nodes.flatMap(({ track, files }) => {
      const unnamed = files.unnamed[0] && `the names in ${files.unnamed[0].file} are encrypted`;
      const why = files.failure ?? (problemsIn(files) || unnamed) ?? '';
      const reason = `it is removed, and not all that goes with it can be listed: ${why}`;
      return why && !this.#after.has(track.key) ? { track: titleOf(track), reason, isAffected: true } : [];
    });
  }

  #comparable(node: TrackNode): Files {
    const { files } = node;
    const before = this.#before.get(node.track.key)?.files ?? NO_FILES;
    const failed = (failure: string) => ({ ...NO_FILES, failure });
    if (files.failure !== undefined) return files;
    if (before.failure !== undefined) return failed(`at the base, ${before.failure}`);
    if (!problemsIn(before)) return files;
    if (this.isUnchanged(node))
      return failed(`it has the same errors at both revisions: ${problemsIn(files)}`);
    if (before.rendering.pathMissing) return files;
    const note = `the base has errors, so an object may show as new, and a deletion may be missing: ${problemsIn(before)}`;
    return { ...files, notes: [...files.notes, note] };
  }
}

/** No plan has these, since no track declares them. */
export function changesToRoots({ base, head }: Roots, nodes: TrackNode[]): Change[] {
  const declared = nodes.flatMap(({ files }) => files.rendering.manifests);
  const keys = new Set([...base, ...head].map(({ track }) => track.key));
  return [...keys].flatMap((key): Change | [] => {
    const [old, now] = [base, head].map((roots) => roots.find(({ track }) => track.key === key));
    const { track, file, manifest } = now ?? old ?? {};
    if (!track || !manifest || old?.manifest?.json === now?.manifest?.json) return [];
    if (declared.some(({ kind, name }) => kind === track.kind && name === track.meta.name)) return [];
    const about = {
      identity: identityOfTrack(track),
      track: titleOf(track),
      file,
      beforeFrom: 'base',
    } as const;
    if (!now)
      return {
        ...about,
        action: 'unknown',
        note: 'no track here declares it. If one that is not in Git does, it is deleted with all its objects: name the folder of that one',
      };
    const sides = { before: old?.manifest && objectOf(old.manifest), after: objectOf(manifest) };
    return {
      ...about,
      ...sides,
      action: old ? 'update' : 'create',
      note: 'no track here declares it, so someone must apply it',
    };
  });
}
