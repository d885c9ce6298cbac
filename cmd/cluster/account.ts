// The hub's account in a target. Each registration has its own, so that removing one ends no other.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  HUB_DASHBOARD_RULES,
  HUB_IDENTITY_RULES,
  HUB_SECRET_RULES,
  HUB_TRACK_RULES,
} from '../../api/v1alpha1/hub-rights.ts';
import { CONTROLLER_NAMESPACE } from '../../api/v1alpha1/installation.ts';
import { FleetAnnotation } from '../../api/v1alpha1/keys.ts';
import { type JsonObject, objectAt } from '../../internal/json.ts';
import {
  CLUSTER_ROLE_BINDINGS,
  CLUSTER_ROLES,
  NAMESPACES,
  ROLE_BINDINGS,
  SECRETS,
  SERVICE_ACCOUNTS,
} from '../../internal/kube/built-in.ts';
import type { Client } from '../../internal/kube/client.ts';
import { secretTextsOf } from '../../internal/kube/data.ts';
import { hasCode } from '../../internal/kube/errors.ts';
import { keyOf, readMeta } from '../../internal/kube/meta.ts';
import { apply, create, find, remove, type ResourceType } from '../../internal/kube/objects.ts';
import { digest } from '../../internal/text.ts';
import { AS_CLI } from '../shared/access/cluster.ts';

const TOKEN_MS = 60_000;

export const accountName = (hubId: string, secret: { namespace: string; name: string }) =>
  `gittrack-hub-${digest(`${hubId} ${keyOf(secret)}`).slice(0, 10)}`;

export interface Account {
  name: string;
  /** Where its GitTracks run. */
  namespace: string;
}

export interface Reach {
  clusterWide?: boolean;
  copySecrets?: boolean;
  sharedDashboard?: boolean;
}

const rolesOf = (
  { name }: Account,
  { clusterWide = false, copySecrets = false, sharedDashboard = false }: Reach = {},
) => [
  { name: `${name}-identity`, rules: HUB_IDENTITY_RULES, isWanted: true, clusterWide: true },
  { name: `${name}-tracks`, rules: HUB_TRACK_RULES, isWanted: true, clusterWide },
  { name: `${name}-secrets`, rules: HUB_SECRET_RULES, isWanted: copySecrets, clusterWide },
  { name: `${name}-dashboard`, rules: HUB_DASHBOARD_RULES, isWanted: sharedDashboard, clusterWide: true },
];

/** Returns whether it was missing. */
export async function ensureNamespace(client: Client, name: string): Promise<boolean> {
  if (await find(client, NAMESPACES, { name })) return false;
  await create(client, NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, AS_CLI);
  return true;
}

/** Returns its token, which stays the same while the account does. It takes no right away. */
export async function makeAccount(
  client: Client,
  account: Account,
  hubId: string,
  reach: Reach,
): Promise<string> {
  const write = (type: ResourceType, kind: string, metadata: JsonObject, rest: JsonObject) => {
    const annotations = { [FleetAnnotation.hub]: hubId, ...objectAt(metadata, 'annotations') };
    return apply(
      client,
      type,
      { apiVersion: type.apiVersion, kind, metadata: { ...metadata, annotations }, ...rest },
      AS_CLI,
    );
  };
  const home = { namespace: CONTROLLER_NAMESPACE, name: account.name };
  await ensureNamespace(client, CONTROLLER_NAMESPACE);
  await write(SERVICE_ACCOUNTS, 'ServiceAccount', home, { automountServiceAccountToken: false });
  for (const { name, rules, clusterWide } of rolesOf(account, reach).filter(({ isWanted }) => isWanted)) {
    await write(CLUSTER_ROLES, 'ClusterRole', { name }, { rules });
    const binding = {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name },
      subjects: [{ kind: 'ServiceAccount', ...home }],
    };
    if (clusterWide) await write(CLUSTER_ROLE_BINDINGS, 'ClusterRoleBinding', { name }, binding);
    else await write(ROLE_BINDINGS, 'RoleBinding', { namespace: account.namespace, name }, binding);
  }
  // A token from a TokenRequest expires, and nothing on the hub could ask for the next.
  const type = 'kubernetes.io/service-account-token';
  const annotations = { 'kubernetes.io/service-account.name': account.name };
  const secret = readMeta(await write(SECRETS, 'Secret', { ...home, annotations }, { type }));
  for (const end = performance.now() + TOKEN_MS; performance.now() < end; await sleep(100)) {
    const { token } = secretTextsOf((await find(client, SECRETS, secret)) ?? {});
    if (token) return token;
  }
  throw new Error(
    `the cluster has put no token into the Secret ${keyOf(secret)}: see whether its token controller runs`,
  );
}

/** The bindings go first, so that whatever fails later leaves an account with no rights. */
export async function removeAccount(client: Client, account: Account): Promise<void> {
  const roles = rolesOf(account).map(({ name }) => ({ namespace: account.namespace, name }));
  const objects = [
    ...[CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS, CLUSTER_ROLES].flatMap((type) =>
      roles.map((role) => ({ type, ...role })),
    ),
    ...[SECRETS, SERVICE_ACCOUNTS].map((type) => ({
      type,
      namespace: CONTROLLER_NAMESPACE,
      name: account.name,
    })),
  ];
  for (const { type, ...name } of objects) {
    const object = await find(client, type, name);
    if (!object) continue;
    await remove(client, type, readMeta(object), 'Background').catch((error: unknown) => {
      if (!hasCode(error, 404)) throw error;
    });
  }
}
