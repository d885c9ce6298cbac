// A program may print a Secret that it was given. The dashboard is often on a shared screen, so those values are hidden.
import { isObject, type Json, leaves, objectAt, stringAt } from '../../../../internal/json.ts';
import { SECRETS } from '../../../../internal/kube/built-in.ts';
import { ifForbidden } from '../../../../internal/kube/errors.ts';
import { find } from '../../../../internal/kube/objects.ts';
import { inParallel } from '../../../../internal/parallel.ts';
import type { Context } from '../live/contexts.ts';
import type { Item } from '../live/watches.ts';

/** The fields of a pod by which variables and volumes name a Secret. */
const REFERENCES = ['secret', 'secretRef', 'secretKeyRef'];

function secretNames(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(secretNames);
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, member]) =>
    REFERENCES.includes(key)
      ? (stringAt(member, 'secretName') ?? stringAt(member, 'name') ?? [])
      : secretNames(member),
  );
}

/** Of those Secrets of the pod that the user may read. */
export async function secretValuesIn({ client }: Context, { meta, object }: Item): Promise<string[]> {
  const secrets = await inParallel([...new Set(secretNames(object.spec))], (name) =>
    find(client, SECRETS, { namespace: meta.namespace, name }).catch(ifForbidden(undefined)),
  );
  return secrets
    .flatMap((secret) => leaves(objectAt(secret, 'data')))
    .map((value) => Buffer.from(value, 'base64').toString());
}
