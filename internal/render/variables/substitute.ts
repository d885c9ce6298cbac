// Fills variables into an object that is parsed already, so that a value can change nothing but its own field.
import { formatPointer, type Path } from '../../json-path.ts';
import { at, isObject, type Json, leaves, listAt } from '../../json.ts';
import { digest, truncate } from '../../text.ts';
import { imageVariables } from '../images.ts';
import { resolvePlain, scalarToJson } from '../manifests/scalars.ts';
import { type Document, parseDocuments } from '../manifests/yaml.ts';
import { Fault } from '../notices.ts';
import { lacksKeys } from '../sops/stand-ins.ts';
import type { RenderOptions } from '../types.ts';
import { expand } from './expand.ts';

export interface Variables {
  get(name: string): { value: string; isSecret: boolean } | undefined;
  /** How often `get` has given a secret one. What is rendered while this stays the same depends on none. */
  secretReads: number;
}

const OWN_OPT_OUT = 'faros.pusher.com/substitute';
const OPT_OUTS = [OWN_OPT_OUT, 'kustomize.toolkit.fluxcd.io/substitute'];

/** Kubernetes takes nothing but a string here, and kustomize drops the quotes that would say so. */
const ALWAYS_TEXT =
  /^\/(data|stringData|binaryData)\/[^/]*$|\/(labels|annotations|matchLabels|nodeSelector)\/[^/]*$|\/metadata\/name(space)?$|\/[cC]?\w*ontainers\/\d+\/(image|(args|command)\/\d+)$|\/env\/\d+\/value$/;

/** As Flux takes each variable. */
export const withoutNewlines = (text: string) => text.replace(/\r?\n/g, '');

export function variablesOf({ substitute, images, hiddenValues = [] }: RenderOptions): Variables | undefined {
  if (!substitute) return undefined;
  const sources: typeof substitute.from = [
    ...substitute.from,
    {
      title: '',
      data: { ...substitute.values, ...Object.fromEntries(imageVariables(images)) },
      isSecret: false,
    },
  ];
  // `echo 3 > file` ends the line, which is no part of the value.
  const oneLine = (value: string) => value.replace(/^([^\n]*?)\r?\n$/, '$1');
  const known = new Map(
    sources.flatMap(({ data, isSecret, removeNewlines }) =>
      Object.entries(data).map(([name, text]) => {
        const value = removeNewlines ? withoutNewlines(text) : oneLine(text);
        return [name, { value, isSecret: isSecret || hiddenValues.includes(text) }] as const;
      }),
    ),
  );
  // In a preview, a Secret that cannot be read may hold any variable.
  const standIn = (name: string) => ({ value: `enc${digest(name).slice(0, 13)}`, isSecret: true });
  const hasUnread = sources.some(({ data }) => lacksKeys(data));
  return {
    secretReads: 0,
    get(name) {
      const variable = known.get(name) ?? (hasUnread ? standIn(name) : undefined);
      if (variable?.isSecret) this.secretReads++;
      return variable;
    },
  };
}

export function hasOptedOut(object: Json): boolean {
  const marks = ['labels', 'annotations'].flatMap((place) =>
    OPT_OUTS.map((key) => at(object, 'metadata', place, key)),
  );
  return marks.includes('disabled');
}

/** What the text would be, had it been written with no quotes. What YAML could not take as one value stays text. */
function typed(text: string, isAlwaysText: boolean): Json {
  if (text.includes('\n') || text.includes('\r')) return text;
  if (!/^("[^]*"|'[^]*'|\[[^]*\]|\{[^]*\})$/.test(text)) {
    const value = resolvePlain(text);
    return isAlwaysText || (typeof value === 'number' && !Number.isFinite(value))
      ? text
      : scalarToJson(value);
  }
  const [document, other] = parseDocuments(`[${text}]`);
  const [value = text, second] = document instanceof Fault || other ? [] : listAt(document?.value);
  const isPair = isObject(value) && !text.startsWith('{');
  return second !== undefined || isPair || (isAlwaysText && typeof value !== 'string') ? text : value;
}

/**
 * `secrets` is what Secrets have put into the object, and what has become of the `hidden` values.
 * @param unquoted The members whose type the variables decide.
 * @param hidden The values that came from a Secret or an encrypted file.
 */
export function substitute(
  object: Json,
  unquoted: Document['unquoted'],
  variables: Pick<Variables, 'get'>,
  hidden: readonly string[],
) {
  const secrets: string[] = [];
  const onResult = (name: string, result: string) => variables.get(name)?.isSecret && secrets.push(result);
  const hiddenLines = hidden.flatMap((value) => value.split('\n')).filter((line) => /\$[{$]/.test(line));

  function fillText(text: string, path: Path): string {
    if (!text.includes('$')) return text;
    const filled = () => expand(text, (name) => variables.get(name)?.value, onResult);
    if (!hiddenLines.some((line) => text.includes(line.trim()))) return filled();
    try {
      const result = filled();
      secrets.push(result);
      return result;
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      // What looks like a variable's name may be part of a password.
      throw new Fault(
        `the secret value at ${truncate(formatPointer(path), 200)} has a \${…} that is no defined variable; define it, or set the annotation ${OWN_OPT_OUT} to disabled`,
      );
    }
  }

  function fill(value: Json, path: Path, isUnquoted = false): Json {
    const member = (inner: Json, key: string | number) =>
      fill(inner, [...path, key], unquoted.get(value)?.has(String(key)));
    if (Array.isArray(value)) return value.map(member);
    if (isObject(value)) {
      const entries = Object.entries(value).map(
        ([key, inner]) => [fillText(key, path), member(inner ?? null, key)] as const,
      );
      if (new Set(entries.map(([key]) => key)).size < entries.length)
        throw new Fault('a variable makes a key the same as another in its mapping');
      return Object.fromEntries(entries);
    }
    if (typeof value !== 'string') return value;
    const text = fillText(value, path);
    const result = isUnquoted && text !== value ? typed(text, ALWAYS_TEXT.test(formatPointer(path))) : text;
    if (result !== text && secrets.some((secret) => text.includes(secret))) secrets.push(...leaves(result));
    return result;
  }

  return { value: hasOptedOut(object) ? object : fill(object, []), secrets };
}
