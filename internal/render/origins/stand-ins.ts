// Puts other values in place of each secret input of a render. Nothing that such a render gives is ever shown.
import {
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  listAt,
  mapValues,
  objectAt,
  parseJson,
  tryParseJson,
} from '../../json.ts';
import { parseDocuments, toYaml } from '../manifests/yaml.ts';
import { Fault } from '../notices.ts';
import type { AskCluster, JsonnetVariable, ObjectData, RenderOptions } from '../types.ts';

export type StandIn = (text: string) => string;

/** These switch whole parts of a chart on and off, and are guessed at the second try. */
const BOOLEAN = /^(true|false)\s*$/;
const JSON_PATCH_OP = /^(add|replace|remove|copy|move|test)$/;

function next(character: string): string {
  if (/\d/.test(character)) return String((Number(character) % 9) + 1);
  if (/z/i.test(character)) return character === 'z' ? 'a' : 'A';
  return /[a-y]/i.test(character) ? String.fromCharCode(character.charCodeAt(0) + 1) : 'x';
}

/** Differs at every place, so that no piece of a value can pass for something else. */
export const unlike: StandIn = (text) => (BOOLEAN.test(text) ? text : text.replace(/[^\n]/gu, next));

/** A value may be a template itself, which the chart runs with `tpl`. */
const ACTION_OR_WORD = /(\{\{[^}]*[\s.][^}]*\}\})|[\p{L}\d]+/gu;
const LAST_WORD = /[\p{L}\d]+(?=[^\p{L}\d]*$)/u;

const withOtherLetters: StandIn = (text) => text.replace(/[\p{L}\d]/gu, next);

/**
 * For a template that takes its value apart or checks it: a URL or a version keeps its punctuation.
 * @param literals What the templates have in quotes, such as `ClusterIP`. That stays as it is, and so do its words.
 */
export function alike(literals: ReadonlySet<string>): StandIn {
  const words = new Set([...literals].flatMap((literal) => literal.match(/\p{L}{3,}/gu) ?? []));
  const inAction: StandIn = (action) =>
    action.replace(/"[^"]*"|`[^`]*`/g, (quoted) =>
      literals.has(quoted.slice(1, -1)) ? quoted : withOtherLetters(quoted),
    );
  return (text) => {
    if (BOOLEAN.test(text) || literals.has(text)) return text;
    const pieces = [...text.matchAll(ACTION_OR_WORD)];
    if (pieces.length === 0) return unlike(text);
    if (pieces.every(([piece]) => words.has(piece))) return text.replace(LAST_WORD, withOtherLetters);
    return text.replace(ACTION_OR_WORD, (piece, action: string | undefined) =>
      action ? inAction(action) : words.has(piece) ? piece : withOtherLetters(piece),
    );
  };
}

const onlyFor = (secrets: readonly string[] = [], standIn: StandIn): StandIn => {
  const known = new Set(secrets);
  return (text) => (known.has(text) ? standIn(text) : text);
};

/** What names an object, or says where a patch goes, stays. */
function inObject(object: JsonObject, standIn: StandIn, kept: string[] = []): JsonObject {
  const isManifest = object.apiVersion !== undefined && object.kind !== undefined;
  const isPatch = typeof object.op === 'string' && JSON_PATCH_OP.test(object.op);
  const stays = isManifest ? ['apiVersion', 'kind'] : isPatch ? ['op', 'path', 'from'] : ['$patch', ...kept];
  return mapValues(object, (member, key) => {
    if (member === undefined || stays.includes(key)) return member;
    return isManifest && key === 'metadata' && isObject(member)
      ? inObject(member, standIn, ['name', 'namespace'])
      : inValue(member, standIn);
  });
}

function inValue(value: Json, standIn: StandIn): Json {
  if (Array.isArray(value)) return value.map((item) => inValue(item, standIn));
  if (isObject(value)) return inObject(value, standIn);
  if (typeof value === 'string') return standIn(value);
  if (value === null || typeof value === 'boolean' || standIn(String(value)) === String(value)) return value;
  return parseJson(String(value).replace(/(?<!e.*)\d/g, next));
}

/** Undefined unless the text is YAML of mappings or lists. */
function inDocuments(text: string, standIn: StandIn): string | undefined {
  const values = [...parseDocuments(text)].map((document) =>
    document instanceof Fault ? '' : document.value,
  );
  return values.every((value) => typeof value === 'object')
    ? values.map((value) => toYaml(inValue(value, standIn))).join('---\n')
    : undefined;
}

/** @param secrets The values that were encrypted. */
export function fileWithStandIns(text: string, secrets: string[], standIn: StandIn): string {
  // Jsonnet can import JSON, but not YAML.
  const json = tryParseJson(text);
  if (isObject(json)) return canonicalJson(inObject(json, onlyFor(secrets, standIn)));
  return (
    inDocuments(text, onlyFor(secrets, standIn)) ??
    text.replace(
      /^(#|[\w.-]+=(?!=|$))?(.*)/gm,
      (_, name: string | undefined, value: string) => (name ?? '') + standIn(value),
    )
  );
}

export function optionsWithStandIns(options: RenderOptions, standIn: StandIn): RenderOptions {
  const { helm, jsonnet, substitute, kustomize, generate, hiddenValues = [] } = options;
  const passedOn = onlyFor(hiddenValues, standIn);
  const asDocuments: StandIn = (text) => inDocuments(text, standIn) ?? standIn(text);
  // Code that is not JSON then fails to run, and so all that it gives is hidden.
  const inCode: StandIn = (code) => canonicalJson(inValue(parseJson(code), standIn));
  const inVariable = (variable: JsonnetVariable) => ({
    ...variable,
    value: onlyFor(
      hiddenValues,
      variable.code && tryParseJson(variable.value) !== undefined ? inCode : standIn,
    )(variable.value),
  });
  const inData = <T extends ObjectData>(source: T, replace: StandIn): T => ({
    ...source,
    data: mapValues(source.data, source.isSecret ? replace : onlyFor(hiddenValues, replace)),
  });
  return {
    ...options,
    hiddenValues: undefined,
    helm: {
      ...helm,
      values: helm.values && inObject(helm.values, passedOn),
      parameters: helm.parameters?.map(({ name, value }) => ({ name, value: passedOn(value) })),
      valuesFrom: helm.valuesFrom?.map((source) => inData(source, source.targetPath ? standIn : asDocuments)),
    },
    substitute: substitute && {
      values: mapValues(substitute.values ?? {}, passedOn),
      from: substitute.from.map((source) => inData(source, standIn)),
    },
    jsonnet: jsonnet && {
      ...jsonnet,
      extVars: jsonnet.extVars?.map(inVariable),
      tlas: jsonnet.tlas?.map(inVariable),
    },
    kustomize: kustomize && {
      ...kustomize,
      patches: kustomize.patches?.map((patch) => inObject(patch, onlyFor(hiddenValues, asDocuments))),
      images: kustomize.images?.map((image) => inObject(image, passedOn)),
    },
    generate: generate && {
      ...generate,
      list: generate.list?.map((item) => inObject(item, passedOn)),
      template: inObject(generate.template, passedOn),
    },
  };
}

export const isLookupOfSecrets = (path: string) => /^\/api\/v1\/(namespaces\/[^/]+\/)?secrets\b/.test(path);

export function lookupsWithStandIns(ask: AskCluster, standIn: StandIn): AskCluster {
  const inBase64: StandIn = (text) =>
    Buffer.from(standIn(Buffer.from(text, 'base64').toString())).toString('base64');
  // kubectl copies the values into an annotation.
  const inSecret = (secret: Json): JsonObject => ({
    ...objectAt(secret),
    metadata: {
      ...objectAt(secret, 'metadata'),
      annotations: inObject(objectAt(secret, 'metadata', 'annotations'), (text) =>
        text.startsWith('{') ? standIn(text) : text,
      ),
    },
    data: inObject(objectAt(secret, 'data'), inBase64),
  });
  return async (path) => {
    const { hiddenValues = [], ...answer } = await ask(path);
    const isSecret = answer.code === 200 && isLookupOfSecrets(path);
    if (!isSecret && hiddenValues.length === 0) return answer;
    const found = inObject(objectAt(parseJson(answer.body)), onlyFor(hiddenValues, standIn));
    const secrets = () =>
      found.items ? { ...found, items: listAt(found, 'items').map(inSecret) } : inSecret(found);
    return { ...answer, body: canonicalJson(isSecret ? secrets() : found) };
  };
}
