import { type JsonObject, stringAt } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { listAll } from '../../../internal/kube/objects.ts';
import { type Identity, identityOf, idOf } from '../model/identity.ts';
import { intentToUpdate, type Wanted, wouldScale } from './intent.ts';

export const AUTOSCALERS = {
  apiVersion: 'autoscaling/v2',
  plural: 'horizontalpodautoscalers',
  namespaced: true,
};

export interface Autoscaler {
  meta: Meta;
  /** The id of what it scales. */
  target: string;
}

export function readAutoscaler(object: JsonObject): Autoscaler {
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
