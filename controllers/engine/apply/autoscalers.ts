import { type JsonObject, stringAt } from '../../../internal/json.ts';
import { AUTOSCALERS } from '../../../internal/kube/built-in.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { listAll } from '../../../internal/kube/objects.ts';
import { type Identity, identityOf, idOf } from '../model/identity.ts';

export interface Autoscaler {
  meta: Meta;
  /** The id of what it scales. */
  target: string;
}

/** The id of the autoscaler's target. */
export function scaledBy(autoscaler: JsonObject, namespace: string | undefined): string {
  const part = (name: string) => stringAt(autoscaler, 'spec', 'scaleTargetRef', name) ?? '';
  return idOf(identityOf(part('apiVersion') || 'apps/v1', part('kind'), namespace, part('name')));
}

export function readAutoscaler(object: JsonObject): Autoscaler {
  const meta = readMeta(object);
  return { meta, target: scaledBy(object, meta.namespace) };
}

/** Whether a HorizontalPodAutoscaler scales the resource, by a live read: one made a moment ago counts. */
export async function isAutoscaled(client: Client, identity: Identity): Promise<boolean> {
  if (identity.namespace === undefined) return false;
  const all = await listAll(client, AUTOSCALERS, { namespace: identity.namespace });
  return all.some((object) => readAutoscaler(object).target === idOf(identity));
}
