// Fills in an ApplicationSet's template: `{{name}}`, or Go templates that have only values, pipes and a few functions.
import { canonicalJson } from '../../../../internal/json.ts';
import { truncate } from '../../../../internal/text.ts';

/** Something that only Argo CD can work out. The message follows "because". */
export class Unsupported extends Error {}

/** By a name with dots, such as `path.basename`. */
export type LookUp = (name: string) => string | undefined;

export interface Dialect {
  isGo: boolean;
  /** Where values are placeholders: one for the same variable with an operator, unless it has one already. */
  withOperator?: (placeholder: string, operator: string) => string | undefined;
}

/** Stands for a parameter. It passes for a name, a path and a YAML string, so every step of the conversion leaves it whole. */
export const PLACEHOLDER = /zq(\d+)parameterqz/g;
export const hasPlaceholder = (text: string) => text.search(PLACEHOLDER) >= 0;

const MOST_TOKENS = 200;
const TOKEN = /"(?:[^"\\]|\\.)*"|`[^`]*`|[()|]|[^\s()|]+/g;

export const normalized = (text: string) =>
  text
    .toLowerCase()
    .replace(/[^-a-z\d.]/g, '-')
    .replace(/^[-.]+|(?<![-.])[-.]+$/g, '');

const FUNCTIONS = new Map<string, (...values: string[]) => string>([
  ['default', (fallback, text) => text || fallback],
  ['lower', (text) => text.toLowerCase()],
  ['upper', (text) => text.toUpperCase()],
  ['normalize', normalized],
  ['toString', (text) => text],
  ['trim', (text) => text.trim()],
  ['quote', (text) => canonicalJson(text)],
  ['replace', (from, to, text) => text.split(from).join(to)],
  ['trimPrefix', (prefix, text) => (text.startsWith(prefix) ? text.slice(prefix.length) : text)],
  ['trimSuffix', (suffix, text) => (suffix && text.endsWith(suffix) ? text.slice(0, -suffix.length) : text)],
  [
    'trunc',
    (length, text) => (Number(length) < 0 ? text.slice(Number(length)) : text.slice(0, Number(length))),
  ],
]);

/** Those that gittrack's variables have too. */
const OPERATORS = new Map<string, (...values: string[]) => string | undefined>([
  ['default', (fallback) => `:-${fallback}`],
  ['lower', () => ',,'],
  ['upper', () => '^^'],
  ['toString', () => ''],
  ['replace', (from, to) => (`${from}${to}`.includes('/') ? undefined : `//${from}/${to}`)],
  ['trimPrefix', (prefix) => `#${prefix}`],
  ['trimSuffix', (suffix) => `%${suffix}`],
  ['trunc', (length) => (/^\d+$/.test(length) ? `:0:${length}` : undefined)],
]);

function onPlaceholder(name: string, values: string[], { withOperator }: Dialect): string | undefined {
  const [others, text = ''] = [values.slice(0, -1), values.at(-1)];
  if (name === 'quote') return canonicalJson(text);
  const isPlain = others.every((one) => /^[\w./-]*$/.test(one) && !hasPlaceholder(one));
  const operator = isPlain ? OPERATORS.get(name)?.(...others) : undefined;
  return operator ? withOperator?.(text, operator) : operator === '' ? text : undefined;
}

function evaluate(action: string, lookUp: LookUp, dialect: Dialect): string {
  const tokens = [...(action.match(TOKEN) ?? [])];
  const unsupported = (what: string) => new Unsupported(`its template has ${what}`);
  if (tokens.length > MOST_TOKENS) throw unsupported(`an action of more than ${MOST_TOKENS} words`);

  function operand(): string | undefined {
    const token = tokens.shift() ?? '';
    if (token === '(') return [pipeline(), tokens.shift()][0];
    if (token.startsWith('.')) return lookUp(token.slice(1));
    if (/^(-?\d+|`[^`]*`|"[^\\]*")$/.test(token)) return token.replace(/^["`]|["`]$/g, '');
    throw unsupported(/^\w+$/.test(token) ? truncate(token, 40) : 'more than values and simple functions');
  }
  function operands(): (string | undefined)[] {
    const found = [];
    while (!/^[)|]?$/.test(tokens[0] ?? '')) found.push(operand());
    return found;
  }
  function command(piped: (string | undefined)[]): string | undefined {
    const [name = '', base = ''] = tokens;
    if (name === 'index' && base.startsWith('.')) {
      tokens.splice(0, 2);
      return lookUp([base.slice(1), ...operands()].filter(Boolean).join('.'));
    }
    const call = FUNCTIONS.get(name);
    if (!call) return operand();
    tokens.shift();
    const values = [...operands(), ...piped];
    if (values.length !== call.length) throw unsupported(`the function ${name}`);
    if (name !== 'default' && values.includes(undefined)) return undefined;
    const texts = values.map((value = '') => value);
    const result = texts.some(hasPlaceholder) ? onPlaceholder(name, texts, dialect) : call(...texts);
    if (result === undefined) throw unsupported(`the function ${name}`);
    return result;
  }
  function pipeline(): string | undefined {
    let value = command([]);
    while (tokens[0] === '|' && tokens.shift()) value = command([value]);
    return value;
  }

  const value = pipeline();
  if (tokens.length > 0) throw unsupported('more than values and simple functions');
  if (value === undefined)
    throw unsupported(`${truncate(/\.[\w.]*/.exec(action)?.[0] ?? '', 60)}, which is no plain value`);
  return value;
}

export function fillText(text: string, lookUp: LookUp, dialect: Dialect): string {
  if (!dialect.isGo)
    return text.replace(/\{\{([^{}]*)\}\}/g, (whole, name: string) => lookUp(name.trim()) ?? whole);
  const parts = text.split(/\{\{((?:`[^`]*`|[^{}`])*)\}\}/);
  return parts
    .map((part, index) => {
      if (index % 2 === 1) return evaluate(part.replace(/^-\s|\s-$/g, ''), lookUp, dialect);
      if (part.includes('{{')) throw new Unsupported('its template has braces within an action');
      const start = /\s-$/.test(parts[index - 1] ?? '') ? part.trimStart() : part;
      return /^-\s/.test(parts[index + 1] ?? '') ? start.trimEnd() : start;
    })
    .join('');
}
