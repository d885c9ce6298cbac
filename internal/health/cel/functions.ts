// The functions that Kubernetes and Flux add to CEL, where the library lacks them or means something else.
import { Environment } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import { formatted } from './format.ts';

/** The library lets none of its functions be replaced, so calls of these are pointed at ours, which have this suffix. */
export const REPLACED = ['matches', 'join'];
export const OURS = '_gittrack';

const MOST_CHARACTERS = 4_000_000;

/** Counts the text that one evaluation makes, which could otherwise fill the memory in few steps. */
export class TextBudget {
  #used = 0;

  get isExceeded(): boolean {
    return this.#used > MOST_CHARACTERS;
  }

  reset(): void {
    this.#used = 0;
  }

  join(pieces: Iterable<unknown>, separator = ''): string {
    const kept: string[] = [];
    for (const piece of pieces) {
      if (typeof piece !== 'string') throw new Error('only strings can be joined');
      this.#used += piece.length + separator.length;
      if (this.isExceeded) throw new Error('too much text');
      kept.push(piece);
    }
    return kept.join(separator);
  }
}

const characters = (text: string) => Array.from(text);

function* replaced(text: string, old: string, by: string, most: number): Generator<string> {
  const parts = old === '' ? ['', ...characters(text), ''] : text.split(old);
  for (const [index, part] of parts.entries()) {
    if (index > 0) yield most < 0 || index <= most ? by : old;
    yield part;
  }
}

function charAt(text: string, index: bigint): string {
  const found = [...characters(text), ''][Number(index)];
  if (found === undefined) throw new Error('index out of range');
  return found;
}

function findAll(text: string, pattern: string, most = -1n): string[] {
  const matcher = RE2JS.compile(pattern).matcher(text);
  const found: string[] = [];
  while (found.length !== Number(most) && matcher.find()) found.push(matcher.group() ?? '');
  return found;
}

/** `sets.contains(…)` is to the library a method of a constant. */
function addNamespace(environment: Environment, name: string): void {
  class Namespace {
    readonly name = name;
  }
  environment
    .registerType(`${name}Functions`, Namespace)
    .registerConstant(name, `${name}Functions`, new Namespace());
}

export function createEnvironment(budget: TextBudget): Environment {
  const environment = new Environment({
    unlistedVariablesAreDyn: true,
    enableOptionalTypes: true,
    limits: { maxAstNodes: 500, maxDepth: 50 },
  });
  // What is equal is for the library to say: 1 and 1.0 are.
  const membership = new Environment({ unlistedVariablesAreDyn: true }).parse('item in items');
  const has = (items: unknown[]) => (item: unknown) => membership({ item, items }) === true;
  const matches = (text: string, pattern: string) => findAll(text, pattern, 1n).length > 0;
  const replace = (text: string, old: string, by: string, most = -1n) =>
    budget.join(replaced(text, old, by, Number(most)));
  const join = (list: unknown[], separator?: string) => budget.join(list, separator);

  for (const name of ['sets', 'strings', 'base64']) addNamespace(environment, name);
  const functions = {
    [`string.matches${OURS}(string): bool`]: matches,
    [`matches${OURS}(string, string): bool`]: matches,
    'string.find(string): string': (text: string, pattern: string) => findAll(text, pattern, 1n)[0] ?? '',
    'string.findAll(string): list<string>': findAll,
    'string.findAll(string, int): list<string>': findAll,
    'string.charAt(int): string': charAt,
    'string.reverse(): string': (text: string) => budget.join(characters(text).reverse()),
    'string.replace(string, string): string': replace,
    'string.replace(string, string, int): string': replace,
    'string.format(list): string': (text: string, values: unknown[]) => budget.join(formatted(text, values)),
    [`list.join${OURS}(): string`]: join,
    [`list.join${OURS}(string): string`]: join,
    'stringsFunctions.quote(string): string': (_: unknown, text: string) =>
      budget.join([JSON.stringify(text)]),
    'base64Functions.encode(bytes): string': (_: unknown, bytes: Uint8Array) =>
      budget.join([Buffer.from(bytes).toString('base64')]),
    'base64Functions.decode(string): bytes': (_: unknown, text: string) => Buffer.from(atob(text), 'latin1'),
    'setsFunctions.contains(list, list): bool': (_: unknown, a: unknown[], b: unknown[]) => b.every(has(a)),
    'setsFunctions.intersects(list, list): bool': (_: unknown, a: unknown[], b: unknown[]) => b.some(has(a)),
    'setsFunctions.equivalent(list, list): bool': (_: unknown, a: unknown[], b: unknown[]) =>
      b.every(has(a)) && a.every(has(b)),
  };
  for (const [signature, handler] of Object.entries(functions))
    environment.registerFunction(signature, handler);
  return environment;
}
