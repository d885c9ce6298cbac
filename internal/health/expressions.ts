// Health rules that users write in CEL.
import { RE2JSException } from 're2js';
import { isObject, type Json, type JsonObject, numberAt } from '../json.ts';
import { withMetadata } from '../kube/meta.ts';
import { compile, firstLineOf, TOO_COSTLY } from './cel/compile.ts';
import { failed, type Health, HEALTHY, isStale, progressing, UNOBSERVED } from './rule.ts';

export interface HealthCheck {
  inProgress?: string | undefined;
  failed?: string | undefined;
  current?: string | undefined;
  /** In place of the expressions, why they cannot be used. */
  invalid?: string | undefined;
}

const ORDER = ['inProgress', 'failed', 'current'] as const;

/** `field: why`, for the first expression that cannot be used. */
export function faultIn(check: HealthCheck): string | undefined {
  for (const field of ORDER) {
    try {
      if (check[field] !== undefined) compile(check[field]);
    } catch (error) {
      return `${field}: ${firstLineOf(error)}`;
    }
  }
  return undefined;
}

/** CEL tells whole numbers from others. */
function forCel(value: Json | undefined): unknown {
  if (Array.isArray(value)) return value.map(forCel);
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, forCel(member)]));
  return typeof value === 'number' && Number.isInteger(value) ? BigInt(value) : value;
}

function longestIn(value: Json | undefined): number {
  const members = isObject(value) || Array.isArray(value) ? Object.values<Json | undefined>(value) : [];
  return members.reduce<number>((most, member) => Math.max(most, longestIn(member)), members.length);
}

/** Names the part of the expression, and the kind of fault. The library's own words may quote a value. */
function explain(error: unknown, expression: string): string {
  if (error instanceof RE2JSException) return 'a regular expression is not valid';
  const { code, range } = isObject(error) ? error : {};
  const part = expression.slice(numberAt(range, 'start') ?? 0, numberAt(range, 'end') ?? 0);
  return `${typeof code === 'string' ? code.replaceAll('_', ' ') : 'a function got a wrong value'}${part && ` in ${part}`}`;
}

/** Undefined where the expression does not hold. */
function outcomeOf(
  field: (typeof ORDER)[number],
  expression: string,
  evaluate: () => unknown,
): Health | undefined {
  const unusable = (why: string) =>
    progressing(`the expression ${field} of its health check cannot be evaluated: ${why}`);
  let value: unknown;
  try {
    value = evaluate();
  } catch (error) {
    // A status often lacks a field until its controller has written it.
    const key = /^(?:No such key|Unknown variable): (.*)$/.exec(firstLineOf(error))?.[1];
    if (key === undefined) return unusable(explain(error, expression));
    if (field !== 'current') return undefined;
    const name =
      /^[\w./-]+$/.test(key) && expression.includes(key) ? `the field ${key}, which` : 'a field that';
    return progressing(`its health check needs ${name} is not set`);
  }
  if (value === TOO_COSTLY)
    return failed(`the expression ${field} of its health check costs too much: simplify it`);
  if (typeof value !== 'boolean') return unusable('it gives neither true nor false');
  if (!value) return undefined;
  if (field === 'current') return HEALTHY;
  return field === 'failed'
    ? failed('failed, by its health check')
    : progressing('in progress, by its health check');
}

export function checkedHealth(whole: JsonObject, check: HealthCheck): Health {
  if (check.invalid) return progressing(check.invalid);
  if (isStale(whole, whole.status)) return UNOBSERVED;
  const object = withMetadata(whole, { managedFields: null });
  const variables = Object.fromEntries(Object.entries(object).map(([key, value]) => [key, forCel(value)]));
  for (const field of ORDER) {
    const expression = check[field];
    const outcome =
      expression && outcomeOf(field, expression, () => compile(expression)(variables, longestIn(object)));
    if (outcome) return outcome;
  }
  return progressing('its health check does not hold yet');
}
