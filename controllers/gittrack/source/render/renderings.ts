import { jsonEqual } from '../../../../internal/json.ts';
import type { Catalog } from '../../../../internal/kube/discovery.ts';
import type { Rendering } from '../../../../internal/render/types.ts';
import { instant, msSince } from '../../../../internal/runtime/clock.ts';
import { jitter } from '../../../../internal/runtime/time.ts';
import type { Snapshot, Sources } from '../../../../internal/sources/types.ts';
import {
  CloudLogins,
  clusterFieldsOf,
  declare,
  type Declared,
  fingerprintOf,
  idOfPromotable,
  Principal,
  type Recipe,
  recipeOf,
  renderTrack,
  type SharedRenders,
  sourceFields,
  type SourceFields,
  type Supplier,
  type Track,
  Unavailable,
} from '../../../engine/index.ts';
import { clusterIn, type Context } from '../../../shared/context.ts';
import { Inputs } from '../fetch/inputs.ts';
import { type AppliedRevision, renderApplied } from './applied-revision.ts';
import { ImageChooser } from './image-choices.ts';
import { declareWithValues } from './values-revisions.ts';

/** A problem may be a tool's timeout, so a rendering with problems is made again when it is this old. */
export const RERENDER_MS = 30_000;

/** @param askedAt When the track last asked for a fetch, which also asks for another try. */
export const retryFrom = (askedAt: number, restMs = RERENDER_MS) => Math.max(instant() - restMs, askedAt);

export function isExpired(
  { problems }: Rendering,
  madeAt: number,
  askedAt: number,
  restMs?: number,
): boolean {
  return problems.length > 0 && madeAt < retryFrom(askedAt, restMs);
}

/** A render that runs out of time again and again must leave most of the time to others. */
const restAfter = (tookMs: number) => Math.min(Math.max(5 * tookMs, RERENDER_MS), 10 * RERENDER_MS);

export interface RenderedRevision {
  snapshot: Snapshot;
  /** Those of the remote inputs. */
  inputs: Snapshot[];
  declared: Declared;
  source: SourceFields;
  recipe: Recipe;
  fingerprint: string;
  generation: number;
  /** What was rendered for one promotion never stands in for another. */
  promotionId: string | undefined;
  /** The track's. An annotation gives them, so they can change within one generation. */
  hiddenValues: string[];
  catalog: Catalog;
  madeAt: number;
}

/** With `unavailable`, the revision is an earlier one, if there is any. */
export interface RenderResult {
  revision: RenderedRevision | undefined;
  unavailable?: Unavailable | undefined;
}

type Attempt = Omit<RenderedRevision, 'inputs' | 'declared' | 'source' | 'recipe' | 'fingerprint'> & {
  unavailable?: Unavailable;
};

const promotionIdOf = ({ promotion }: Track) => promotion && idOfPromotable(promotion);

const isFor = (made: Attempt | undefined, track: Track) =>
  made?.generation === track.meta.generation && made.promotionId === promotionIdOf(track);

export type SourceContext = Pick<
  Context,
  'client' | 'cloud' | 'caches' | 'declarations' | 'discovery' | 'scope'
> & {
  sources: Sources;
  sharedRenders: SharedRenders;
};

/** For a render on the principal's behalf. */
export function environmentFor(
  context: SourceContext,
  principal: Principal,
  supplier: Supplier,
  { isOwn, askedAt }: { isOwn: boolean; askedAt: number },
) {
  return {
    sources: context.sources,
    supplier,
    cluster: { ...clusterIn(context), principal },
    cloud: CloudLogins.of(principal, context),
    limit: context.caches.namespaces.limitOf(principal.namespace),
    shared: { renders: context.sharedRenders, isOwn, problemsSince: retryFrom(askedAt) },
  };
}

/** What one track's commits declare. It keeps the last, so that the next costs only what changed. */
export class Renderings {
  readonly images = new ImageChooser();
  #last: RenderedRevision | undefined;
  #attempt: Attempt | undefined;
  #restMs = RERENDER_MS;

  constructor(
    private readonly context: SourceContext,
    readonly inputs: Inputs,
  ) {}

  get last(): RenderedRevision | undefined {
    return this.#last;
  }

  /** What a track goes on with while its fetches fail. */
  lastSnapshotOf(track: Track): Snapshot | undefined {
    return isFor(this.#last, track) ? this.#last?.snapshot : undefined;
  }

  /** When to look again at files that had problems, or at what no poll or watch tells of. */
  retryMs(): number | undefined {
    const isToRepeat =
      this.#attempt?.unavailable?.isUnwatched || this.#last?.declared.rendering.problems.length;
    const delays = [isToRepeat ? jitter(this.#restMs) : [], this.images.retryMs() ?? []].flat();
    return delays.length > 0 ? Math.min(...delays) : undefined;
  }

  /** It rejects when a clone cannot be read. */
  async render(
    principal: Principal,
    track: Track,
    snapshot: Snapshot,
    askedAt: number,
  ): Promise<RenderResult> {
    const { generation } = track.meta;
    if (!this.#isCurrent(track, snapshot, askedAt) || !this.images.isCurrent(track)) {
      this.#attempt = undefined;
      const attempt = {
        snapshot,
        generation,
        promotionId: promotionIdOf(track),
        hiddenValues: track.hiddenValues ?? [],
        catalog: this.context.discovery.catalog,
      };
      const began = instant();
      try {
        this.#attempt = this.#last = await this.inputs.round(() =>
          this.#renderAnew(principal, track, attempt, askedAt),
        );
      } catch (error) {
        if (!(error instanceof Unavailable)) throw error;
        this.#attempt = { ...attempt, madeAt: instant(), unavailable: error };
      }
      this.#restMs = restAfter(msSince(began));
    }
    const { unavailable } = this.#attempt ?? {};
    const last = isFor(this.#last, track) ? this.#last : undefined;
    return { revision: last && (unavailable ? last : { ...last, snapshot }), unavailable };
  }

  stop(): void {
    this.inputs.stop();
    this.#attempt = undefined;
  }

  /** As at a restart, nothing that was rendered stays in force. */
  forget(): void {
    this.#last = undefined;
  }

  #isCurrent(track: Track, { commit }: Snapshot, askedAt: number): boolean {
    const attempt = this.#attempt;
    if (!isFor(attempt, track) || attempt?.catalog !== this.context.discovery.catalog) return false;
    if (!jsonEqual(attempt.hiddenValues, track.hiddenValues ?? [])) return false;
    if (attempt.snapshot.commit.sha !== commit.sha || attempt.snapshot.commit.tag !== commit.tag)
      return false;
    if (attempt.unavailable?.isUnwatched && attempt.madeAt < retryFrom(askedAt)) return false;
    const rendering = attempt.unavailable ? undefined : this.#last?.declared.rendering;
    return (
      !this.inputs.hasNews && !(rendering && isExpired(rendering, attempt.madeAt, askedAt, this.#restMs))
    );
  }

  async #renderAnew(
    principal: Principal,
    track: Track,
    attempt: Omit<Attempt, 'madeAt'>,
    askedAt: number,
  ): Promise<RenderedRevision> {
    const { discovery, scope } = this.context;
    const { snapshot, generation, catalog } = attempt;
    const last = this.#last;
    const previous = last?.generation === generation ? last.declared : undefined;
    const environment = environmentFor(this.context, principal, this.inputs.for(principal), {
      isOwn: true,
      askedAt,
    });
    const { rendering, ...provenance } = await renderTrack(
      { ...environment, images: await this.images.choose(environment.supplier, track, askedAt) },
      track,
      snapshot,
      last && { rendering: last.declared.rendering, release: last.source.release },
    );
    this.images.noteUse(track, rendering);
    const source = {
      ...sourceFields(track, snapshot.commit, provenance),
      ...clusterFieldsOf(track, rendering, provenance, environment.cluster),
      // A path may come from a field of the spec that is hidden.
      paths: attempt.hiddenValues.length > 0 ? ['.'] : rendering.paths,
    };

    const fingerprintFor = (declared: Declared) =>
      fingerprintOf(track, declared, source, { scope, catalog }, last?.declared);
    const isRecorded = (declared: Declared) =>
      (track.status.history ?? []).map(({ fingerprint }) => fingerprint).includes(fingerprintFor(declared));
    let applied: Promise<AppliedRevision | undefined> | undefined;
    const point = {
      principal,
      track,
      revision: snapshot.commit.sha,
      inputs: source.inputs,
      previous: last?.declared,
      isRecorded,
      renderApplied: () => (applied ??= renderApplied(environment, scope, track)),
    };
    const declared =
      last?.catalog === catalog && previous?.rendering === rendering
        ? previous
        : await declareWithValues(this.context, point, (valuesRevisionOf) =>
            declare({
              track,
              rendering,
              catalog,
              scope,
              previous,
              inventory: this.context.caches.inventory,
              valuesRevisionOf,
            }),
          );
    if (declared.unknownKinds.length > (previous?.unknownKinds.length ?? 0)) discovery.refreshSoon();
    const fingerprint =
      declared === last?.declared && jsonEqual(source.inputs, last.source.inputs)
        ? last.fingerprint
        : fingerprintFor(declared);
    const recipe = recipeOf(track, snapshot.commit, provenance);
    const inputs = this.inputs.snapshots;
    return { ...attempt, madeAt: instant(), inputs, declared, source, recipe, fingerprint };
  }
}
