/** What a call to the worker is doing. It is `queued` until the worker takes it up. */
export type Step =
  'queued' | 'connecting' | 'listing' | 'downloading' | 'indexing' | 'rendering' | 'comparing';

export type OnStep = (step: Step) => void;

export interface Progress {
  step: Step;
  /** Whether the thread was computing for most of this step, and not waiting. */
  busy: boolean;
  /** The steps of the thread's other calls. */
  others: Step[];
}

const FETCH_ADVICE: Partial<Record<Step, string>> = {
  connecting: 'connecting to the server; check the address, the network and any proxy',
  listing: 'waiting for the list of references; the connection is open, so check the Git server',
  downloading: 'downloading; check the server and the bandwidth, or raise --fetch-timeout',
  indexing:
    'indexing the download, which is complete; give the controller more CPU, or raise --fetch-timeout',
};

/** Completes "timed out while …". It names no other repository, since that may be another tenant's. */
export function whyFetchIsSlow({ step, busy, others }: Progress): string {
  const rival = others.includes('rendering')
    ? 'parsing'
    : others.includes('indexing')
      ? 'indexing'
      : undefined;
  if (rival && (step === 'queued' || (busy && step !== 'indexing')))
    return `the thread that reads Git was busy ${rival} other files; give the controller more CPU, or raise --fetch-timeout`;
  return (
    FETCH_ADVICE[step] ??
    'waiting for the thread that reads Git; give the controller more CPU, or raise --fetch-timeout'
  );
}

export const whyFilesAreLate = (timeoutMs: number) =>
  `timed out after ${timeoutMs / 1000}s while ${FETCH_ADVICE.downloading}`;

/** Unless it is downloading, a render that leaves the thread idle can only be waiting for a program. */
export function whyRenderIsSlow({ step, busy }: Progress): string {
  if (step === 'queued') return 'waiting for the thread that reads Git; give the controller more CPU';
  if (step === 'downloading')
    return 'downloading the files that it reads; check the server and the bandwidth';
  return busy
    ? 'parsing the files; choose a narrower path, or give the controller more CPU'
    : 'waiting for kustomize, helm, sops or jsonnet';
}

/** The step of work that several calls share or queue behind, told to each of them. */
export class SharedStep {
  readonly #followers = new Set<OnStep>();
  #step: Step;

  constructor(private readonly first: Step) {
    this.#step = first;
  }

  readonly set: OnStep = (step) => {
    this.#step = step;
    for (const onStep of this.#followers) onStep(step);
  };

  async follow<T>(onStep: OnStep, work: () => Promise<T>): Promise<T> {
    onStep(this.#step);
    this.#followers.add(onStep);
    try {
      return await work();
    } finally {
      this.#followers.delete(onStep);
      if (this.#followers.size === 0) this.#step = this.first;
    }
  }
}
