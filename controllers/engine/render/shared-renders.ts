// A track that drops an object reads every other track's folder. With this, each folder is still rendered only once.
import type { Rendering } from '../../../internal/render/types.ts';
import { instant } from '../../../internal/runtime/clock.ts';

/** Long enough for all the tracks of a repository to have their turn. */
const KEPT_MS = 60_000;
/** Tracks may be a commit or two apart. */
const KEPT_FOR_EACH_FOLDER = 3;

export interface RenderRequest {
  /** Stands for the track and its spec. */
  folder: string;
  /** Stands for all else that the result depends on: the commits, and the options with their values. */
  inputs: string;
  /** What the render builds on. */
  previous: Rendering | undefined;
  /**
   * Whether the track itself asks. It tells an unchanged rendering by its identity, and so takes only one that builds on
   * the same `previous`.
   */
  isOwn: boolean;
  /** A result with problems serves only if it was begun after this time, since they may have passed. */
  problemsSince: number;
}

interface Run extends Pick<RenderRequest, 'inputs' | 'previous' | 'isOwn'> {
  beganAt: number;
  result: Promise<Rendering>;
}

export class SharedRenders {
  readonly #byFolder = new Map<string, { runs: Run[]; expiry: NodeJS.Timeout }>();

  /** Calls `render`, unless another track has just had the same rendered. */
  async render(request: RenderRequest, render: () => Promise<Rendering>): Promise<Rendering> {
    const { folder, inputs, previous, isOwn, problemsSince } = request;
    for (let tried: Run | undefined; ;) {
      const run = this.#byFolder.get(folder)?.runs.find((run) => run.inputs === inputs);
      // A track renders again only for a reason, so its own last run never serves it.
      if (!run || run === tried || (isOwn && (run.isOwn || run.previous !== previous))) break;
      // The other track's clone may be at fault.
      const rendering = await run.result.catch(() => undefined);
      if (rendering && (rendering.problems.length === 0 || run.beganAt >= problemsSince)) {
        run.isOwn ||= isOwn;
        return rendering;
      }
      tried = run;
    }
    const result = render();
    this.#keep(folder, { inputs, previous, isOwn, beganAt: instant(), result });
    return result;
  }

  #keep(folder: string, run: Run): void {
    const { runs = [], expiry } = this.#byFolder.get(folder) ?? {};
    clearTimeout(expiry);
    this.#byFolder.set(folder, {
      runs: [run, ...runs.filter(({ inputs }) => inputs !== run.inputs)].slice(0, KEPT_FOR_EACH_FOLDER),
      expiry: setTimeout(() => this.#byFolder.delete(folder), KEPT_MS).unref(),
    });
  }
}
