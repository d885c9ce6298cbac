// Points a track at the Secret that a Flux source has. No credential is copied.
import { describe, DOCKER_CONFIG, SECRET } from '../../../../controllers/engine/index.ts';
import { type JsonObject, objectAt, stringAt } from '../../../../internal/json.ts';
import type { Notes } from '../../notes.ts';
import type { Context } from '../context.ts';
import type { FluxObject } from '../read/objects.ts';
import type { SourceSpec } from '../read/specs.ts';

const UNSUPPORTED_KEYS = Object.entries({
  bearerToken: 'put the token under password, beside a username',
  caFile: 'copy that to the key ca.crt',
  certFile: 'client certificates are not supported, so give it a login',
  'tls.crt': 'client certificates are not supported, so give it a login',
});

export interface Credentials {
  /** For `helm.chart`. */
  secret: { secretName: string; secretNamespace: string };
  deployKey: JsonObject;
}

function keyOf(source: FluxObject, { provider, secretRef }: SourceSpec, keys: string[]): JsonObject {
  if (source.kind !== 'GitRepository') return { key: secretRef ? DOCKER_CONFIG : 'ca.crt' };
  if (provider === 'github' || keys.includes('githubAppID'))
    return { key: 'githubAppPrivateKey', type: 'GitHubApp' };
  return /^https?:/.test(stringAt(source.actual, 'spec', 'url') ?? '')
    ? { key: 'username', type: 'HTTPBasicAuth' }
    : { key: 'identity', type: 'SSH' };
}

export async function credentialsOf(
  { objects }: Context,
  source: FluxObject,
  spec: SourceSpec,
  notes: Notes,
): Promise<Credentials | undefined> {
  const { namespace } = source;
  const { provider = 'generic', secretRef, certSecretRef, serviceAccountName } = spec;
  const fault = (text: string) => {
    notes.fault(`${describe(source)}: ${text}`);
  };
  if (!secretRef && (provider !== 'generic' || serviceAccountName))
    fault(
      `spec.${serviceAccountName ? 'serviceAccountName' : 'provider'} logs in without a Secret, which is not converted: set cloudIdentity in the track, or name a Secret with a login`,
    );
  const name = (secretRef ?? certSecretRef)?.name;
  if (name === undefined) return undefined;

  // A checkout may lack the Secret. Its keys are then taken to be the usual ones.
  const keys = Object.keys(objectAt(await objects.findData({ kind: SECRET, namespace, name }), 'data'));
  const title = `Secret ${namespace}/${name}`;
  if (certSecretRef && certSecretRef.name !== name && !keys.includes('ca.crt'))
    fault(`spec.certSecretRef is a second Secret: copy its ca.crt to the ${title}`);
  for (const [key, advice] of UNSUPPORTED_KEYS)
    if (keys.includes(key)) fault(`the ${title} has ${key}: ${advice}`);
  const key = keyOf(source, spec, keys);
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
