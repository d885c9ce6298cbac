// The API server's refusal of an object, without any secret value that the object has or had.
import { type JsonObject, keysIn, leaves, objectAt } from '../../../../internal/json.ts';
import { HIDDEN, redactFreeText, redactMessage } from '../../../../internal/redact.ts';
import { valuesAt } from '../../../../internal/render/manifests/hidden.ts';
import { decodeDataOrEmpty } from '../child-data.ts';
import { liveHiddenFieldsOf } from '../hidden-fields.ts';
import type { Child } from '../model.ts';

const STRING = String.raw`"(?:[^"\\]|\\.)*"`;
/** Where a validation quotes a value: a string, a structure in JSON or in Go's notation, or a number. */
const VALUE = new RegExp(
  String.raw`((?:(?:Invalid|Unsupported|Duplicate) value|Not found): )(${STRING}|[\w.&*]*[{[(](?:${STRING}|[^"])*?[}\])](?=: |, \S+: [A-Z]|\]?$)|[\d.-]+)`,
  'gs',
);
/** What follows is from a webhook or a policy. */
const FREE_TEXT = /(?<=denied the request|denied request|failed calling webhook "[^"]*"):/;

/** Without the space after its colon, `{password:hunter2}` is all key. */
const withoutOddKeys = (text: string) =>
  text
    .replace(/\bdata\[(?![\w.-]*\]: ).*?\]: /gs, `data[${HIDDEN}]: `)
    .replace(/(\s\.)(?![\w.-]*: field not declared)\S[^\n]*?(: field not declared)/g, `$1${HIDDEN}$2`);

const dataOf = (secret: JsonObject) =>
  leaves(secret.data).flatMap((value) => [value, Buffer.from(value, 'base64').toString()]);

/**
 * @param fields The object's hidden fields.
 * @param live The refusal of an update may quote its values too.
 */
export function redactRefusal(
  message: string,
  object: JsonObject,
  fields: readonly string[] = [],
  live: JsonObject = {},
): string {
  const isSecret = object.apiVersion === 'v1' && object.kind === 'Secret';
  if (!isSecret && fields.length === 0) return message;
  const secrets = [object, live].flatMap((one) => [
    ...valuesAt(one, fields),
    ...(isSecret ? dataOf(one) : []),
  ]);
  const { name, namespace, labels } = objectAt(object, 'metadata');
  const hidden = new Set(secrets);
  const shown = isSecret ? leaves({ labels }) : [...leaves(object), ...keysIn(object)];
  const harmless = new Set([...leaves({ name, namespace }), ...shown.filter((text) => !hidden.has(text))]);

  const freeAt = message.search(FREE_TEXT);
  const own = (freeAt < 0 ? message : message.slice(0, freeAt))
    // The difference between the old and the new spec, in pieces and in a notation that changes with the version.
    .replace(/(pod updates may not change fields other than [^\n]*)\n.*/s, '$1')
    .replace(/(got &\w[\w.]*)\{.*/s, '$1')
    // A value shows only if it is known to be from a field that is not hidden, so an old one never does.
    .replace(VALUE, (whole, before: string, value: string) =>
      harmless.has(value.replace(/^"|"$/g, '')) ? whole : before + HIDDEN,
    );
  const redacted = redactMessage(isSecret ? withoutOddKeys(own) : own, secrets, harmless);
  if (freeAt < 0) return redacted;
  return isSecret
    ? `${redacted} (its words are hidden, since they may quote the Secret)`
    : redacted + redactFreeText(message.slice(freeAt), secrets, harmless);
}

/** The same for a request about a child's resource. */
export const redactRefusalFor = (child: Child, message: string) =>
  redactRefusal(message, decodeDataOrEmpty(child.spec.data), liveHiddenFieldsOf(child));
