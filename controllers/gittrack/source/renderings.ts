import type { Catalog } from '../../../internal/kube/discovery.ts';
import type { Rendering } from '../../../internal/render/types.ts';
import { jitter } from '../../../internal/runtime/time.ts';
import type { Snapshot, Sources } from '../../../internal/sources/types.ts';
import type { Track } from '../../core/model/model.ts';
import { renderOptionsOf } from '../../core/model/render-options.ts';
import { declare, type Declared } from '../../core/plan/declare.ts';
import { hasApplied } from '../../core/status/conditions.ts';
import type { Context } from '../../shared/context.ts';

/** A problem may be a tool's timeout, so a rendering with problems is made again when it is this old. */
export const RERENDER_MS = 30_000;

/** @param askedAt When the track last asked for a fetch, which also asks for another try. */
export function isExpired({ problems }: Rendering, madeAt: number, askedAt: number): boolean {
  return problems.length > 0 && madeAt < Math.max(performance.now() - RERENDER_MS, askedAt);
}

export interface RenderedRevision {
  snapshot: Snapshot;
  declared: Declared;
  generation: number;
  catalog: Catalog;
  madeAt: number;
}

/** What one track's commits declare. It keeps the last, so that the next costs only what changed. */
export class Renderings {
  #last: RenderedRevision | undefined;

  constructor(
    private readonly context: Pick<Context, 'caches' | 'discovery' | 'scope'>,
    private readonly sources: Sources,
  ) {}

  get last(): RenderedRevision | undefined {
    return this.#last;
  }

  /** What a track goes on with while its fetches fail. */
  lastSnapshotOf({ meta }: Track): Snapshot | undefined {
    return this.#last?.generation === meta.generation ? this.#last.snapshot : undefined;
  }

  /** When to look again at files that had problems. */
  retryMs(): number | undefined {
    return this.#last?.declared.rendering.problems.length ? jitter(RERENDER_MS) : undefined;
  }

  async render(track: Track, snapshot: Snapshot, askedAt: number): Promise<RenderedRevision> {
    const { discovery, scope } = this.context;
    const { catalog } = discovery;
    const { generation } = track.meta;
    const last = this.#last;
    const previous = last?.generation === generation ? last.declared : undefined;
    const reusable = last?.catalog === catalog ? previous : undefined;
    const isSameCommit = last?.snapshot.commit.sha === snapshot.commit.sha;
    if (reusable && isSameCommit && !isExpired(reusable.rendering, last.madeAt, askedAt))
      return { ...last, snapshot };

    const rendering = await this.sources.render(
      snapshot,
      renderOptionsOf(track, catalog),
      last?.declared.rendering,
    );
    const valuesRevisionOf = this.#valuesRevisions(track, snapshot.commit.sha);
    const declared =
      reusable?.rendering === rendering
        ? reusable
        : declare({ track, rendering, catalog, scope, previous, valuesRevisionOf });
    if (declared.unknownKinds.length > (previous?.unknownKinds.length ?? 0)) discovery.refreshSoon();
    return (this.#last = { snapshot, generation, catalog, madeAt: performance.now(), declared });
  }

  /** A Secret's child names the point at which its values last changed, so it changes exactly when they do. */
  #valuesRevisions(track: Track, sha: string) {
    const now = `${sha}/${track.meta.generation}`;
    return (id: string, secret: string): string => {
      const known = this.#last?.declared.objects.get(id);
      if (known) return (known.secret === secret && known.spec.valuesRevision) || now;
      // After a restart only the status can tell that nothing has changed.
      const stored = this.context.caches.inventory.childrenWithId(id)[0]?.spec.valuesRevision;
      const sameSpec = hasApplied(track, sha) || stored?.endsWith(`/${track.meta.generation}`);
      return (track.status.revision === sha && sameSpec && stored) || now;
    };
  }
}
