// The files to compare with the cluster: each track's commit, or a working tree.
import {
  accountOf,
  asPromoted,
  clusterFieldsOf,
  clusterQueryOf,
  contentKeyOf,
  defaultNamespaceOf,
  describePromotable,
  followSameReference,
  foreseeImages,
  mayRefuseCommitOf,
  Principal,
  RangeWentBack,
  referencesOf,
  type RenderEnvironment,
  renderNeighbour,
  renderTrack,
  sourceFields,
  specProblem,
  type Track,
  Unavailable,
} from '../../../controllers/engine/index.ts';
import { SECRETS } from '../../../internal/kube/built-in.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import { remembered } from '../../../internal/remember.ts';
import type { Rendering } from '../../../internal/render/types.ts';
import { WORKING_TREE } from '../../../internal/sources/directory.ts';
import type { Snapshot } from '../../../internal/sources/types.ts';
import { messageOf } from '../../../internal/text.ts';
import { snapshotOf } from '../../shared/rendering.ts';
import { renderOffline } from '../offline/render.ts';
import { renderAfter } from '../offline/upgrade.ts';
import { Declarations } from '../tree/declarations.ts';
import { type Files, NO_FILES } from '../tree/files.ts';
import { type Access, type Trust, whyNotAsAccount } from './access.ts';
import { appliedSnapshot, asLastApplied } from './applied.ts';
import { keyServiceLimit, snapshotsFor } from './credentials.ts';
import { declaredOrLive, withBlankSecrets, withOwnVault } from './references.ts';
import type { Rights } from './rights.ts';

/** Few people may use the keys of production, so that is a limit of the comparison and no fault in the files. */
function lacksCloudKey({ spec }: Track, { problems }: Rendering): string | undefined {
  return problems.some((problem) => problem.lacksCloudKey)
    ? `your own ${spec.cloudIdentity?.provider ?? 'cloud'} login does not open its encrypted files`
    : undefined;
}

/** It lets no unmerged change choose where a credential goes. */
function guardedEnvironment(
  base: RenderEnvironment,
  track: Track,
  access: Trust,
  path: string | undefined,
  declarations = new Declarations(),
  notes = new Set<string>(),
): RenderEnvironment {
  const mayBeUnmerged = path !== undefined && !access.isOwnTrack && !track.recorded;
  const snapshot = snapshotsFor(track, base.supplier, access, notes, mayBeUnmerged);
  const referenced = declaredOrLive(declarations, base.supplier);
  return {
    sources: base.sources,
    supplier: { snapshot, referenced: mayBeUnmerged ? withOwnVault(referenced) : referenced },
    cloud: base.cloud,
    limit: keyServiceLimit(track, access),
  };
}

/** With more objects than this, listing a track's children takes long enough to render meanwhile. */
const MANY_OBJECTS = 500;

/**
 * Renders a large track before the cluster has been read, so that the real render finds its files unchanged. A chart
 * needs the cluster, and any failure is for the real render to tell of.
 * @param live As the cluster has it.
 */
export async function renderAhead(
  base: RenderEnvironment,
  live: Track,
  rights: Rights,
  path: string | undefined,
): Promise<Rendering | undefined> {
  if ((live.status.objectsDiscovered ?? 0) <= MANY_OBJECTS || live.status.chart) return undefined;
  const track = asPromoted(live);
  const trust = { rights, liveTracks: new Map([[live.key, live]]), isOwnTrack: false };
  const environment = guardedEnvironment(base, track, trust, path);
  const rendering = await snapshotOf(environment, track, path)
    .then((snapshot) => renderNeighbour(environment, track, snapshot))
    .catch(() => undefined);
  return rendering?.charts || rendering?.problems.length ? undefined : rendering;
}

export class ClusterFiles {
  readonly #rendered = new Map<string, Promise<Files>>();
  /** Why each track that is compared with its applied commit cannot be rendered in full. */
  readonly limits = new Map<string, string>();

  constructor(
    private readonly base: RenderEnvironment,
    private readonly access: Access,
    private readonly root: Track,
    private readonly path: string | undefined,
    /** What `renderAhead` has made of the root. */
    private readonly ahead?: Rendering,
  ) {}

  /** It rejects where the root cannot be rendered. For any other track that is the result's `failure`. */
  of(track: Track, declarations = new Declarations()): Promise<Files> {
    const name = `${track.key} ${contentKeyOf(track)} ${declarations.versionFor(track)}`;
    return remembered(this.#rendered, name, () =>
      this.#render(asPromoted(track), declarations).catch((error: unknown) => {
        if (track.key === this.root.key) throw error;
        return { ...NO_FILES, failure: messageOf(error) };
      }),
    );
  }

  /** The folder of a track outside the tree, of which only names count. */
  async ofNeighbour(track: Track, snapshot: Snapshot): Promise<Rendering> {
    const environment = this.#environmentOf(track);
    // Here no input is ever pending.
    const rendering = (await renderNeighbour(environment, track, snapshot)) ?? NO_FILES.rendering;
    if (
      rendering.problems.length === 0 ||
      !(lacksCloudKey(track, rendering) ?? (await this.#whyLimited(track)))
    )
      return rendering;
    const files = await renderOffline({ environment, track, snapshot, catalog: this.access.catalog });
    return files.failure === undefined && files.unnamed.length === 0 ? files.rendering : rendering;
  }

  /** What the track last applied, with its Secrets' values. It rejects where that cannot be had. */
  async lastApplied({ key }: Track): Promise<Rendering | undefined> {
    const track = asLastApplied(this.access.liveTracks.get(key));
    if (!track) return undefined;
    const environment = this.#environmentOf(track);
    const snapshot = await appliedSnapshot(track, environment.supplier, this.path);
    return (await renderTrack(environment, track, snapshot)).rendering;
  }

  #environmentOf(
    track: Track,
    declarations = new Declarations(),
    notes = new Set<string>(),
  ): RenderEnvironment {
    const { base, access, path } = this;
    return {
      ...guardedEnvironment(base, track, access, path, declarations, notes),
      cluster: { ...access, principal: Principal.person(accountOf(access.scopeOf(track), track)) },
    };
  }

  async #render(track: Track, declarations: Declarations): Promise<Files> {
    const notes = new Set<string>();
    const coming = this.path === undefined && !track.recorded && track.status.follow?.waiting;
    if (coming && track.promotion)
      notes.add(
        `this compares with what is promoted, ${describePromotable(track.promotion)}. ${coming.message}`,
      );
    const environment = this.#environmentOf(track, declarations, notes);
    const snapshot = await this.#snapshotOf(track, environment, notes);
    const images = await foreseeImages(environment.supplier, track);
    for (const { chosen, message } of images.statuses ?? []) if (chosen && message) notes.add(message);
    const previous = track.key === this.root.key && this.ahead ? { rendering: this.ahead } : undefined;
    const result = await renderTrack({ ...environment, images }, track, snapshot, previous).catch(
      (error: unknown) => {
        if (error instanceof Unavailable && !(error instanceof RangeWentBack)) return error;
        throw error;
      },
    );
    const hasFailed =
      result instanceof Unavailable || (result.rendering.charts && result.rendering.problems.length > 0);
    // Tracks for a stand-in cluster could not be compared with those that exist.
    const limit =
      !clusterQueryOf(track) &&
      ((!(result instanceof Unavailable) && lacksCloudKey(track, result.rendering)) ||
        (hasFailed && (await this.#whyLimited(track))));
    if (limit) {
      this.limits.set(track.key, limit);
      const files = await this.#renderWithoutSecrets(track, snapshot, environment, notes);
      return { ...files, notes: [...files.notes, ...notes] };
    }
    if (result instanceof Unavailable) throw result;
    const { rendering, ...provenance } = result;
    const revision = snapshot.commit.sha === WORKING_TREE ? undefined : snapshot.commit.sha;
    const source = {
      ...sourceFields(track, snapshot.commit, provenance),
      ...clusterFieldsOf(track, rendering, provenance, this.access),
    };
    return { ...NO_FILES, revision, snapshot, rendering, source, notes: [...notes] };
  }

  #snapshotOf(track: Track, environment: RenderEnvironment, notes: Set<string>): Promise<Snapshot> {
    const { root, path } = this;
    if (track.key === root.key || !followSameReference(track, root))
      return snapshotOf(environment, track, track.key === root.key ? path : undefined);
    const problem = specProblem(track);
    if (problem) throw new Error(problem);
    const isOwn = path === undefined && mayRefuseCommitOf(track, root);
    return isOwn
      ? snapshotOf(environment, track, path)
      : snapshotOf(this.#environmentOf(root, undefined, notes), root, path);
  }

  /** What the user lacks for a render as the controller does it. */
  async #whyLimited(track: Track): Promise<string | undefined> {
    const { rights } = this.access;
    for (const reference of referencesOf(track).filter(({ kind }) => kind === 'Secret'))
      if (!(await rights.mayGet(SECRETS, reference)))
        return `you may not read the Secret ${keyOf(reference)}`;
    const mayRead = await rights.may('get', SECRETS, defaultNamespaceOf(track));
    return (await whyNotAsAccount(this.access, track)) ?? (mayRead ? undefined : 'you may not read Secrets');
  }

  /** Stand-ins would differ from all that is in the cluster, so the applied commit is rendered in the same way. */
  async #renderWithoutSecrets(
    track: Track,
    snapshot: Snapshot,
    environment: RenderEnvironment,
    notes: Set<string>,
  ): Promise<Files> {
    const { catalog, liveTracks, rights } = this.access;
    const recipeOf = (one: Track, at: Snapshot, { sources, supplier }: RenderEnvironment) => ({
      environment: { sources, supplier: withBlankSecrets(supplier, one, rights, notes) },
      track: one,
      snapshot: at,
      catalog,
    });
    const applied = asLastApplied(liveTracks.get(track.key));
    let earlier = NO_FILES;
    if (applied) {
      const theirs = this.#environmentOf(applied);
      earlier = await renderOffline(
        recipeOf(applied, await appliedSnapshot(applied, theirs.supplier, this.path), theirs),
      );
    }
    if (applied?.status.pendingPrune)
      notes.add('it also holds a deletion from an earlier commit, which gittrack status shows');
    const files = await renderAfter(earlier, recipeOf(track, snapshot, environment));
    const failure = files.failure ?? earlier.failure;
    if (failure !== undefined) throw new Error(failure);
    return files;
  }
}
