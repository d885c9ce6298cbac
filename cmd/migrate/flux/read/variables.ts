// The variables of a Kustomization.
import {
  type ClusterReference,
  readReferenced,
  type Referenced,
  SECRET,
} from '../../../../controllers/engine/index.ts';
import { at, type Json, type JsonObject, leaves, mapValues, objectAt } from '../../../../internal/json.ts';
import { Fault } from '../../../../internal/render/notices.ts';
import { WITHOUT_KEYS } from '../../../../internal/render/sops/stand-ins.ts';
import { substitute, withoutNewlines } from '../../../../internal/render/variables/substitute.ts';
import { unlessEmpty } from '../../manifests.ts';
import { splitValues } from '../../secret-values.ts';
import type { Context } from '../context.ts';
import type { FluxObject } from './objects.ts';
import type { Substitute } from './placeholders.ts';
import type { KustomizationSpec } from './specs.ts';

/** Past this, the render reports the next one as an error. */
const MOST_UNDEFINED = 100;

export const asVariables = (object: JsonObject) =>
  mapValues(object, (value) => withoutNewlines(leaves(value).join('')));

/** The values at a path of the spec. What Git has in plain text stays plain. */
export function splitAt({ actual, written, isFromGit, secrets }: FluxObject, ...path: string[]) {
  const values = objectAt(written, 'spec', ...path);
  if (isFromGit) return { plain: Object.keys(values).length > 0 ? values : undefined, secret: undefined };
  const { plain, secret } = splitValues(values, secrets);
  // No variable is filled into a Secret.
  const filled = (part: JsonObject, whole: Json | undefined): JsonObject =>
    mapValues(part, (member, key) => {
      const inner = objectAt(member);
      return Object.keys(inner).length > 0 ? filled(inner, at(whole, key)) : at(whole, key);
    });
  return { plain, secret: secret && filled(secret, at(actual, 'spec', ...path)) };
}

/** `secret` has the inline variables that must stay out of the folder. */
export function substituteOf(
  object: FluxObject,
  { postBuild }: KustomizationSpec,
  undefinedVariables: string[] = [],
) {
  const { namespace } = object;
  const { plain = {}, secret } = splitAt(object, 'postBuild', 'substitute');
  const moved = secret && ({ kind: SECRET, name: `${object.name}-variables`, namespace } as const);
  const from = [
    ...(postBuild?.substituteFrom ?? []).map(({ kind, name, optional }) => ({
      kind,
      name,
      namespace,
      optional: optional ? true : undefined,
      removeNewlines: true,
    })),
    ...(moved ? [moved] : []),
  ];
  const values = {
    ...Object.fromEntries(undefinedVariables.map((name) => [name, ''])),
    ...asVariables(plain),
  };
  // With no variable at all, Flux leaves `${…}` alone.
  const isOn = from.length + Object.keys(plain).length > 0 || postBuild?.substituteStrategy === 'Always';
  const result: Substitute = {
    values: Object.keys(values).length > 0 ? values : undefined,
    from: unlessEmpty(from),
  };
  return {
    substitute: isOn ? result : undefined,
    secret: moved && { name: moved.name, data: asVariables(secret) },
  };
}

/** Nothing is decrypted. What is encrypted, and the variables that a checkout lacks, get stand-ins. */
export async function readData(
  { objects, live }: Context,
  reference: ClusterReference,
): Promise<Referenced | undefined> {
  const isRead =
    reference.field !== 'spec.decryption' && (live !== undefined || reference.kind === 'ConfigMap');
  const object = isRead ? await objects.findData(reference) : undefined;
  if (object) return readReferenced(reference, object);
  return live && isRead
    ? undefined
    : { title: reference.name, isSecret: true, version: '', data: WITHOUT_KEYS };
}

/** The names that the objects use with no default, and that are not `defined`. */
export function undefinedIn(objects: JsonObject[], defined: Record<string, string>): string[] {
  const missing = new Set<string>();
  let lastAsked: string | undefined;
  const get = (name: string) => {
    const value = Object.hasOwn(defined, name) ? defined[name] : missing.has(name) ? '' : undefined;
    lastAsked = value === undefined ? name : undefined;
    return value === undefined ? undefined : { value, isSecret: false };
  };
  for (const object of objects)
    for (let size = -1; size < missing.size && missing.size < MOST_UNDEFINED;) {
      size = missing.size;
      try {
        substitute(object, new Map(), { get }, []);
      } catch (error) {
        if (!(error instanceof Fault)) throw error;
        if (lastAsked) missing.add(lastAsked);
      }
    }
  return [...missing].sort();
}
