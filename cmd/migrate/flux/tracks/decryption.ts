// Finds out whether a Kustomization decrypts with a Secret's keys or with a cloud's key service.
import { SECRET } from '../../../../controllers/engine/index.ts';
import type { CloudProvider } from '../../../../internal/cloud/hosts.ts';
import { type JsonObject, objectAt } from '../../../../internal/json.ts';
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

export async function decryptionFields(
  { objects, lockdowns }: Context,
  { namespace, notes, files }: FluxObject,
  { decryption }: KustomizationSpec,
): Promise<{ decryption?: JsonObject; cloudIdentity?: JsonObject }> {
  if (!decryption) return {};
  const { secretRef, serviceAccountName } = decryption;
  const flags = lockdowns.get('Kustomization');
  const keys = secretRef
    ? { secretName: secretRef.name, secretNamespace: namespace }
    : flags?.ageSecret
      ? { secretName: flags.ageSecret, secretNamespace: flags.namespace }
      : undefined;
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
  const account = serviceAccountName ?? flags?.decryptionAccount;
  return { decryption: own, cloudIdentity: cloudIdentityFor(cloud.provider, namespace, account, notes) };
}
