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

/** Stands for an encrypted boolean, which no search for its text would find. */
const SECRET_FLAG = 'fluxsecretflag';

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
  const found: { pointer: string; text: string; mayBeEncrypted: boolean }[] = [];
  object.isFromGit = true;

  function visit(value: Json | undefined, path: Path): Json | undefined {
    const [pointer, declared] = [formatPointer(path), at(written, ...path)];
    if (typeof declared === 'string' && kept?.values.has(declared)) return declared;
    const isVariable = typeof declared === 'string' && hasPlaceholder(declared);
    if (isVariable && KEEPS_VARIABLES.test(pointer) && jsonEqual(at(filled, ...path), value)) return declared;
    if (Array.isArray(value)) return value.map((item, index) => visit(item, [...path, index]) ?? null);
    if (isObject(value)) return mapValues(value, (member, key) => visit(member, [...path, key]));
    if (value === declared && !encrypted.includes(pointer)) return value;

    const isFree = MOVABLE.test(pointer) || FREE_TEXT.test(pointer);
    const isUnexplained = declaration ? encrypted.length > 0 : secrecy.isPossible;
    const mayBeEncrypted = encrypted.includes(pointer) || (isFree && isUnexplained);
    const isSecretFlag = mayBeEncrypted && typeof value === 'boolean' && MOVABLE.test(pointer);
    const [text = ''] = isSecretFlag ? [SECRET_FLAG] : leaves(value);
    if (isFree) object.isFromGit = false;
    if (
      mayBeEncrypted ||
      (!isLive && STAND_IN.test(text)) ||
      secrecy.known.some((secret) => secret.length >= SHORTEST_VALUE && text.includes(secret))
    )
      found.push({ pointer, text, mayBeEncrypted });
    return isSecretFlag ? text : value;
  }

  object.written = { ...object.actual, spec: objectAt(visit(object.actual.spec, ['spec'])) };
  const keptTexts = leaves([...(kept?.values.values() ?? [])].filter((value) => typeof value !== 'boolean'));
  object.secrets = [...found.map(({ text }) => text), ...keptTexts];
  object.encrypted = kept;
  const stuck = found.filter(({ pointer }) => !isLive || !MOVABLE.test(pointer));
  const fieldsOf = (some: typeof found) =>
    firstFew([...new Set(some.map(({ pointer }) => pointer.split('/').slice(1, 3).join('.')))]);
  // What a chart makes was never in Git.
  const leaving = found.filter((one) => one.mayBeEncrypted && object.parent?.kind !== 'HelmRelease');
  const remedy = declaration
    ? 'give it the values of Git, with each secret as a variable of an encrypted Secret'
    : "make its parent's files readable from here";
  if (stuck.length === 0 && leaving.length > 0)
    object.notes.fault(
      `what SOPS may have encrypted in ${fieldsOf(leaving)} would leave Git, for a Secret that only the cluster has: ${advice ?? remedy}, or accept that`,
    );
  if (stuck.length === 0) return;
  const fields = fieldsOf(stuck);
  object.withheld = isLive
    ? `${fields} may hold a secret, so no track is written: ${declaration ? 'take the value from a variable of a Secret' : "make its parent's files readable from here"}, or write the track by hand`
    : `${fields} has a value that is encrypted, or that only the cluster knows: ${advice ? `${advice}, or ` : ''}run this without --path`;
}
