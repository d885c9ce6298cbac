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

/** The ids of what HorizontalPodAutoscalers scale in the namespace, by a live read: one made a moment ago counts. */
export async function autoscaledIn(client: Client, namespace: string | undefined): Promise<Set<string>> {
  const all = namespace === undefined ? [] : await listAll(client, AUTOSCALERS, { namespace });
  return new Set(all.map((object) => readAutoscaler(object).target));
}

export async function isAutoscaled(client: Client, identity: Identity): Promise<boolean> {
  return (await autoscaledIn(client, identity.namespace)).has(idOf(identity));
}
