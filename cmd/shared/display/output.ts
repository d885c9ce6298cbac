// Output for programs: -o json and -o yaml.
import { isObject, type Json } from '../../../internal/json.ts';
import { toYaml } from '../../../internal/render/manifests/yaml.ts';
import { printable } from '../../../internal/text.ts';

export type Format = 'json' | 'yaml';

/** JSON.stringify refuses bigints, and leaves the control characters that some terminals obey. */
function indentedJson(value: Json, indent = '\n'): string {
  if (typeof value === 'bigint') return String(value);
  const inner = `${indent}  `;
  const block = (open: string, members: string[], close: string) =>
    members.length === 0 ? open + close : open + inner + members.join(`,${inner}`) + indent + close;
  if (Array.isArray(value))
    return block(
      '[',
      value.map((item) => indentedJson(item, inner)),
      ']',
    );
  if (!isObject(value)) return printable(JSON.stringify(value));
  const members = Object.entries(value).flatMap(([key, member]) =>
    member === undefined ? [] : `${indentedJson(key)}: ${indentedJson(member, inner)}`,
  );
  return block('{', members, '}');
}

function serialize(value: Json, format: Format): string {
  const yaml = format === 'yaml' ? toYaml(value) : undefined;
  // js-yaml leaves the characters that reorder text unescaped. JSON is YAML too.
  return yaml?.split('\n').every((line) => printable(line) === line) ? yaml : `${indentedJson(value)}\n`;
}

export function printData(value: Json, format: Format): void {
  process.stdout.write(serialize(value, format));
}

/** One of a stream of values. */
export function printDocument(value: Json, format: Format): void {
  process.stdout.write((format === 'yaml' ? '---\n' : '') + serialize(value, format));
}

export const asList = (items: Json[]) => ({ apiVersion: 'v1', kind: 'List', items });

/** As `kubectl apply -f -` takes them. */
export function printObjects(objects: Json[], format: Format): void {
  if (format === 'json') printData(asList(objects), format);
  else process.stdout.write(objects.map((object) => serialize(object, format)).join('---\n'));
}
