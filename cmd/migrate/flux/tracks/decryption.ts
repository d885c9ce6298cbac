// Finds out whether a Kustomization decrypts with a Secret's keys or with a cloud's key service.
import { SECRET } from '../../../../controllers/engine/index.ts';
import type { CloudProvider } from '../../../../internal/cloud/hosts.ts';
import { type JsonObject, objectAt, stringAt } from '../../../../internal/json.ts';
import type { NewTrack } from '../../unit.ts';
import type { Context } from '../context.ts';
import type { FluxObject } from '../read/objects.ts';
import type { KustomizationSpec } from '../read/specs.ts';
import { cloudIdentityFor } from './identity.ts';

/** How SOPS names such a key in a file, and the key of a login for it in Flux's Secret. */
const CLOUDS: { provider: CloudProvider; inFile: RegExp; inSecret: string }[] = [
  { provider: 'AWS', inFile: /arn:aws[\w-]*:kms:/, inSecret: 'sops.aws-kms' },
  { provider: 'Azure', inFile: /vault_url\W/, inSecret: 'sops.azure-kv' },
  { provider: 'GCP', inFile: /resource_id\W+projects\//, inSecret: 'sops.gcp-kms' },
];
const AGE_KEY = /BEGIN AGE ENCRYPTED/;
const OTHER_KEY = /BEGIN AGE ENCRYPTED|BEGIN PGP MESSAGE|vault_address\W/;

function keysOf({ lockdowns }: Context, namespace: string, secretName: string | undefined) {
  const flags = lockdowns.get('Kustomization');
  if (secretName !== undefined) return { secretName, secretNamespace: namespace };
  return flags?.ageSecret ? { secretName: flags.ageSecret, secretNamespace: flags.namespace } : undefined;
}

/** For a HelmRelease whose file has encrypted values. Its track's file is opened with the same keys. */
export function encryptionOf(
  context: Context,
  { encrypted, parent, notes }: FluxObject,
): NewTrack['encryption'] {
  if (!encrypted || !parent) return undefined;
  const { namespace, actual } = parent;
  const keys = keysOf(context, namespace, stringAt(actual, 'spec', 'decryption', 'secretRef', 'name'));
  if (!keys)
    notes.fault(
      `Flux decrypts it with the controller's keys: put those in the Secret ${namespace}/sops-keys`,
    );
  notes.remark(
    "its encrypted values stay so in the track's file: change them with sops edit, and mark a new one with # sops:enc. As in the HelmRelease, whoever can read the track in the cluster can read them",
  );
  return { ...encrypted, decryption: keys ?? { secretName: 'sops-keys', secretNamespace: namespace } };
}

export async function decryptionFields(
  context: Context,
  { namespace, notes, files }: FluxObject,
  { decryption }: KustomizationSpec,
): Promise<{ decryption?: JsonObject; cloudIdentity?: JsonObject }> {
  if (!decryption) return {};
  const { secretRef, serviceAccountName } = decryption;
  const { objects, lockdowns } = context;
  const keys = keysOf(context, namespace, secretRef?.name);
  // Of the controller's own Secret, Flux takes only the age keys.
  const isOpened = (text: string) => keys !== undefined && (secretRef ? OTHER_KEY : AGE_KEY).test(text);
  const encrypted: string[] = [];
  for await (const { text } of files?.texts() ?? [])
    if (text.includes('ENC[AES256_GCM,')) encrypted.push(text);
  const needed = serviceAccountName ? encrypted : encrypted.filter((text) => !isOpened(text));
  const named = CLOUDS.filter(({ inFile }) => needed.some((text) => inFile.test(text)));
  const cloud = named.find(({ inFile }) => needed.every((text) => inFile.test(text) || isOpened(text)));
  const own = keys ?? {};
  if (!cloud) {
    const opensAll = secretRef ? named.length === 0 : keys !== undefined && encrypted.every(isOpened);
    if (opensAll && (files ?? !serviceAccountName)) return { decryption: own };
    // Flux has nothing to decrypt either.
    if (files && encrypted.length === 0) {
      notes.remark(
        'spec.decryption names no Secret, and no file is encrypted: give the track decryption before you add one',
      );
      return {};
    }
    notes.fault(
      "spec.decryption uses the controller's keys, or no one cloud's key is known to open all files: set cloudIdentity, or put the keys in the Secret that the track names",
    );
    return { decryption: { secretName: 'sops-keys', secretNamespace: namespace, ...own } };
  }
  if (secretRef && !serviceAccountName) {
    const secret = await objects.findData({ kind: SECRET, namespace, name: secretRef.name });
    if (!secret)
      notes.remark(
        `its files need ${cloud.provider}'s key service: set cloudIdentity, unless the Secret of spec.decryption has ${cloud.inSecret}`,
      );
    if (!secret || cloud.inSecret in objectAt(secret, 'data')) return { decryption: own };
  }
  const account = serviceAccountName ?? lockdowns.get('Kustomization')?.decryptionAccount;
  return { decryption: own, cloudIdentity: cloudIdentityFor(cloud.provider, namespace, account, notes) };
}
