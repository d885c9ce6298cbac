// Runs the person's own sops, with their keys. Plain text passes through pipes alone.
import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { canonicalJson, escapedForYaml, type Json, leaves, listAt, objectAt } from '../../internal/json.ts';
import { LIMITS } from '../../internal/render/limits.ts';
import { CIPHER_MARK, type SopsFile } from '../../internal/render/sops/file.ts';
import { digest } from '../../internal/text.ts';

/** Each is a list with commas, as in .sops.yaml. */
export type Recipients = Record<'age' | 'pgp', string>;

/** The values that a file is to hold only as cipher text, by the placeholders that stand for them until then. */
export interface Encrypted {
  values: Map<string, Json>;
  recipients: Recipients;
}

/** sops encrypts the values with this comment, and no others. */
const MARK = 'sops:enc';
const PLACEHOLDER = /sopsval[\da-f]{12}$/gm;
/** A key may ask for a passphrase or a touch. */
const inTurn = pLimit(1);

/** It follows from the old cipher text, so it is the same in every run, and tells nothing of the value. */
export const placeholderFor = (cipher: string) => `sopsval${digest(cipher).slice(0, 12)}`;

/** Undefined if it fails. Its own words may quote the input. */
function runSops(args: string[], input: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  return new Promise((done) => {
    execFile('sops', args, { env, maxBuffer: LIMITS.renderBytes }, (error, output) =>
      done(error ? undefined : output),
    )
      .stdin?.on('error', () => undefined)
      .end(input);
  });
}

/** Undefined for key groups, and for a key service: a file must not choose who gets the person's login. */
export function recipientsIn(metadata: Json | undefined): Recipients | undefined {
  const types = Object.keys(objectAt(metadata)).filter((type) => listAt(metadata, type).length > 0);
  const list = (type: string, field: string) =>
    leaves(listAt(metadata, type).map((key) => objectAt(key)[field] ?? ''))
      .sort()
      .join();
  return types.every((type) => type === 'age' || type === 'pgp')
    ? { age: list('age', 'recipient'), pgp: list('pgp', 'fp') }
    : undefined;
}

/** Undefined if none of the person's keys opens it. As in Flux, its plain fields may have been edited. */
export function decrypt(file: SopsFile): Promise<string | undefined> {
  const args = ['decrypt', '--ignore-mac', `--input-type=${file.format}`, '--output-type=yaml'];
  return inTurn(() => runSops([`--config=${devNull}`, ...args], file.withOnly(['age', 'pgp']), process.env));
}

const scalarOf = (value: Json) => escapedForYaml(canonicalJson(value));

/** Puts cipher text for the placeholders of a YAML file, whose rest stays free to edit. Undefined if sops fails. */
export async function encrypt(text: string, { values, recipients }: Encrypted): Promise<string | undefined> {
  const plain = text.replace(PLACEHOLDER, (one) => `${scalarOf(values.get(one) ?? one)} # ${MARK}`);
  const rule = { ...recipients, encrypted_comment_regex: `^ ${MARK}$`, mac_only_encrypted: true };
  // Other variables would add recipients.
  const { PATH, HOME, GNUPGHOME, SOPS_GPG_EXEC } = process.env;
  const folder = await mkdtemp(join(tmpdir(), 'gittrack-sops-'));
  try {
    const config = join(folder, 'config.yaml');
    await writeFile(config, canonicalJson({ creation_rules: [rule], stores: { yaml: { indent: 2 } } }));
    const args = [`--config=${config}`, 'encrypt', '--filename-override=track.yaml'];
    const output = await runSops(args, plain, { PATH, HOME, GNUPGHOME, SOPS_GPG_EXEC });
    // One more is the MAC.
    const wanted = text.split(CIPHER_MARK).length + (text.match(PLACEHOLDER)?.length ?? 0) + 1;
    return output?.split(CIPHER_MARK).length === wanted ? output : undefined;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
