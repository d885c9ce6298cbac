// Health rules that users write in CEL. The library bounds nothing, so the cost is worked out before each evaluation.
import { Script } from 'node:vm';
import { Environment } from '@marcbachmann/cel-js';
import { isObject, type Json, type JsonObject, listAt, objectAt } from '../json.ts';
import { messageOf } from '../text.ts';
import { failed, type Health, HEALTHY, isStale, progressing, UNOBSERVED } from './rule.ts';

export interface HealthCheck {
  inProgress?: string | undefined;
  failed?: string | undefined;
  current: string;
}

/** The size of an expression, in which what is inside a loop counts once for each item of the object's longest list. */
const MOST_COST = 1_000_000;
/** For what that does not show, such as a regular expression that backtracks. */
const MOST_MS = 1000;
const RETRY_SLOW_MS = 10 * 60_000;
const MOST_COMPILED = 1000;
const LOOPS = ['all', 'exists', 'exists_one', 'filter', 'map'];
const ORDER = ['inProgress', 'failed', 'current'] as const;

interface Compiled {
  evaluate: (variables: Record<string, unknown>) => unknown;
  costFor: (longestList: number) => number;
  ranOutAt?: number;
}

let environment: Environment | undefined;
const compiled = new Map<string, Compiled>();
const timed = new Script('run()');

/** Throws on what could fill the memory in few steps. */
function costOf(node: unknown, length: number, isInLoop: boolean): number {
  const sum = (nodes: unknown[], inLoop: boolean) =>
    nodes.reduce<number>((total, one) => total + costOf(one, length, inLoop), 0);
  if (Array.isArray(node)) return sum(node, isInLoop);
  if (!isObject(node) || !Array.isArray(node.args)) return 1;
  const [name, receiver, body] = node.args;
  if (node.op === 'rcall' && (name === 'bind' || name === 'join')) throw new Error(`${name} is not allowed`);
  if (node.op === '+' && isInLoop) throw new Error(`+ is not allowed within ${LOOPS.join(', ')}`);
  if (node.op !== 'rcall' || typeof name !== 'string' || !LOOPS.includes(name))
    return 1 + sum(node.args, isInLoop);
  const written = isObject(receiver) && receiver.op === 'list' ? listAt(receiver, 'args').length : 0;
  return sum([receiver], isInLoop) + Math.max(length, written) * sum([body], true);
}

const firstLineOf = (error: unknown) => messageOf(error).replace(/\n.*/s, '');

function compile(expression: string): Compiled {
  let known = compiled.get(expression);
  if (known) return known;
  environment ??= new Environment({
    unlistedVariablesAreDyn: true,
    enableOptionalTypes: true,
    limits: { maxAstNodes: 500, maxDepth: 50 },
  });
  const evaluate = environment.parse(expression);
  const { valid, type, error } = evaluate.check();
  if (!valid || (type !== 'bool' && type !== 'dyn'))
    throw new Error(error ? firstLineOf(error) : 'it must give true or false');
  known = { evaluate, costFor: (length) => costOf(evaluate.ast, length, false) };
  known.costFor(1);
  if (compiled.size >= MOST_COMPILED) compiled.clear();
  compiled.set(expression, known);
  return known;
}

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

export function checkedHealth(whole: JsonObject, check: HealthCheck): Health {
  if (isStale(whole, whole.status)) return UNOBSERVED;
  const object = { ...whole, metadata: { ...objectAt(whole, 'metadata'), managedFields: null } };
  const variables = Object.fromEntries(Object.entries(object).map(([key, value]) => [key, forCel(value)]));
  for (const field of ORDER) {
    const expression = check[field];
    if (expression === undefined) continue;
    const tooCostly = failed(`the expression ${field} of its health check costs too much: simplify it`);
    let rule: Compiled | undefined;
    try {
      const { evaluate, costFor, ranOutAt = -Infinity } = (rule = compile(expression));
      if (costFor(longestIn(object)) > MOST_COST || performance.now() - ranOutAt < RETRY_SLOW_MS)
        return tooCostly;
      if (timed.runInNewContext({ run: () => evaluate(variables) }, { timeout: MOST_MS }) !== true) continue;
    } catch (error) {
      const code = isObject(error) ? error.code : undefined;
      if (rule && code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') {
        rule.ranOutAt = performance.now();
        return tooCostly;
      }
      // A status often lacks a field until its controller has written it. The library's words may quote a value.
      if (field !== 'current') continue;
      const key = /^(?:No such key|Unknown variable): (\w+)$/.exec(firstLineOf(error))?.[1];
      return progressing(
        key && expression.includes(key)
          ? `its health check needs the field ${key}, which is not set`
          : 'its health check cannot be evaluated',
      );
    }
    if (field === 'current') return HEALTHY;
    return field === 'failed'
      ? failed('failed, by its health check')
      : progressing('in progress, by its health check');
  }
  return progressing('its health check does not hold yet');
}
