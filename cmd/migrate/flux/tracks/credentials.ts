// Points a track at the Secret or the cloud identity that a Flux source has. No credential is copied.
import { describe, DOCKER_CONFIG, SECRET } from '../../../../controllers/engine/index.ts';
import { cloudSource } from '../../../../internal/cloud/hosts.ts';
import { type JsonObject, listAt, objectAt, stringAt, tryParseJson } from '../../../../internal/json.ts';
import { secretTextsOf } from '../../../../internal/kube/data.ts';
import type { Notes } from '../../notes.ts';
import type { Context } from '../context.ts';
import type { FluxObject } from '../read/objects.ts';
import type { SourceSpec } from '../read/specs.ts';
import { cloudIdentityFor, PROVIDERS } from './identity.ts';

const UNSUPPORTED_KEYS = Object.entries({
  bearerToken: 'put the token under password, beside a username',
  caFile: 'copy that to the key ca.crt',
  certFile: 'client certificates are not supported, so give it a login',
  'tls.crt': 'client certificates are not supported, so give it a login',
});

export interface Credentials {
  /** For `helm.chart`. */
  secret?: { secretName: string; secretNamespace: string };
  deployKey?: JsonObject;
  cloudIdentity?: JsonObject;
}

type Login = Pick<SourceSpec, 'provider' | 'secretRef' | 'certSecretRef' | 'serviceAccountName'>;

/** The one of the account's imagePullSecrets that is for the URL. */
async function pullSecretOf(
  { objects }: Context,
  { namespace }: FluxObject,
  name: string,
  url: string,
  fault: (text: string) => void,
) {
  const account = await objects.findData({ kind: 'ServiceAccount', namespace, name });
  const title = `the ServiceAccount ${namespace}/${name}`;
  if (!account)
    fault(
      `${title} was not found, so its imagePullSecrets are not known: name the Secret with the login in the track`,
    );
  const names = listAt(account, 'imagePullSecrets').flatMap((one) => stringAt(one, 'name') ?? []);
  if (names.length < 2) return names[0];
  for (const one of names) {
    const config = secretTextsOf(await objects.findData({ kind: SECRET, namespace, name: one }))[
      DOCKER_CONFIG
    ];
    if (config === undefined) break;
    const hosts = Object.keys(objectAt(tryParseJson(config), 'auths')).map((key) =>
      key.replace(/^\w+:\/\/|\/$/g, ''),
    );
    if (hosts.includes(url.split('/')[2] ?? '')) return one;
  }
  fault(
    `${title} has several imagePullSecrets, and none is known to be for this registry: name one in the track`,
  );
  return undefined;
}

function keyOf(source: FluxObject, { provider, secretRef }: Login, keys: string[]): JsonObject {
  if (source.kind !== 'GitRepository') return { key: secretRef ? DOCKER_CONFIG : 'ca.crt' };
  if (provider === 'github' || keys.includes('githubAppID'))
    return { key: 'githubAppPrivateKey', type: 'GitHubApp' };
  return /^https?:/.test(stringAt(source.actual, 'spec', 'url') ?? '')
    ? { key: 'username', type: 'HTTPBasicAuth' }
    : { key: 'identity', type: 'SSH' };
}

export async function credentialsOf(
  context: Context,
  source: FluxObject,
  spec: Login,
  notes: Notes,
  url = stringAt(source.actual, 'spec', 'url') ?? '',
): Promise<Credentials | undefined> {
  const { objects, lockdowns } = context;
  const { kind, namespace } = source;
  const { provider = 'generic', certSecretRef, serviceAccountName } = spec;
  const fault = (text: string) => {
    notes.fault(`${describe(source)}: ${text}`);
  };
  const [isGit, isRegistry] = [kind === 'GitRepository', url.startsWith('oci:')];
  const cloud = PROVIDERS.get(provider);
  // For a registry, a Secret goes before the provider. For an index of charts, the provider means nothing.
  if (cloud && (isGit || (isRegistry && !spec.secretRef))) {
    if (!cloudSource(cloud, isGit ? 'git' : 'artifact', url))
      fault(
        `spec.provider is ${provider}, but a track sends that cloud's token to none but its own hosts: name a Secret with a login`,
      );
    if (certSecretRef)
      fault('spec.certSecretRef has no equivalent beside a cloud identity: have the controller trust the CA');
    const account = serviceAccountName ?? (lockdowns.get(kind) ?? lockdowns.get('source'))?.defaultAccount;
    return { cloudIdentity: cloudIdentityFor(cloud, namespace, account, notes) };
  }
  if (!cloud && !spec.secretRef && provider !== 'generic')
    fault(`spec.provider is ${provider}, with no Secret: name a Secret with a login`);
  const pullSecret =
    isRegistry && !spec.secretRef && serviceAccountName
      ? await pullSecretOf(context, source, serviceAccountName, url, fault)
      : undefined;
  const secretRef = pullSecret ? { name: pullSecret } : spec.secretRef;
  const name = (secretRef ?? certSecretRef)?.name;
  if (name === undefined) return undefined;

  // A checkout may lack the Secret. Its keys are then taken to be the usual ones.
  const keys = Object.keys(objectAt(await objects.findData({ kind: SECRET, namespace, name }), 'data'));
  const title = `Secret ${namespace}/${name}`;
  if (certSecretRef && certSecretRef.name !== name && !keys.includes('ca.crt'))
    fault(`spec.certSecretRef is a second Secret: copy its ca.crt to the ${title}`);
  for (const [key, advice] of UNSUPPORTED_KEYS)
    if (keys.includes(key)) fault(`the ${title} has ${key}: ${advice}`);
  const key = keyOf(source, { provider, secretRef }, keys);
  if (key.type === 'SSH' && keys.includes('password'))
    fault(`the SSH key in the ${title} has a passphrase: remove that`);
  if (
    key.type === 'HTTPBasicAuth' &&
    keys.length > 0 &&
    !keys.includes('username') &&
    !keys.includes('bearerToken')
  )
    fault(
      `the ${title} has no username: add one with a password, or remove deployKey and have the controller trust the CA`,
    );
  const secret = { secretName: name, secretNamespace: namespace };
  return { secret, deployKey: { ...secret, ...key } };
}
