// Renders a stored track for someone who has no access to its source. It changes nothing that the reconciler goes by.
import type { Rendering } from '../../../internal/render/types.ts';
import { instant } from '../../../internal/runtime/clock.ts';
import { sleep } from '../../../internal/runtime/time.ts';
import type { Snapshot } from '../../../internal/sources/types.ts';
import {
  clusterFieldsOf,
  originOfTrack,
  Principal,
  renderTrack,
  sourceFields,
  type Stored,
  type Supplier,
  type Track,
  Unavailable,
} from '../../engine/index.ts';
import { Inputs } from './fetch/inputs.ts';
import type { ReaderContext } from './reader.ts';
import { renderOtherTrack } from './render/other-track.ts';
import { environmentFor, type RenderedRevision } from './render/renderings.ts';

/** Longer than a preview lasts, so each input is fetched once. */
const INTERVAL_MS = 3_600_000;
const LOOK_AGAIN_MS = 25;

/** It has the track's own principal, limits, keys and clone. */
export class PreviewSource {
  readonly #inputs: Inputs;

  /** @param held The reconciler's last rendering, of which only the changed files are read again. */
  constructor(
    private readonly context: ReaderContext,
    readonly stored: Stored<Track>,
    private readonly held: RenderedRevision | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.#inputs = new Inputs(context, stored.key, () => INTERVAL_MS, { isPreview: true });
  }

  /** @param track The stored one, or what stands for it at a revision that its status records. */
  async render(track: Track) {
    const { context, held } = this;
    const principal = Principal.ofTrack(this.stored, context.scope);
    const atOnce = this.#inputs.for(principal);
    const { clusters } = atOnce;
    const supplier: Supplier = {
      snapshot: (origin) => this.#awaited(() => atOnce.snapshot(origin)),
      referenced: (reference) => this.#awaited(() => atOnce.referenced(reference)),
      clusters: clusters && ((query) => this.#awaited(() => clusters(query))),
    };
    while (!context.caches.namespaces.knows(principal.namespace)) await this.#pause();
    const environment = environmentFor(context, principal, supplier, { isOwn: false, askedAt: instant() });
    const snapshot = await supplier.snapshot(originOfTrack(track));
    const { rendering, ...provenance } = await renderTrack(
      { ...environment, shared: undefined },
      track,
      snapshot,
      held && !track.recorded
        ? { rendering: held.declared.rendering, release: held.source.release }
        : undefined,
    );
    const source = {
      ...sourceFields(track, snapshot.commit, provenance),
      ...clusterFieldsOf(track, rendering, provenance, environment.cluster),
    };
    return { snapshot, rendering, source };
  }

  async renderNeighbour(other: Track, snapshot: Snapshot): Promise<Rendering> {
    const previous = this.context.renderingOf(other.key);
    const request = { track: this.stored, other, snapshot, previous, askedAt: -Infinity };
    for (; ; await this.#pause()) {
      const rendering = await renderOtherTrack(this.context, this.#inputs, request);
      if (rendering) return rendering;
    }
  }

  stop(): void {
    this.#inputs.stop();
  }

  async #awaited<T>(ask: () => Promise<T>): Promise<T> {
    for (; ; await this.#pause()) {
      // An input that is asked for after the stop would be followed for ever.
      this.signal.throwIfAborted();
      try {
        return await ask();
      } catch (error) {
        if (!(error instanceof Unavailable && error.state === 'pending')) throw error;
      }
    }
  }

  async #pause(): Promise<void> {
    await sleep(LOOK_AGAIN_MS, this.signal);
    this.signal.throwIfAborted();
  }
}
