import { type JsonObject, objectAt } from '../../../../internal/json.ts';
import { HIDDEN, redact } from '../../../../internal/redact.ts';
import { valuesAt } from '../../../../internal/render/manifests/hidden.ts';
import { decodeDataOrEmpty } from '../child-data.ts';
import { liveHiddenFieldsOf } from '../hidden-fields.ts';
import type { Child } from '../model.ts';

/** Shorter values are hidden only as whole words, or nothing of the message would be left. */
const SHORT = 6;

const escapeForPattern = (text: string) => text.replace(/[^\w\s]/g, '\\$&');

/** The API server's refusal of a Secret, without anything that could be one of its values. */
function redactSecret(message: string, secret: JsonObject): string {
  // What a webhook or a policy says is free text, and may quote the old values too, which are not known here.
  let text = message
    .replace(
      /(denied the request|denied request|failed calling webhook "[^"]*"):.*/s,
      '$1 (its words are hidden, since they may quote the Secret)',
    )
    .replace(/(got &\w[\w.]*)\{.*/s, '$1')
    // Without the space after its colon, `{password:hunter2}` is all key.
    .replace(/\bdata\[(?![\w.-]*\]: ).*?\]: /gs, `data[${HIDDEN}]: `)
    .replace(/(\s\.)(?![\w.-]*: field not declared)\S[^\n]*?(: field not declared)/g, `$1${HIDDEN}$2`)
    .replace(/(Invalid value: )"(?:[^"\\]|\\.)*"/g, `$1${HIDDEN}`);
  const encoded = Object.values(objectAt(secret, 'data')).filter((value) => typeof value === 'string');
  const plain = encoded.map((value) => Buffer.from(value, 'base64').toString());
  const spellings = [...encoded, ...plain, ...plain.map((value) => JSON.stringify(value).slice(1, -1))];
  for (const value of spellings.map((spelling) => spelling.trim()).sort((a, b) => b.length - a.length)) {
    if (value.length >= SHORT) text = text.replaceAll(value, HIDDEN);
    else if (value)
      text = text.replace(new RegExp(`(?<![\\w(])${escapeForPattern(value)}(?![\\w)])`, 'g'), HIDDEN);
  }
  return text;
}

/**
 * The API server's refusal of an object, without any secret value.
 * @param fields The object's hidden fields.
 * @param live The refusal of an update may quote its values too.
 */
export function redactRefusal(
  message: string,
  object: JsonObject,
  fields: readonly string[] = [],
  live?: JsonObject,
): string {
  if (object.apiVersion === 'v1' && object.kind === 'Secret') return redactSecret(message, object);
  return redact(message, [...valuesAt(object, fields), ...valuesAt(live ?? {}, fields)]);
}

/** The same for a request about a child's resource. */
export const redactRefusalFor = (child: Child, message: string) =>
  redactRefusal(message, decodeDataOrEmpty(child.spec.data), liveHiddenFieldsOf(child));
