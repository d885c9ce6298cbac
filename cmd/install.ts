import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { CONTROLLER_NAMESPACE } from '../api/v1alpha1/installation.ts';
import { Label } from '../api/v1alpha1/keys.ts';
import { describe } from '../controllers/engine/index.ts';
import { isObject, type JsonObject, listAt, objectAt, stringAt } from '../internal/json.ts';
import { CLUSTER_ROLE_BINDINGS, CRDS, DEPLOYMENTS, SECRETS } from '../internal/kube/built-in.ts';
import type { Client } from '../internal/kube/client.ts';
import { readCatalog } from '../internal/kube/discovery.ts';
import { readMeta } from '../internal/kube/meta.ts';
import { apply, find, listAll, type ResourceType } from '../internal/kube/objects.ts';
import { parseDocuments, parseObject } from '../internal/render/manifests/yaml.ts';
import { Fault } from '../internal/render/notices.ts';
import { firstFew, messageOf } from '../internal/text.ts';
import { type DashboardFlags, fitDashboard } from './installation/dashboard.ts';
import { AS_CLI, type ClusterFlags, connect } from './shared/access/cluster.ts';
import { tell } from './shared/display/layout.ts';
import { printObjects } from './shared/display/output.ts';
import { print } from './shared/display/terminal.ts';

interface InstallFlags extends ClusterFlags, DashboardFlags {
  export?: boolean;
  image?: string;
}

/** The build puts this module directly in dist/, so the path holds there too. */
const DEFAULT_OVERLAY = new URL('../config/default/', import.meta.url);
const DASHBOARD_OVERLAY = new URL('../config/dashboard/', import.meta.url);
const ESTABLISH_MS = 30_000;

/** Follows the `resources` of a kustomization, which is all that the shipped ones use. */
async function readOverlay(folder: URL): Promise<JsonObject[]> {
  const kustomization = parseObject(await readFile(new URL('kustomization.yaml', folder), 'utf8'));
  const paths = listAt(kustomization, 'resources').filter((path) => typeof path === 'string');
  const parts = paths.map(async (path) => {
    if (!path.endsWith('.yaml')) return readOverlay(new URL(`${path}/`, folder));
    return [...parseDocuments(await readFile(new URL(path, folder), 'utf8'))].flatMap((document) => {
      if (document instanceof Fault) throw document;
      return [document.value].filter(isObject);
    });
  });
  return (await Promise.all(parts)).flat();
}

function controllerIn(deployment: JsonObject | undefined): JsonObject | undefined {
  const containers = listAt(deployment, 'spec', 'template', 'spec', 'containers');
  return containers.filter(isObject).find(({ name }) => name === 'controller');
}

async function waitEstablished(client: Client, crd: JsonObject): Promise<void> {
  const meta = readMeta(crd);
  for (const end = performance.now() + ESTABLISH_MS; performance.now() < end; await sleep(100)) {
    const conditions = listAt(await find(client, CRDS, meta), 'status', 'conditions').filter(isObject);
    if (conditions.some(({ type, status }) => type === 'Established' && status === 'True')) return;
  }
  throw new Error(`the CRD ${meta.name} is not established: see \`kubectl describe crd ${meta.name}\``);
}

async function applyOne(client: Client, type: ResourceType | undefined, object: JsonObject): Promise<void> {
  const name = describe({ kind: stringAt(object, 'kind') ?? '', namespace: undefined, ...readMeta(object) });
  try {
    if (!type) throw new Error('the cluster does not serve its kind');
    const applied = await apply(client, type, object, AS_CLI);
    if (objectAt(applied, 'metadata').deletionTimestamp)
      throw new Error('it is being deleted; wait until it is gone');
    if (type.plural === CRDS.plural) await waitEstablished(client, object);
  } catch (error) {
    throw new Error(`cannot apply ${name}: ${messageOf(error)}`, { cause: error });
  }
  print([`Applied ${name}`]);
}

/** Who else has written the installation. The binding tells, since it is the same object in whichever namespace that is. */
async function checkOtherManagers(client: Client): Promise<void> {
  const binding = await find(client, CLUSTER_ROLE_BINDINGS, { name: 'gittrack-controller' });
  const { annotations = {}, labels = {} } = binding ? readMeta(binding) : {};
  const [release, namespace] = ['name', 'namespace'].map(
    (part) => annotations[`meta.helm.sh/release-${part}`],
  );
  // Helm's annotations outlast a take-over, which deletes the release's records.
  const records = { namespace, labelSelector: `owner=helm,name=${release ?? ''}`, metadataOnly: true };
  if (release && (await listAll(client, SECRETS, records)).length > 0)
    throw new Error(
      `the Helm release ${namespace ?? ''}/${release} manages this installation: run \`helm upgrade\`, or first \`helm uninstall\`, which keeps all tracks and workloads`,
    );
  const homes = listAt(binding, 'subjects').flatMap((subject) => stringAt(subject, 'namespace') ?? []);
  if (homes.length > 0 && !homes.includes(CONTROLLER_NAMESPACE))
    throw new Error(
      `gittrack is installed in the namespace ${firstFew(homes)}, and a second installation would take its rights away: upgrade it the way it was installed`,
    );
  // Not refused, since this is how to bring back a controller that a commit has broken. The label outlasts the track.
  if (labels[Label.managedBy] !== undefined)
    tell('note', 'if a track manages this installation, it will revert what differs from Git.');
}

export async function run(flags: InstallFlags): Promise<number> {
  if (flags.image !== undefined && !/^[\w][\w.:/@-]*$/.test(flags.image))
    throw new Error('--image takes the name of an image, such as registry.example.com/gittrack:0.3.0');
  const objects = await readOverlay(DEFAULT_OVERLAY);
  const deployment = objects.find(({ kind }) => kind === 'Deployment');
  const container = controllerIn(deployment);
  if (!deployment || !container) throw new Error('config/default holds no controller: reinstall the package');
  const placeholder = stringAt(container, 'image') ?? '';
  container.image = flags.image ?? placeholder;

  const withDashboard = async (client?: Client) => [
    ...objects,
    ...(await fitDashboard(await readOverlay(DASHBOARD_OVERLAY), container, flags, client)),
  ];

  if (flags.export) printObjects(await withDashboard(), 'yaml');
  else {
    const { client } = connect(flags);
    const catalog = await readCatalog(client);
    if (!catalog.find('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicy'))
      throw new Error(
        'the cluster serves no ValidatingAdmissionPolicies: upgrade it to Kubernetes 1.30 or later',
      );
    await checkOtherManagers(client);
    // An upgrade must not undo a setting such as --default-service-account, or a raised memory limit.
    const live = controllerIn(await find(client, DEPLOYMENTS, readMeta(deployment)));
    if (live)
      Object.assign(container, {
        image: flags.image ?? live.image,
        args: live.args,
        resources: live.resources,
      });
    for (const object of await withDashboard(client)) {
      const type = catalog.find(stringAt(object, 'apiVersion') ?? '', stringAt(object, 'kind') ?? '');
      await applyOne(client, type, object);
    }
    if (live) print(['Kept the arguments and resources of the existing Deployment.']);
    print([`Watch it start: kubectl rollout status -n ${CONTROLLER_NAMESPACE} deploy/gittrack`]);
  }
  if (flags.dashboardUrl)
    tell(
      'note',
      `the dashboard needs the Secret ${CONTROLLER_NAMESPACE}/gittrack-dashboard, and a proxy that ends TLS: see docs/operating/shared-dashboard.md`,
    );
  if (container.image === placeholder) {
    tell(
      'note',
      `no registry has the image ${placeholder}. Build it from the Dockerfile, and load it into your nodes, or push it and pass --image.`,
    );
  }
  return 0;
}
