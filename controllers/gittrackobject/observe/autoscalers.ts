import { AUTOSCALERS } from '../../../internal/kube/built-in.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import { type Autoscaler, readAutoscaler } from '../../engine/index.ts';
import type { Context } from '../../shared/context.ts';

/** Tells which resources have no autoscaler. It starts to watch when it is first asked. */
export class Autoscalers {
  #informer: Informer<Autoscaler> | undefined;
  /** How many autoscalers each resource has. */
  readonly #counts = new Map<string, number>();
  readonly #askedEarly = new Set<string>();

  constructor(
    private readonly context: Pick<Context, 'client' | 'scope'>,
    /** Called when `lacks` turns true for a resource. */
    private readonly onUnscaled: (id: string) => void,
  ) {}

  /** False while that is not known. */
  lacks(id: string): boolean {
    const { synced } = (this.#informer ??= this.#start());
    if (!synced) this.#askedEarly.add(id);
    return synced && !this.#counts.has(id);
  }

  stop(): void {
    this.#informer?.stop();
  }

  #start(): Informer<Autoscaler> {
    const informer: Informer<Autoscaler> = new Informer(this.context.client, {
      type: AUTOSCALERS,
      namespace: this.context.scope.namespace,
      read: readAutoscaler,
      onChange: (before, after) => {
        if (after) this.#count(after.target, 1);
        if (before) this.#count(before.target, -1);
      },
      onState: () => {
        if (!informer.synced) return;
        for (const id of this.#askedEarly) if (this.lacks(id)) this.onUnscaled(id);
        this.#askedEarly.clear();
      },
    });
    void informer.run();
    return informer;
  }

  #count(id: string, change: number): void {
    const count = (this.#counts.get(id) ?? 0) + change;
    if (count > 0) this.#counts.set(id, count);
    else if (this.#counts.delete(id)) this.onUnscaled(id);
  }
}
