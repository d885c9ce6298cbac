// Gives an Application's tracks no more rights than its AppProject gave it, and the project's windows.
import { describe } from '../../../../controllers/engine/index.ts';
import { firstFew, matchesWildcards } from '../../../../internal/text.ts';
import { CONTROLLER_NAMESPACE } from '../../../program.ts';
import { unlessEmpty } from '../../manifests.ts';
import type { Content } from '../contents.ts';
import type { Job, Spec } from '../job.ts';
import { IN_CLUSTER, type Project, projectSpec, read, type Source } from '../schemas.ts';
import {
  EVERY_KIND,
  hasLimits,
  namespacesOf,
  normalUrl,
  permits,
  permitsContent,
  matches,
} from './limits.ts';
import { accountNameOf, type Reach, type Account } from './rbac.ts';
import { hasPlaceholder } from '../set/template.ts';

export interface Rights {
  /** Set for a GitTrack. */
  namespace?: string | undefined;
  account?: Account | undefined;
  /** Set where the folder gets the account and its roles. */
  reach?: Reach | undefined;
}

const ANYWHERE = { sourceRepos: ['*'], sourceNamespaces: ['*'] };

const nameOf = ({ app }: Job) => app.spec.project || 'default';
/** Undefined where a checkout lacks it. */
export function projectOf(job: Job): Project | undefined {
  const { argo, live, notes } = job;
  const name = nameOf(job);
  const object = argo.find('AppProject', name);
  if (object) return read(projectSpec, object.spec, `the AppProject ${name}: spec`, notes) ?? {};
  // Argo CD creates it so.
  if (name === 'default')
    return {
      ...ANYWHERE,
      destinations: [{ server: '*', namespace: '*' }],
      clusterResourceWhitelist: EVERY_KIND,
    };
  if (live) notes.fault(`the AppProject ${name} does not exist, so Argo CD syncs nothing: create it first`);
  else
    notes.remark(
      `the AppProject ${name} is not in this checkout: convert on the cluster to get its limits and windows`,
    );
  return undefined;
}

export function reportRefusals(job: Job, project: Project, sources: Source[]): void {
  const { app, argo, notes } = job;
  const {
    sourceRepos = [],
    sourceNamespaces = [],
    signatureKeys = [],
    sourceIntegrity,
    roles = [],
  } = project;
  const title = `the AppProject ${nameOf(job)}`;
  const { namespace = '' } = app.spec.destination;
  const refused = [
    // RBAC refuses what a placeholder may come to stand for.
    namespace &&
      !hasPlaceholder(namespace) &&
      !permits(namespacesOf(project), namespace) &&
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
  if (roles.length > 0)
    notes.remark(`the roles of ${title} are not converted: grant rights on tracks with Kubernetes' RBAC`);
}

function impersonated({ argo, app }: Job, { destinationServiceAccounts = [] }: Project): Rights['account'] {
  if (argo.settings().get('application.sync.impersonation.enabled') !== 'true') return undefined;
  const { namespace: destination } = app.spec.destination;
  const rule = destinationServiceAccounts.find(
    ({ server, namespace = '' }) =>
      matches(server, IN_CLUSTER.server) && matches(namespace, destination ?? ''),
  );
  const [name, namespace = destination || app.namespace] =
    rule?.defaultServiceAccount?.split(':').reverse() ?? [];
  return name ? { namespace, name } : undefined;
}

/** @param contents Unset where they are not known. */
export function rightsFor(job: Job, project: Project | undefined, contents: Content[] | undefined): Rights {
  const { namespace: destination } = job.app.spec.destination;
  const title = `the AppProject ${nameOf(job)}`;
  if (!project) return rightsWithoutProject(job, contents);
  const given = impersonated(job, project);
  if (!hasLimits(project)) return { account: given };

  // A namespace's users could not read Argo CD's credentials, so a track that needs them stays out of it.
  const isConfined =
    namespacesOf(project).every((one) => one === destination) &&
    !project.clusterResourceWhitelist?.length &&
    job.logins.size === 0;
  const namespace = isConfined && (given?.namespace ?? destination) === destination ? destination : undefined;
  const account = given ?? { namespace: namespace ?? CONTROLLER_NAMESPACE, name: accountNameOf(nameOf(job)) };
  if (given) {
    job.notes.remark(
      `only the ServiceAccount ${account.name} limits the track: check that its roles are within ${title}`,
    );
    return { namespace, account };
  }
  const refused = (contents ?? []).filter((content) => !permitsContent(project, content));
  if (refused.length > 0)
    job.notes.fault(
      `${title} does not permit ${firstFew(refused.map(({ identity }) => describe(identity)))}, so Argo CD refuses to sync: decide whether the track may`,
    );
  job.notes.remark(
    `the folder has the ServiceAccount ${account.name}, with roles that stand for ${title}: a further namespace needs a RoleBinding there`,
  );
  return { namespace, account, reach: { name: nameOf(job), project, account, destination, contents } };
}

/** With no limits to go by, the track gets no more than its destination. */
function rightsWithoutProject(job: Job, contents: Content[] = []): Rights {
  const { namespace } = job.app.spec.destination;
  const elsewhere = contents.filter(({ identity }) => identity.namespace !== namespace);
  if (namespace && elsewhere.length === 0) return { namespace };
  job.notes.fault(
    `it reaches ${firstFew(elsewhere.map(({ identity }) => describe(identity))) || 'several namespaces'}, and only the AppProject ${nameOf(job)} tells whether it may: convert on the cluster`,
  );
  return { account: { namespace: CONTROLLER_NAMESPACE, name: accountNameOf(nameOf(job)) } };
}

export function windowsOf(job: Job, { syncWindows = [] }: Project): Spec['windows'] {
  const { name, spec } = job.app;
  const windows = syncWindows.filter(({ applications = [], namespaces = [], clusters = [], andOperator }) => {
    const lists: [string[], string[]][] = [
      [applications, [name]],
      [namespaces, [spec.destination.namespace ?? '']],
      [clusters, Object.values(IN_CLUSTER)],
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
