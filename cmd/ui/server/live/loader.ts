import { isOutage, type Obstacle } from '../../protocol/views.ts';
import { LOADING, obstacleOf } from './obstacles.ts';

const RETRY_MS = 3000;

/** Something that no watch tells of, such as a right. It keeps its last value while it reads the next. */
export class Loader<T> {
  #value: T | undefined;
  #obstacle: Obstacle | undefined = LOADING;
  /** Undefined once the value is too old. */
  #version: string | undefined;
  #isLoading = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly maxAgeMs: number,
    private readonly onChange: () => void,
  ) {}

  get isLoading(): boolean {
    return this.#isLoading;
  }

  /** Its timer would keep all of an ended screen in memory. */
  stop(): void {
    clearTimeout(this.#timer);
  }

  /** Why there is no value. */
  get obstacle(): Obstacle | undefined {
    return this.#value === undefined ? this.#obstacle : undefined;
  }

  /** Why the last reading failed, even where an older one has left a value. */
  get failure(): Obstacle | undefined {
    return this.#obstacle === LOADING ? undefined : this.#obstacle;
  }

  /** @param version Stands for what `load` depends on. */
  read(load: () => Promise<T>, version = ''): T | undefined {
    if (!this.#isLoading && version !== this.#version) void this.#load(load, version);
    return this.#value;
  }

  async #load(load: () => Promise<T>, version: string): Promise<void> {
    clearTimeout(this.#timer);
    this.#isLoading = true;
    try {
      this.#value = await load();
      this.#obstacle = undefined;
    } catch (error) {
      this.#obstacle = obstacleOf(error);
    }
    this.#isLoading = false;
    this.#version = version;
    const expire = () => {
      this.#version = undefined;
      this.onChange();
    };
    this.#timer = setTimeout(expire, isOutage(this.#obstacle) ? RETRY_MS : this.maxAgeMs).unref();
    this.onChange();
  }
}
