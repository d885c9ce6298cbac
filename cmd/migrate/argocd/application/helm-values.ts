// Divides a source's values among the track's values, its parameters and a Secret.
import { type Path, withValue } from '../../../../internal/json-path.ts';
import { at, isObject, type JsonObject, objectAt } from '../../../../internal/json.ts';
import { stepsOf } from '../../../../internal/render/helm/set-syntax.ts';
import { unlessEmpty } from '../../manifests.ts';
import { splitValues } from '../../secret-values.ts';
import type { Spec } from '../job.ts';

/** Without the value, and the mappings that held nothing else. An item of a list stays, to keep the others in place. */
function withoutValue(values: JsonObject, path: Path): JsonObject {
  if (path.some((step) => typeof step === 'number')) return values;
  const rest = objectAt(withValue(values, path, undefined));
  const parent = at(rest, ...path.slice(0, -1));
  const isEmptied =
    path.length > 1 && isObject(parent) && Object.values(parent).every((one) => one === undefined);
  return isEmptied ? withoutValue(rest, path.slice(0, -1)) : rest;
}

/**
 * @param helm Its values include its parameters, so that a credential is known by what stands beside it.
 * @param known The values of the Secrets that the chart declares. Unset, Git has all the values, and none is secret.
 */
export function divideValues(
  { values = {}, parameters = [] }: NonNullable<Spec['helm']>,
  known: string[] | undefined,
) {
  const { plain = {}, secret } = known ? splitValues(values, known) : { plain: values, secret: undefined };
  const isSecret = ({ name }: { name: string }) => at(secret, ...stepsOf(name)) !== undefined;
  const kept = parameters.filter((one) => !isSecret(one));
  const rest = kept.reduce((all, { name }) => withoutValue(all, stepsOf(name)), plain);
  const moved = parameters.filter(isSecret).map((one, index) => ({ ...one, key: `parameter-${index + 1}` }));
  return {
    plain: {
      values: Object.values(rest).some((value) => value !== undefined) ? rest : undefined,
      parameters: unlessEmpty(kept),
    },
    secret,
    /** The Secret's keys for the parameters among those, and the entries of valuesFrom that read them. */
    keys: Object.fromEntries(moved.map(({ key, value }) => [key, value])),
    entries: moved.map(({ key, name }) => ({ key, targetPath: name, parseAs: 'Set' })),
  };
}
