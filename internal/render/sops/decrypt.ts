// Decrypts one file with the sops program.
import { devNull } from 'node:os';
import { join as joinOnDisk } from 'node:path';
import { formatPointer, type Path } from '../../json-path.ts';
import { at, canonicalJson, isObject, type Json, leaves } from '../../json.ts';
import { TextSearch } from '../../text-search.ts';
import { digest, firstFew, truncate } from '../../text.ts';
import type { RenderContext } from '../context.ts';
import { MIB } from '../limits.ts';
import { decodeText } from '../manifests/documents.ts';
import { decodeBase64 } from '../manifests/scalars.ts';
import { parseDocuments } from '../manifests/yaml.ts';
import { Fault, inFile, TransientFault } from '../notices.ts';
import { fileWithStandIns } from '../origins/stand-ins.ts';
import { Checkout } from '../tools/checkout.ts';
import { runTool } from '../tools/tool.ts';
import type { Decryption } from '../types.ts';
import type { CloudKeys } from './cloud.ts';
import { CIPHER_MARK, type MasterKey, partsOf, readSopsFile, type SopsFile } from './file.ts';
import { addNetworkSettings, describeServiceFailure } from './network.ts';
import { lacksKeys, withStandIns } from './stand-ins.ts';

const NO_KEY_SERVICE = { name: 'this render', advice: 'it may ask no key service' };

interface Decrypted {
  bytes: Buffer;
  /** The values that were encrypted. */
  secrets: string[];
}

const EXIT = { badValue: [24, 25, 52], badMac: 51, noKey: 128 };
const CHANGED =
  'its MAC does not match, so it was changed after it was encrypted; restore it, and edit it with sops';
const CACHE_BYTES = 16 * MIB;

/** By a digest of the file and the keys, so that nobody gets what their own keys cannot open. Oldest first. */
const cache = new Map<string, Decrypted>();

function remember(key: string, result: Decrypted): Decrypted {
  cache.delete(key);
  cache.set(key, result);
  let total = [...cache.values()].reduce((sum, { bytes }) => sum + bytes.length, 0);
  for (const [oldest, { bytes }] of cache) {
    if (total <= CACHE_BYTES) break;
    cache.delete(oldest);
    total -= bytes.length;
  }
  return result;
}

/**
 * What names an object is no secret, though sops encrypts it by default.
 * @param cipher Undefined where all is encrypted.
 */
function valuesBehind(cipher: Json | undefined, plain: Json | undefined, path: Path): string[] {
  if (/^\/(apiVersion|kind|type|metadata\/name(space)?)$/.test(formatPointer(path))) return [];
  if (isObject(plain))
    return Object.keys(plain).flatMap((key) =>
      valuesBehind(cipher === undefined ? cipher : (at(cipher, key) ?? null), plain[key], [...path, key]),
    );
  // sops turns a comment in a list into an item, so positions do not match.
  if (cipher !== undefined && !canonicalJson(cipher).includes(CIPHER_MARK)) return [];
  const values = leaves(plain);
  return path[0] === 'data'
    ? [...values, ...values.flatMap((value) => decodeBase64(value)?.toString() ?? [])]
    : values;
}

const documentsIn = (text: string) =>
  [...parseDocuments(text)].flatMap((document) =>
    document instanceof Fault || document.value === null ? [] : [document.value],
  );

function secretsIn({ format }: SopsFile, cipher: string, plain: string): string[] {
  const assigned = () => plain.split('\n').map((line) => line.slice(line.indexOf('=') + 1));
  if (format === 'dotenv') return assigned();
  const documents = documentsIn(plain);
  // sops takes a name such as `values.yaml.enc` for that of a binary file.
  if (format === 'binary')
    return [plain, ...assigned(), ...documents.flatMap((document) => valuesBehind(undefined, document, []))];
  const encrypted = documentsIn(cipher);
  return documents.flatMap((document, index) => valuesBehind(encrypted[index] ?? null, document, []));
}

const titleOf = ({ type, fields }: MasterKey) =>
  truncate(
    `${type} ${leaves([fields.recipient, fields.fp, fields.arn, fields.resource_id, fields.name, fields.key_name].map((part) => part ?? null)).join()}`,
    150,
  );

interface Keys {
  secret: Decryption;
  cloud: CloudKeys;
}

async function runSops(context: RenderContext, file: SopsFile, { secret, cloud }: Keys): Promise<Buffer> {
  const types = [...new Set(file.keys.map(({ type }) => type))];
  const { credentialsIn } = await import('./credentials.ts');
  const credentials = await credentialsIn(secret, types);
  if (cloud.credential && types.includes(cloud.credential[0])) credentials.set(...cloud.credential);
  const holders = [...new Set([secret.title, secret.cloud?.title ?? secret.title])].join(' or the ');
  const noKey = `no key ${secret.cloud ? 'of' : 'in'} the ${holders} opens it; it is encrypted for ${firstFew(file.keys.map(titleOf)) || 'no known type of key'}`;
  const place = cloud.credential || cloud.failure ? ({ lacksCloudKey: true } as const) : {};
  const lacksKey = () => (cloud.failure ? new TransientFault(cloud.failure, place) : new Fault(noKey));
  if (credentials.size === 0) throw lacksKey();
  const services = file.keys.flatMap(({ type, fields }) => credentials.get(type)?.urlsOf(fields) ?? []);
  for (const service of services) {
    // What two programs might read in two ways is refused.
    const url =
      /^https?:\/\/[\w.:[\]-]+(\/[\w./-]*)?$/.test(service) && !service.includes('..')
        ? URL.parse(service)
        : null;
    if (!url) throw new Fault('its SOPS metadata names a key service by an address that is not valid');
    const { findLimit = () => NO_KEY_SERVICE } = context.surroundings;
    const limit = findLimit(url);
    if (limit)
      throw new Fault(
        `its key is at ${truncate(url.href, 200)}, which ${limit.name} does not allow; ${limit.advice}`,
      );
  }

  const checkout = new Checkout(context);
  checkout.files.set('file', Buffer.from(file.withOnly([...credentials.keys()])));
  for (const [name, content] of [...credentials.values()].flatMap(({ files }) => Object.entries(files)))
    checkout.files.set(name, Buffer.from(content));
  const network = services.length > 0 ? addNetworkSettings(checkout) : undefined;
  const { code, output, complaint } = await runTool('sops', checkout, (root) => {
    const inFolder = (name: string) => joinOnDisk(root, name);
    const own = [...credentials.values()].flatMap(({ env }) => Object.entries(env(inFolder)));
    return {
      args: [
        `--config=${devNull}`,
        'decrypt',
        `--input-type=${file.format}`,
        `--output-type=${file.format}`,
        inFolder('file'),
      ],
      env: { HOME: root, ...network?.(inFolder), ...Object.fromEntries(own) },
    };
  });
  if (code === 0) return output;

  // sops's own words may quote the file, or a key service's reply.
  if (code === EXIT.badMac)
    throw new Fault(
      `${CHANGED}. To keep an edit of its plain fields, check it and run sops --rotate --ignore-mac --in-place on the file`,
    );
  if (EXIT.badValue.includes(code ?? 0)) throw new Fault(CHANGED);
  if (code !== EXIT.noKey)
    throw new Fault(`sops cannot read it (exit status ${code ?? 0}); run sops decrypt on it to see why`);
  if (services.length === 0 || cloud.failure) throw lacksKey();
  throw new TransientFault(`${noKey}; the key service ${describeServiceFailure(complaint)}`, place);
}

async function decryptParts(
  context: RenderContext,
  path: string,
  parts: string[],
  keys: Keys,
): Promise<Decrypted> {
  const pieces: Buffer[] = [];
  const secrets: string[][] = [];
  for (const text of parts) {
    const file = readSopsFile(path, text);
    if (!file && text.includes(CIPHER_MARK)) throw new Fault(CHANGED);
    const plain = file ? await runSops(context, file, keys) : Buffer.from(text);
    // sops leaves out the line that begins a first document.
    if (file && pieces.length > 0) pieces.push(Buffer.from('---\n'));
    pieces.push(plain);
    if (file) secrets.push(secretsIn(file, text, plain.toString()));
  }
  return { bytes: Buffer.concat(pieces), secrets: secrets.flat() };
}

/** The file's plain text, or the same bytes where it is not encrypted or the track has no keys. */
export async function decrypted(
  context: RenderContext,
  path: string,
  bytes: Uint8Array,
): Promise<Uint8Array> {
  const secret = context.options.decryption;
  const text = secret ? decodeText(bytes).text.replace(/^\ufeff/, '') : '';
  if (!secret || !text.includes(CIPHER_MARK)) return bytes;
  const result = await inFile(path, async () => {
    const file = readSopsFile(path, text);
    if (!file) return undefined;
    if (lacksKeys(secret.data)) return withStandIns(path, file, text);
    const keysOfFile = () => partsOf(file, text).flatMap((part) => readSopsFile(path, part)?.keys ?? []);
    // This and the credentials load zod, which files that are not encrypted can do without.
    const { cloudKeysFor } = await import('./cloud.ts');
    const cloud = await cloudKeysFor(secret, keysOfFile, context.surroundings.askCloud);
    const key = digest(canonicalJson([secret.data, cloud.key ?? '', file.format, text]));
    const known = cache.get(key);
    if (known) return remember(key, known);
    return remember(key, await decryptParts(context, path, partsOf(file, text), { secret, cloud }));
  });
  if (!result) return bytes;
  const { standIn } = context.standIns ?? {};
  const replaced = standIn && fileWithStandIns(result.bytes.toString(), result.secrets, standIn);
  const left = replaced === undefined ? result.secrets : new TextSearch(result.secrets).foundIn(replaced);
  for (const value of left) context.secrets.add(value);
  return replaced === undefined ? result.bytes : Buffer.from(replaced);
}
