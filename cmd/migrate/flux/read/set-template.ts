// Fills a ResourceSet's templates. Of Go's template language it knows values and a few functions, and refuses the rest.
import {
  at,
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  leaves,
} from '../../../../internal/json.ts';
import { parseDocuments, toYaml } from '../../../../internal/render/manifests/yaml.ts';
import { Fault } from '../../../../internal/render/notices.ts';
import { printable, truncate } from '../../../../internal/text.ts';

export class UnknownTemplate extends Error {}

/** Text that the operator writes without quotes, so that what it is filled with decides its type. */
const UNQUOTED = /^(?![-?:,[\]{}#&*!|>'"%@`\s])(?!.*(: | #|[:\s]$)).*$/;

/** Go prints a number with a fraction or an exponent in its own way. */
const textOf = (value: Json | undefined) =>
  typeof value === 'object' || (typeof value === 'number' && !/^-?\d{1,6}$/.test(String(value)))
    ? undefined
    : (leaves(value)[0] ?? (value === undefined ? undefined : String(value)));

function piped(value: Json | undefined, call: string): Json | undefined {
  if (value === undefined) return undefined;
  if (call === 'toYaml') return toYaml(value);
  if (call === 'toJson') return canonicalJson(value);
  const text = textOf(value);
  if (text === undefined) return undefined;
  const width = /^nindent (\d{1,2})$/.exec(call)?.[1];
  if (width) return `\n${text}`.replaceAll('\n', `\n${' '.repeat(Number(width))}`);
  if (call === 'quote') return JSON.stringify(text);
  if (call === 'lower') return text.toLowerCase();
  if (call === 'upper') return text.toUpperCase();
  return call === 'int' && /^(0|-?[1-9]\d*)$/.test(text) ? text : undefined;
}

const filled = (text: string, input: JsonObject) =>
  text.replace(/<<(.*?)>>/gs, (action, inner: string) => {
    const [first = '', ...calls] = inner.split('|').map((part) => part.trim());
    const value = /^inputs(\.\w+)+$/.test(first) ? at(input, ...first.split('.').slice(1)) : undefined;
    const result = textOf(calls.reduce(piped, value));
    if (result === undefined)
      throw new UnknownTemplate(`has ${printable(truncate(action, 60))}, which gittrack cannot fill in`);
    return result;
  });

function documentsIn(text: string): Json[] {
  return [...parseDocuments(text)].map((document) => {
    if (document instanceof Fault) throw new UnknownTemplate('gives no valid YAML');
    return document.value;
  });
}

export function fillResource(template: Json, input: JsonObject): Json {
  if (Array.isArray(template)) return template.map((item) => fillResource(item, input));
  if (isObject(template))
    return Object.fromEntries(
      Object.entries(template).map(([key, member = null]) => [
        filled(key, input),
        fillResource(member, input),
      ]),
    );
  if (typeof template !== 'string' || !template.includes('<<')) return template;
  const text = filled(template, input);
  return UNQUOTED.test(template) ? (at(documentsIn(`value: ${text}`), 0, 'value') ?? null) : text;
}

export const fillDocuments = (template: string, input: JsonObject) => documentsIn(filled(template, input));
