import { stringAt, type JsonObject } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import { readMeta, type Meta } from '../../../internal/kube/meta.ts';
import { listAll } from '../../../internal/kube/objects.ts';
import { identityOf, idOf, type Identity } from '../../engine/model/identity.ts';
import { intentToUpdate, wouldScale, type Wanted } from '../../engine/model/resource/intent.ts';
import type { Context } from '../../shared/context.ts';

const AUTOSCALERS = { apiVersion: 'autoscaling/v2', plural: 'horizontalpodautoscalers', namespaced: true };

interface Autoscaler {
  meta: Meta;
  /** The id of what it scales. */
  target: string;
}

function readAutoscaler(object: JsonObject): Autoscaler {
  const meta = readMeta(object);
  const part = (name: string) => stringAt(object, 'spec', 'scaleTargetRef', name) ?? '';
  return {
    meta,
    target: idOf(identityOf(part('apiVersion') || 'apps/v1', part('kind'), meta.namespace, part('name'))),
  };
}

/** Whether a HorizontalPodAutoscaler scales the resource, by a live read: one made a moment ago counts. */
async function isAutoscaled(client: Client, identity: Identity): Promise<boolean> {
  if (identity.namespace === undefined) return false;
  const all = await listAll(client, AUTOSCALERS, { namespace: identity.namespace });
  return all.some((object) => readAutoscaler(object).target === idOf(identity));
}

/** What to send in an update. It asks about an autoscaler only where the update would change the replicas. */
export async function readIntent(client: Client, wanted: Wanted, live: JsonObject): Promise<JsonObject> {
  const intent = intentToUpdate(wanted, live);
  const autoscaled = wouldScale(intent, live) && (await isAutoscaled(client, wanted.identity));
  return autoscaled ? intentToUpdate(wanted, live, true) : intent;
}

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
