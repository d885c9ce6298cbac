// Fits the shared dashboard's manifests to the flags of `gittrack install`, and to what runs already.
import { CONTROLLER_NAMESPACE } from '../../api/v1alpha1/installation.ts';
import { isObject, type JsonObject, listAt } from '../../internal/json.ts';
import { CLUSTER_ROLES, DEPLOYMENTS } from '../../internal/kube/built-in.ts';
import type { Client } from '../../internal/kube/client.ts';
import { find } from '../../internal/kube/objects.ts';

export interface DashboardFlags {
  dashboardUrl?: string;
  oidcIssuer?: URL;
  oidcClientId?: string;
}

const NAME = 'gittrack-dashboard';

const containerIn = (deployment: JsonObject | undefined) =>
  listAt(deployment, 'spec', 'template', 'spec', 'containers')
    .filter(isObject)
    .find(({ name }) => name === 'dashboard');
const argumentsOf = (container: JsonObject) =>
  listAt(container, 'args').filter((one) => typeof one === 'string');

function setFlags(container: JsonObject, values: Record<string, string | undefined>): void {
  for (const [flag, value] of Object.entries(values)) {
    const others = argumentsOf(container).filter((one) => !one.startsWith(`--${flag}=`));
    if (value !== undefined) container.args = [...others, `--${flag}=${value}`];
  }
}

/**
 * Returns the objects to install, which are none where the dashboard is neither asked for nor there. It gives the
 * controller's container its part.
 */
export async function fitDashboard(
  objects: JsonObject[],
  controller: JsonObject,
  { dashboardUrl, oidcIssuer, oidcClientId }: DashboardFlags,
  client: Client | undefined,
): Promise<JsonObject[]> {
  const live = containerIn(
    client && (await find(client, DEPLOYMENTS, { namespace: CONTROLLER_NAMESPACE, name: NAME })),
  );
  const given = [dashboardUrl, oidcIssuer, oidcClientId].filter(Boolean).length;
  if (!live && given === 0) return [];
  if (!live && given < 3) throw new Error('--dashboard-url, --oidc-issuer and --oidc-client-id go together');

  const container = containerIn(objects.find(({ kind }) => kind === 'Deployment'));
  const role = objects.find(({ kind }) => kind === 'ClusterRole');
  if (!container || !role) throw new Error('config/dashboard is not whole: reinstall the package');
  Object.assign(
    container,
    { image: controller.image },
    live && { args: live.args, resources: live.resources },
  );
  const clusterName = /--cluster-name[= ](\S+)/.exec(argumentsOf(controller).join(' '))?.[1];
  setFlags(container, {
    'external-url': dashboardUrl,
    'oidc-issuer': oidcIssuer?.href,
    'oidc-client-id': oidcClientId,
    'cluster-name': clusterName,
  });
  setFlags(controller, { 'dashboard-url': dashboardUrl, 'preview-bind-address': dashboardUrl && ':8082' });

  // An upgrade must not widen whom it may impersonate.
  const liveRole = client && (await find(client, CLUSTER_ROLES, { name: NAME }));
  const impersonates = (rule: JsonObject) => listAt(rule, 'verbs').includes('impersonate');
  const rulesOf = (one: JsonObject) => listAt(one, 'rules').filter(isObject);
  if (liveRole)
    role.rules = [
      ...rulesOf(role).filter((rule) => !impersonates(rule)),
      ...rulesOf(liveRole).filter(impersonates),
    ];
  return objects;
}
