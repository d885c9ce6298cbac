// Gives an Application's tracks no more rights than its AppProject gave it, and the project's windows.
import { CONTROLLER_NAMESPACE } from '../../../../api/v1alpha1/installation.ts';
import { describe } from '../../../../controllers/engine/index.ts';
import { at, type JsonObject, leaves, listAt, objectAt, stringAt } from '../../../../internal/json.ts';
import { selects } from '../../../../internal/kube/selector.ts';
import { memoized, remembered } from '../../../../internal/remember.ts';
import { readableDocuments } from '../../../../internal/render/manifests/yaml.ts';
import { firstFew, matchesWildcards } from '../../../../internal/text.ts';
import { unlessEmpty } from '../../manifests.ts';
import { Notes } from '../../notes.ts';
import type { Content } from '../application/contents.ts';
import { isAnyCluster } from '../installation/destination.ts';
import { Installation } from '../installation/installation.ts';
import type { Job, Spec } from '../job.ts';
import { projectSpec, read, type Source } from '../schemas.ts';
import { hasPlaceholder } from '../set/template.ts';
import {
  EVERY_KIND,
  hasLimits,
  matches,
  namespacesIn,
  normalUrl,
  permits,
  permitsContent,
  type Project,
} from './limits.ts';
import { type Account, accountNameOf, type Reach } from './rbac.ts';
import { bindingsOfRoles } from './roles.ts';

export interface Rights {
  /** Set for a GitTrack. */
  namespace?: string | undefined;
  account?: Account | undefined;
  /** Set where the folder gets the account and its roles. */
  reach?: Reach | undefined;
}

const ANYWHERE = { sourceRepos: ['*'], sourceNamespaces: ['*'] };

const nameOf = ({ app }: Job) => app.spec.project || 'default';

/** Argo CD creates it so. */
const DEFAULT_PROJECT = {
  metadata: { name: 'default' },
  spec: {
    ...ANYWHERE,
    destinations: [{ server: '*', namespace: '*' }],
    clusterResourceWhitelist: EVERY_KIND,
  },
};

const readProject = memoized((object: JsonObject) => {
  const [notes, title] = [new Notes(), `the AppProject ${stringAt(object, 'metadata', 'name') ?? ''}`];
  const spec = read(projectSpec, object.spec, `${title}: spec`, notes) ?? {};
  const patterns = [
    spec.destinations,
    spec.sourceRepos,
    spec.clusterResourceBlacklist,
    spec.namespaceResourceBlacklist,
  ];
  if (patterns.flatMap((list) => leaves(list)).some((one) => /[[{]/.test(one)))
    notes.fault(`${title} has a pattern with { or [, which is not read: write an entry for each name`);
  return { spec, notes, byCluster: new Map<string, Project>() };
});

const globalProjectsOf = memoized((argo: Installation) =>
  readableDocuments(argo.settings().get('globalProjects')).flatMap((list) => listAt(list)),
);

/** Undefined where a checkout lacks it. */
export function projectOf(job: Job): Project | undefined {
  const { argo, cluster, live, notes } = job;
  const name = nameOf(job);
  const object = argo.find('AppProject', name) ?? (name === 'default' ? DEFAULT_PROJECT : undefined);
  if (object) {
    const { spec, notes: own, byCluster } = readProject(object);
    notes.include(own);
    for (const global of globalProjectsOf(argo))
      if (
        at(global, 'projectName') !== name &&
        selects(at(global, 'labelSelector'), objectAt(object, 'metadata', 'labels'))
      )
        notes.fault(
          `the AppProject ${name} inherits from one in globalProjects: copy the limits and windows of that into it`,
        );
    return remembered(byCluster, `${cluster.name} ${cluster.server}`, () => {
      const namespaces = namespacesIn(spec, isAnyCluster(cluster) ? undefined : cluster);
      return {
        ...spec,
        namespaces,
        namespacesAnywhere: cluster.secretName ? namespacesIn(spec, undefined) : namespaces,
      };
    });
  }
  if (live) notes.fault(`the AppProject ${name} does not exist, so Argo CD syncs nothing: create it first`);
  else
    notes.remark(
      `the AppProject ${name} is not in this checkout: convert on the cluster to get its limits and windows`,
    );
  return undefined;
}

export function reportRefusals(job: Job, project: Project, sources: Source[]): void {
  const { app, argo, notes } = job;
  const { sourceRepos = [], sourceNamespaces = [], signatureKeys = [], sourceIntegrity } = project;
  const title = `the AppProject ${nameOf(job)}`;
  const { namespace = '' } = app.spec.destination;
  const refused = [
    // RBAC refuses what a placeholder may come to stand for.
    namespace &&
      !hasPlaceholder(namespace) &&
      !isAnyCluster(job.cluster) &&
      !permits(project.namespaces, namespace) &&
      'spec.destination',
    !sources.every(
      ({ repoURL }) => hasPlaceholder(repoURL) || permits(sourceRepos.map(normalUrl), normalUrl(repoURL)),
    ) && 'the repository',
    app.namespace !== argo.namespace &&
      !permits(sourceNamespaces, app.namespace) &&
      `Applications in ${app.namespace}`,
  ];
  for (const what of refused)
    if (what)
      notes.fault(
        `${title} does not permit ${what}, so Argo CD refuses to sync: decide whether the track may`,
      );
  if (signatureKeys.length > 0 || sourceIntegrity)
    notes.fault(`${title} demands signatures: put the public keys in a Secret, and name that in verify`);
}

function impersonated(
  { argo, app, cluster, notes }: Job,
  { destinationServiceAccounts = [] }: Project,
): Rights['account'] {
  if (argo.settings().get('application.sync.impersonation.enabled') !== 'true') return undefined;
  const { namespace: destination } = app.spec.destination;
  const rule = destinationServiceAccounts.find(
    ({ server, namespace = '' }) => matches(server, cluster.server) && matches(namespace, destination ?? ''),
  );
  const [name, namespace = destination || app.namespace] =
    rule?.defaultServiceAccount?.split(':').reverse() ?? [];
  if (!name)
    notes.fault('no entry of destinationServiceAccounts matches it, so Argo CD refuses to sync: add one');
  return name ? { namespace, name } : undefined;
}

/**
 * @param contents Unset where they are not known.
 * @param hasLogin Whether it reads with Argo CD's credentials or identity.
 */
export function rightsFor(
  job: Job,
  project: Project | undefined,
  contents: Content[] | undefined,
  hasLogin: boolean,
): Rights {
  const { namespace: destination } = job.app.spec.destination;
  const { secretName: cluster } = job.cluster;
  const [name, title] = [nameOf(job), `the AppProject ${nameOf(job)}`];
  if (!project) return rightsWithoutProject(job, contents);
  const given = impersonated(job, project);
  const isLimited = hasLimits(project);
  // A namespace's users could not read Argo CD's credentials, so a track that needs them stays out of it.
  const isConfined =
    isLimited &&
    project.namespaces.every((one) => one === destination) &&
    !project.clusterResourceWhitelist?.length &&
    !(hasLogin || cluster);
  const namespace = isConfined && (given?.namespace ?? destination) === destination ? destination : undefined;
  const viewers = bindingsOfRoles(job, name, project, given ? undefined : namespace);
  if (!isLimited) return { account: given };

  const refused = (contents ?? []).filter((content) => !permitsContent(project, content));
  if (refused.length > 0)
    job.notes.fault(
      `${title} does not permit ${firstFew(refused.map(({ identity }) => describe(identity)))}, so Argo CD refuses to sync: decide whether the track may`,
    );
  if (given) {
    job.notes.remark(
      `only the ServiceAccount ${given.name} limits the track: check that its roles are within ${title}`,
    );
    return { namespace, account: given };
  }
  const account = { namespace: namespace ?? CONTROLLER_NAMESPACE, name: accountNameOf(name) };
  job.notes.remark(
    `the folder has the ServiceAccount ${account.name}, with roles that stand for ${title}: a further namespace needs a RoleBinding there`,
  );
  if (cluster)
    job.notes.remark(
      `its account must be in its cluster, as in any that you add: kubectl apply --context CONTEXT -f ${job.target.folder}/rights-in/${cluster}`,
    );
  return { namespace, account, reach: { name, project, account, cluster, destination, contents, viewers } };
}

/** With no limits to go by, the track gets no more than its destination. */
function rightsWithoutProject(job: Job, contents: Content[] = []): Rights {
  const { namespace } = job.app.spec.destination;
  const elsewhere = contents.filter(({ identity }) => identity.namespace !== namespace);
  if (namespace && elsewhere.length === 0 && !job.cluster.secretName) return { namespace };
  job.notes.fault(
    `it reaches ${firstFew(elsewhere.map(({ identity }) => describe(identity))) || 'several namespaces or another cluster'}, and only the AppProject ${nameOf(job)} tells whether it may: convert on the cluster`,
  );
  return { account: { namespace: CONTROLLER_NAMESPACE, name: accountNameOf(nameOf(job)) } };
}

export function windowsOf(job: Job, { syncWindows = [] }: Project): Spec['windows'] {
  const { name, spec } = job.app;
  const windows = syncWindows.filter(({ applications = [], namespaces = [], clusters = [], andOperator }) => {
    const lists: [string[], string[]][] = [
      [applications, [name]],
      [namespaces, [spec.destination.namespace ?? '']],
      [clusters, [job.cluster.name, job.cluster.server]],
    ];
    const answers = lists
      .filter(([patterns]) => patterns.length > 0)
      .map(([patterns, texts]) => patterns.some((one) => texts.some((text) => matchesWildcards(one, text))));
    return answers.includes(true) && !(andOperator && answers.includes(false));
  });
  if (job.isTemplate && windows.length < syncWindows.length)
    job.notes.fault(
      `a window of the AppProject ${nameOf(job)} may cover only some of the tracks: add it to those`,
    );
  if (windows.some(({ manualSync }) => manualSync))
    job.notes.remark('for manualSync in a window of the project, use gittrack sync --force');
  const converted = windows.map(({ kind, schedule, duration, timeZone }) => ({
    kind: kind === 'allow' ? ('Allow' as const) : ('Deny' as const),
    schedule,
    duration,
    timeZone: timeZone || undefined,
  }));
  return unlessEmpty(converted);
}
