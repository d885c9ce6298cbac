// Makes a CEL expression ready to run. The library bounds nothing, so the cost is worked out before each evaluation.
import { Script } from 'node:vm';
import type { Environment } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import { at, isObject, listAt, stringAt } from '../../json.ts';
import { messageOf } from '../../text.ts';
import { createEnvironment, OURS, REPLACED, TextBudget } from './functions.ts';

/** The size of an expression, in which what is inside a loop counts once for each item of the object's longest list. */
const MOST_COST = 1_000_000;
/** For what that does not show, such as a search in a long text. */
const MOST_MS = 1000;
const RETRY_SLOW_MS = 10 * 60_000;
const MOST_COMPILED = 1000;
const LOOPS = ['all', 'exists', 'exists_one', 'filter', 'map'];
const TAKE_A_PATTERN = ['matches', 'find', 'findAll'];

export const TOO_COSTLY = Symbol('too costly');

/** Gives the value or TOO_COSTLY, or throws what the library does. */
type Compiled = (variables: Record<string, unknown>, longestList: number) => unknown;

let environment: Environment | undefined;
const budget = new TextBudget();
const compiled = new Map<string, Compiled>();
const timed = new Script('run()');

/** Throws on what could fill the memory in few steps. */
function costOf(node: unknown, length: number, isInLoop: boolean): number {
  const sum = (nodes: unknown[], inLoop: boolean) =>
    nodes.reduce<number>((total, one) => total + costOf(one, length, inLoop), 0);
  if (Array.isArray(node)) return sum(node, isInLoop);
  if (!isObject(node) || !Array.isArray(node.args)) return 1;
  const [name, receiver, body] = node.args;
  if (node.op === 'rcall' && name === 'bind') throw new Error('bind is not allowed');
  if (node.op === '+' && isInLoop) throw new Error(`+ is not allowed within ${LOOPS.join(', ')}`);
  if (node.op !== 'rcall' || typeof name !== 'string' || !LOOPS.includes(name))
    return 1 + sum(node.args, isInLoop);
  const written = isObject(receiver) && receiver.op === 'list' ? listAt(receiver, 'args').length : 0;
  return sum([receiver], isInLoop) + Math.max(length, written) * sum([body], true);
}

/** Points calls at our functions, and throws on a regular expression that is written out and wrong. */
function prepareCalls(node: unknown): void {
  if (Array.isArray(node)) node.forEach(prepareCalls);
  if (!isObject(node)) return;
  prepareCalls(node.args);
  if ((node.op !== 'call' && node.op !== 'rcall') || !Array.isArray(node.args)) return;
  const name = stringAt(node.args, '0') ?? '';
  const pattern = node.op === 'call' ? at(node.args, 1, 1) : at(node.args, 2, 0);
  if (
    TAKE_A_PATTERN.includes(name) &&
    isObject(pattern) &&
    pattern.op === 'value' &&
    typeof pattern.args === 'string'
  )
    RE2JS.compile(pattern.args);
  if (REPLACED.includes(name)) node.args[0] = name + OURS;
}

export const firstLineOf = (error: unknown) => messageOf(error).replace(/\n.*/s, '').replaceAll(OURS, '');

function build(expression: string): Compiled {
  const evaluate = (environment ??= createEnvironment(budget)).parse(expression);
  prepareCalls(evaluate.ast);
  const { valid, type, error } = evaluate.check();
  if (!valid || (type !== 'bool' && type !== 'dyn')) throw error ?? new Error('it must give true or false');
  costOf(evaluate.ast, 1, false);

  let ranOutAt = -Infinity;
  return (variables, longestList) => {
    if (costOf(evaluate.ast, longestList, false) > MOST_COST || performance.now() - ranOutAt < RETRY_SLOW_MS)
      return TOO_COSTLY;
    budget.reset();
    try {
      const value: unknown = timed.runInNewContext(
        { run: (): unknown => evaluate(variables) },
        { timeout: MOST_MS },
      );
      return value;
    } catch (error) {
      if (isObject(error) && error.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') ranOutAt = performance.now();
      else if (!budget.isExceeded) throw error;
      return TOO_COSTLY;
    }
  };
}

/** Throws if the expression cannot be used. */
export function compile(expression: string): Compiled {
  const known = compiled.get(expression) ?? build(expression);
  if (compiled.size >= MOST_COMPILED) compiled.clear();
  compiled.set(expression, known);
  return known;
}
