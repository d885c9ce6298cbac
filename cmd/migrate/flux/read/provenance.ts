// Tells where each value of a Flux object comes from: plain text in Git, a variable, or a secret.
import { formatPointer, type Path } from '../../../../internal/json-path.ts';
import {
  at,
  isObject,
  type Json,
  jsonEqual,
  type JsonObject,
  leaves,
  mapValues,
  objectAt,
} from '../../../../internal/json.ts';
import { SHORTEST_VALUE } from '../../../../internal/redact.ts';
import { firstFew } from '../../../../internal/text.ts';
import type { Encrypted } from '../../sops.ts';
import type { FluxObject } from './objects.ts';
import { hasPlaceholder } from './placeholders.ts';

/** A track has these fields as they are, so they can keep a variable. */
const KEEPS_VARIABLES =
  /^\/spec\/(values|postBuild\/substitute|patches|images|postRenderers|commonMetadata|components|path|targetNamespace|releaseName|url|ref|version|inputs|resources|resourcesTemplate|verify\/matchOIDCIdentity|chart\/spec\/(chart|version))(\/|$)/;
/** These can go into a Secret. */
const MOVABLE = /^\/spec\/(values|postBuild\/substitute)\//;
const FREE_TEXT = /^\/spec\/(patches|postRenderers|inputs|resources|resourcesTemplate)(\/|$)/;
/** What a render puts for an encrypted value, and for a variable of an object that it cannot read. */
export const STAND_IN = /enc[\da-f]{13}/;

export interface Declaration {
  /** With every variable filled in. */
  filled: JsonObject;
  /** With placeholders. */
  written: JsonObject;
  /** The fields that are encrypted in Git, as JSON pointers. */
  encrypted: string[];
  /** Those of its Helm values that can stay encrypted, or else what it would take. */
  kept?: Encrypted;
  advice?: string;
}

export interface Declared {
  object: FluxObject;
  declaration: Declaration | undefined;
}

export interface Secrecy {
  /** The values of the Secrets that its parents take variables from. */
  known: string[];
  /** Whether a parent decrypts, or reads a Secret. */
  isPossible: boolean;
}

/** @param declaration Undefined where the parent's files could not be read, or lack the object. */
export function trace(
  object: FluxObject,
  declaration: Declaration | undefined,
  secrecy: Secrecy,
  isLive: boolean,
): void {
  const { filled, written, encrypted = [], kept, advice } = declaration ?? {};
  const found: { pointer: string; text: string }[] = [];
  object.isFromGit = true;

  function visit(value: Json | undefined, path: Path): Json | undefined {
    const [pointer, declared] = [formatPointer(path), at(written, ...path)];
    if (typeof declared === 'string' && kept?.values.has(declared)) return declared;
    const isVariable = typeof declared === 'string' && hasPlaceholder(declared);
    if (isVariable && KEEPS_VARIABLES.test(pointer) && jsonEqual(at(filled, ...path), value)) return declared;
    if (Array.isArray(value)) return value.map((item, index) => visit(item, [...path, index]) ?? null);
    if (isObject(value)) return mapValues(value, (member, key) => visit(member, [...path, key]));
    if (value === declared && !encrypted.includes(pointer)) return value;

    const [text = ''] = leaves(value);
    const isFree = MOVABLE.test(pointer) || FREE_TEXT.test(pointer);
    const isUnexplained = declaration ? encrypted.length > 0 : secrecy.isPossible;
    if (isFree) object.isFromGit = false;
    if (
      encrypted.includes(pointer) ||
      (isFree && isUnexplained) ||
      (!isLive && STAND_IN.test(text)) ||
      secrecy.known.some((secret) => secret.length >= SHORTEST_VALUE && text.includes(secret))
    )
      found.push({ pointer, text });
    return value;
  }

  object.written = { ...object.actual, spec: objectAt(visit(object.actual.spec, ['spec'])) };
  const keptTexts = leaves([...(kept?.values.values() ?? [])].filter((value) => typeof value !== 'boolean'));
  object.secrets = [...found.map(({ text }) => text), ...keptTexts];
  object.encrypted = kept;
  if (advice && isLive) object.notes.remark(`to keep its encrypted values in Git, ${advice}`);
  const stuck = found.filter(({ pointer }) => !isLive || !MOVABLE.test(pointer));
  const fields = firstFew([...new Set(stuck.map(({ pointer }) => pointer.split('/').slice(1, 3).join('.')))]);
  if (stuck.length === 0) return;
  object.withheld = isLive
    ? `${fields} may hold a secret, so no track is written: ${declaration ? 'take the value from a variable of a Secret' : "make its parent's files readable from here"}, or write the track by hand`
    : `${fields} has a value that is encrypted, or that only the cluster knows: ${advice ? `${advice}, or ` : ''}run this without --path`;
}
