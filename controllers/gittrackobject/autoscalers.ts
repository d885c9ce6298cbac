import { stringAt, type JsonObject } from '../../internal/json.ts';
import { Informer } from '../../internal/kube/informer.ts';
import { readMeta, type Meta } from '../../internal/kube/meta.ts';
import { listAll } from '../../internal/kube/objects.ts';
import type { Client } from '../../internal/kube/client.ts';
import { identityOf, idOf, type Identity } from '../identity.ts';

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
export async function isAutoscaled(client: Client, identity: Identity): Promise<boolean> {
  if (identity.namespace === undefined) return false;
  const all = await listAll(client, AUTOSCALERS, { namespace: identity.namespace });
  return all.some((object) => readAutoscaler(object).target === idOf(identity));
}

/** Tells when a resource loses its autoscaler, so that the replicas in Git count again. */
export function watchAutoscalers(
  client: Client,
  namespace: string | undefined,
  onReleased: (id: string) => void,
): Informer<Autoscaler> {
  return new Informer(client, {
    type: AUTOSCALERS,
    namespace,
    read: readAutoscaler,
    onChange: (before, after) => {
      if (before && before.target !== after?.target) onReleased(before.target);
    },
  });
}
