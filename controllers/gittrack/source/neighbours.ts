import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { listAll } from '../../../internal/kube/objects.ts';
import { findings } from '../../../internal/render/notices.ts';
import type { Rendering } from '../../../internal/render/types.ts';
import { instant, instantIn, msSince, msUntil } from '../../../internal/runtime/clock.ts';
import { jitter } from '../../../internal/runtime/time.ts';
import {
  childrenAtStake,
  contentKeyOf,
  findNeighbours,
  fromApiServer,
  type Neighbourhood,
  NO_NEIGHBOURS,
  renderOptionsOf,
  type Track,
  trackKinds,
} from '../../engine/index.ts';
import { baseOfChanges, readChangedFiles } from './changed-files.ts';
import { Inputs } from './fetch/inputs.ts';
import { renderOtherTrack } from './render/other-track.ts';
import { isExpired, type RenderedRevision, RERENDER_MS, type SourceContext } from './render/renderings.ts';
import type { FirstRenders } from './restart/first-renders.ts';

const LIST_LIFETIME_MS = 20_000;
/** How long a commit's writes may go ahead of reading folders that nothing has rendered since a restart. */
const HEAD_START_MS = 3000;
const PENDING: Rendering = { ...findings(), pathMissing: false, remotes: [] };

/** Reads what the fate of one track's dropped children depends on. It keeps that only while there are any. */
export class NeighbourReader {
  /** Other tracks' folders, by track and spec. */
  #folders = new Map<string, { subject: string; madeAt: number; rendering: Rendering }>();
  /** The tracks of the kind that this controller does not watch. They are undefined where it may not list them. */
  #unwatched: { sha: string; at: number; tracks: Track[] | undefined } | undefined;
  /** `base` is the last commit that declared the dropped children, if that is known. */
  #changes: { base: string | undefined; sha?: string; files?: Neighbourhood['changedFiles'] } | undefined;
  #headStart: { endsAt: number; isOn: boolean } | undefined;

  /** Whether some other track's folder waits for an input, which wakes this track when it comes, or for `retryMs`. */
  isWaiting = false;

  constructor(
    private readonly context: SourceContext & { firstRenders: FirstRenders },
    private readonly inputs: Inputs,
    private readonly renderingOf: (trackKey: string) => Rendering | undefined,
  ) {}

  async read(track: Track, revision: RenderedRevision, askedAt: number): Promise<Neighbourhood> {
    this.isWaiting = false;
    const { snapshot, declared } = revision;
    const input = { track, declared, inventory: this.context.caches.inventory };
    const earlier = this.#folders;
    if (childrenAtStake(input).length === 0) {
      this.stop();
      return NO_NEIGHBOURS;
    }
    this.isWaiting = this.#givesHeadStart(track, snapshot.commit.sha);
    if (this.isWaiting) return NO_NEIGHBOURS;
    const unwatched = await this.#listUnwatched(snapshot.commit.sha);
    const folders: typeof earlier = new Map();
    const hasNews = this.inputs.hasNews;
    const renderAs = async (other: Track) => {
      const limit = this.context.caches.namespaces.limitOf(other.meta.namespace);
      const name = JSON.stringify([other.key, contentKeyOf(other), limit]);
      const subject = `${snapshot.commit.sha}/${revision.madeAt}/${other.meta.uid}`;
      let folder = earlier.get(name);
      if (folder?.subject !== subject || hasNews || isExpired(folder.rendering, folder.madeAt, askedAt)) {
        const previous = folder?.rendering ?? this.renderingOf(other.key);
        const request = { track, other, snapshot, previous, askedAt };
        const rendering = (await renderOtherTrack(this.context, this.inputs, request)) ?? PENDING;
        folder = { subject: rendering === PENDING ? '' : subject, madeAt: instant(), rendering };
      }
      folders.set(name, folder);
      return folder.rendering;
    };
    const find = () => findNeighbours({ ...input, unwatched, renderAs });
    const neighbourhood = await (hasNews ? this.inputs.round(find) : find());
    this.#folders = folders;
    this.isWaiting = neighbourhood.neighbours.some(({ rendering }) => rendering === PENDING);
    if (this.isWaiting) return NO_NEIGHBOURS;
    if (unwatched || track.spec.prune === 'Never') return neighbourhood;
    return { ...neighbourhood, changedFiles: await this.#readChanges(track, revision) };
  }

  stop(): void {
    this.inputs.stop();
    this.#folders.clear();
    this.#unwatched = this.#changes = this.#headStart = undefined;
  }

  /** When to look again at what no watch tells of. */
  retryMs(awaitsTracks: boolean): number | undefined {
    if (this.#headStart?.isOn) return msUntil(this.#headStart.endsAt);
    if (awaitsTracks && this.#unwatched) return LIST_LIFETIME_MS;
    const hasProblems = [...this.#folders.values()].some(({ rendering }) => rendering.problems.length > 0);
    return hasProblems ? jitter(RERENDER_MS) : undefined;
  }

  /** Meanwhile the dropped children are undecided, and stay. */
  #givesHeadStart({ status }: Track, sha: string): boolean {
    const { endsAt = instantIn(HEAD_START_MS) } = this.#headStart ?? {};
    const isOn = this.context.firstRenders.hasLine && status.revision !== sha && instant() < endsAt;
    this.#headStart = { endsAt, isOn };
    return isOn;
  }

  async #listUnwatched(sha: string): Promise<Track[] | undefined> {
    const { client, scope } = this.context;
    const kind = (['GitTrack', 'ClusterGitTrack'] as const).find((kind) => !trackKinds(scope).includes(kind));
    if (!kind) return [];
    // With --namespace, nothing is listed across the cluster.
    if (scope.namespace !== undefined) return undefined;
    const known = this.#unwatched;
    if (known?.sha === sha && msSince(known.at) < LIST_LIFETIME_MS) return known.tracks;
    const objects = await listAll(client, KINDS[kind], {}).catch((error: unknown) => {
      if (hasCode(error, 404)) return [];
      if (hasCode(error, 403)) return undefined;
      throw error;
    });
    this.#unwatched = { sha, at: instant(), tracks: objects?.map(fromApiServer.readTrack) };
    return this.#unwatched.tracks;
  }

  async #readChanges(track: Track, { snapshot, catalog }: RenderedRevision) {
    const { sha } = snapshot.commit;
    const { base, ...known } = this.#changes ?? { base: baseOfChanges(track, sha) };
    const files =
      (known.sha === sha ? known.files : undefined) ??
      (await readChangedFiles(this.context.sources, snapshot, base, renderOptionsOf(track, catalog)));
    this.#changes = { base, sha, files };
    return files;
  }
}
