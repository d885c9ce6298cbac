// Finds the values of a HelmRelease that SOPS has encrypted, so that its track's file can have them encrypted too.
import { parsePointer, withValue } from '../../../../internal/json-path.ts';
import {
  at,
  canonicalJson,
  isObject,
  type Json,
  jsonEqual,
  type JsonObject,
  objectAt,
} from '../../../../internal/json.ts';
import { memoized, remembered } from '../../../../internal/remember.ts';
import { readableDocuments } from '../../../../internal/render/manifests/yaml.ts';
import { Fault } from '../../../../internal/render/notices.ts';
import { CIPHER_MARK, partsOf, readSopsFile, type SopsFile } from '../../../../internal/render/sops/file.ts';
import { ciphersIn, standIn } from '../../../../internal/render/sops/stand-ins.ts';
import { decrypt, encrypt, placeholderFor, type Recipients, recipientsIn } from '../../sops.ts';
import type { Context } from '../context.ts';
import type { Files, FluxObject } from './objects.ts';
import type { Declared } from './provenance.ts';

/** One encrypted value in a HelmRelease, or in a patch for one. */
interface Cipher {
  text: string;
  pointer: string;
  path: string[];
  standIn: Json;
  fileName: string;
  file: SopsFile;
  document: JsonObject;
  /** Of the document in its file. */
  index: number;
}

const documentsIn = (text: string | undefined) => readableDocuments(text).filter(isObject);

function ciphersOfFile(fileName: string, whole: string): Cipher[] {
  const all = readSopsFile(fileName, whole);
  return (all ? partsOf(all, whole) : []).flatMap((part) => {
    const [file, documents] = [readSopsFile(fileName, part), documentsIn(part)];
    if (!file) return [];
    return [...ciphersIn(file, part)].flatMap(([key, text]) => {
      const [, number = '1', pointer = ''] = /^(?:#(\d+))?(\/spec\/values\/.*)/s.exec(key) ?? [];
      const index = Number(number) - 1;
      const [path, document] = [parsePointer(pointer), documents[index]];
      return path && document?.kind === 'HelmRelease'
        ? { text, pointer, path, standIn: standIn(text), fileName, file, document, index }
        : [];
    });
  });
}

const ciphersOf = memoized(async (files: Files) => {
  const found: Cipher[] = [];
  for await (const { path, text } of files.texts())
    try {
      if (text.includes(CIPHER_MARK) && text.includes('HelmRelease'))
        found.push(...ciphersOfFile(path, text));
    } catch (error) {
      // The build has succeeded, so it does not use this file.
      if (!(error instanceof Fault)) throw error;
    }
  return found;
});

/** A build has left a stand-in for each. That of a boolean is always true, so there the document must be known. */
function ciphersBehind({ name }: FluxObject, written: JsonObject, all: Cipher[]): Cipher[] {
  const fitting = all.filter((one) => at(written, ...one.path) === one.standIn);
  const used = new Set(fitting.filter((one) => one.standIn !== true).map(({ document }) => document));
  return fitting.filter(({ document }) => used.has(document) || at(document, 'metadata', 'name') === name);
}

const decrypted = memoized(async (file: SopsFile) => documentsIn(await decrypt(file)));
const trials = memoized<Context, Map<string, Promise<string | undefined>>>(() => new Map());

function canEncrypt(context: Context, recipients: Recipients): Promise<string | undefined> {
  return remembered(trials(context), canonicalJson(recipients), () =>
    encrypt(`trial: ${placeholderFor('')}\n`, { values: new Map(), recipients }),
  );
}

/** Gives their values, or says what to do. A cluster has them in plain text, so only a checkout needs a key. */
async function valuesOf(context: Context, parent: FluxObject, object: FluxObject, ciphers: Cipher[]) {
  const [recipients, ...others] = ciphers.map(({ document }) => recipientsIn(document.sops));
  if (!recipients || !others.every((one) => jsonEqual(one, recipients)))
    return 'encrypt its files for the same age or PGP keys, and no others';
  if (!(await canEncrypt(context, recipients)))
    return "install sops 3.10 or later, and import the file's public PGP keys if it has any";
  const values = new Map<string, Json>();
  for (const { text, path, file, fileName, index } of ciphers) {
    const whole = context.live ? context.objects.find(object)?.actual : (await decrypted(file))[index];
    const value = at(whole, ...path);
    if (!whole && !context.live) return `give sops a key for ${fileName}, as with SOPS_AGE_KEY_FILE`;
    if (value === undefined || value === '' || typeof value === 'object')
      return `let Flux apply ${fileName} first`;
    if (!context.live && at(parent.actual, 'spec', 'postBuild') && /\$[{$]/.test(String(value)))
      return `take the variables out of the encrypted values in ${fileName}`;
    values.set(placeholderFor(text), value);
  }
  return { values, recipients };
}

/** Puts placeholders for those values into the declaration. */
export async function withEncryptedValues(
  context: Context,
  parent: FluxObject,
  declared: Declared,
): Promise<Declared> {
  const { object, declaration } = declared;
  if (object.kind !== 'HelmRelease' || !declaration || !parent.files) return declared;
  const ciphers = ciphersBehind(object, declaration.written, await ciphersOf(parent.files));
  if (ciphers.length === 0) return declared;
  const encrypted = [...declaration.encrypted, ...ciphers.map(({ pointer }) => pointer)];
  const kept = await valuesOf(context, parent, object, ciphers);
  if (typeof kept === 'string') return { object, declaration: { ...declaration, encrypted, advice: kept } };
  const written = ciphers.reduce(
    (whole, { path, text }) => objectAt(withValue(whole, path, placeholderFor(text))),
    declaration.written,
  );
  return { object, declaration: { ...declaration, written, encrypted, kept } };
}
