import { API_VERSION, FleetAnnotation, GROUP, Label } from '../../api/v1alpha1/keys.ts';
import { clusterIdOf } from '../../controllers/engine/index.ts';
import { SECRETS } from '../../internal/kube/built-in.ts';
import { readPem } from '../../internal/kube/connection/credentials.ts';
import { loadKubeconfig } from '../../internal/kube/connection/kubeconfig.ts';
import { readCatalog } from '../../internal/kube/discovery.ts';
import { keyOf, readMeta, withMetadata } from '../../internal/kube/meta.ts';
import { create, find, patch } from '../../internal/kube/objects.ts';
import { run as install } from '../install.ts';
import { AS_CLI, connect, type KubeContext } from '../shared/access/cluster.ts';
import { registrationOf } from '../shared/access/targets.ts';
import { paragraph, tell } from '../shared/display/layout.ts';
import { print } from '../shared/display/terminal.ts';
import { listKind } from '../shared/reading/tracks.ts';
import { accountName, ensureNamespace, makeAccount, type Reach } from './account.ts';
import { connectToHub, type HubFlags } from './hub.ts';

interface AddFlags extends HubFlags, Reach {
  context: string;
  label?: string[];
  server?: string;
  image?: string;
}

const base64 = (text: string) => Buffer.from(text).toString('base64');

function labelsIn(texts: string[] = []): Record<string, string> {
  return Object.fromEntries(
    texts.map((text) => {
      const [, key, value = ''] = /^([^=]+)=(.*)$/.exec(text) ?? [];
      if (!key) throw new Error(`--label ${text} is not KEY=VALUE, such as ring=canary`);
      if (key.startsWith(`${GROUP}/`))
        throw new Error(`--label ${key} is one of gittrack's own: choose another key`);
      return [key, value];
    }),
  );
}

/** The context's cluster, with none of the user's login, files or proxy. */
async function addressForHub(flags: AddFlags) {
  const { cluster, server: own } = loadKubeconfig(flags);
  const server = flags.server ?? own.href.replace(/\/$/, '');
  const url = URL.canParse(server) ? new URL(server) : undefined;
  if (url?.protocol !== 'https:' || url.username || url.password)
    throw new Error('the hub needs an address such as https://host:port, with no login in it: pass --server');
  if (cluster['insecure-skip-tls-verify'])
    throw new Error(
      `the context ${flags.context} does not check its server's certificate: give it a certificate-authority`,
    );
  const ca = await readPem(
    'certificate-authority',
    cluster['certificate-authority'],
    cluster['certificate-authority-data'],
  );
  return {
    server,
    'certificate-authority-data': ca && base64(ca),
    'tls-server-name': flags.server ? undefined : cluster['tls-server-name'],
  };
}

async function installIfMissing(
  { client }: KubeContext,
  { kubeconfig, context, image }: AddFlags,
): Promise<void> {
  if (!(await readCatalog(client)).find(API_VERSION, 'GitTrack'))
    await install({ kubeconfig, context, image });
  else if (image)
    tell(
      'note',
      `gittrack is there already, so --image is not used: \`gittrack install --context ${context}\` upgrades it`,
    );
}

export async function run(name: string, flags: AddFlags): Promise<number> {
  const labels = { ...labelsIn(flags.label), [Label.cluster]: 'true' };
  const address = await addressForHub(flags);
  const [hub, target] = [connectToHub(flags), connect(flags)];
  const [hubId, id] = await Promise.all([clusterIdOf(hub.client), clusterIdOf(target.client)]);
  if (id === hubId)
    throw new Error(
      `the context ${flags.context} leads to the hub itself: name the hub with --hub-context, or make it the current context`,
    );
  // For its message where the hub lacks gittrack.
  await listKind(hub, 'GitTrack', hub.namespace);

  const place = { namespace: hub.namespace, name };
  const found = await find(hub.client, SECRETS, place);
  const existing = found && readMeta(found);
  const before = existing && registrationOf(existing);
  if (existing && !before)
    throw new Error(`the Secret ${keyOf(place)} exists, and is not from this command: choose another name`);
  if (before && before.id !== id)
    throw new Error(
      `${name} is registered as another cluster. If that was rebuilt, first run \`gittrack cluster remove ${name} -n ${place.namespace}\``,
    );
  const account = before?.account ?? accountName(hubId, place);
  const annotations = {
    [FleetAnnotation.registration]: `${id}/${account}`,
    ...(flags.sharedDashboard && { [FleetAnnotation.sharedDashboard]: 'true' }),
  };
  const blank = withMetadata({ apiVersion: 'v1', kind: 'Secret' }, { ...place, labels, annotations });
  const register = (secret: typeof blank, dryRun: boolean) =>
    existing
      ? patch(hub.client, SECRETS, existing, secret, { ...AS_CLI, dryRun })
      : create(hub.client, SECRETS, secret, { ...AS_CLI, dryRun });
  // A bad name or label, or a missing right, shows before the other cluster is touched.
  await register(blank, true);

  await installIfMissing(target, flags);
  if (await ensureNamespace(target.client, place.namespace))
    print(paragraph(`Made the namespace ${place.namespace} in ${name}, for the GitTracks that go there.`));
  const token = await makeAccount(target.client, { name: account, namespace: place.namespace }, hubId, flags);
  const kubeconfig = JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: address }],
    users: [{ name: account, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: account } }],
    'current-context': name,
  });
  await register({ ...blank, data: { kubeconfig: base64(kubeconfig) } }, false);
  const reach = flags.clusterWide ? 'any track' : `the GitTracks of the namespace ${place.namespace}`;
  print(paragraph(`Registered ${name} in the Secret ${keyOf(place)}, for ${reach}.`));
  if (flags.sharedDashboard)
    tell(
      'note',
      `the hub may impersonate anyone in ${name}, so whoever can read that Secret can administer it`,
    );
  if (/^https:\/\/(127\.|localhost\b|\[::1\])/.test(address.server))
    tell('note', `a hub in a pod cannot reach ${address.server}: give it another address with --server`);
  return 0;
}
