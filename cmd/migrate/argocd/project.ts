// Gives an Application's tracks no more rights than its AppProject gave it, and the project's windows.
import { describe } from '../../../controllers/engine/index.ts';
import { firstFew, matchesWildcards } from '../../../internal/text.ts';
import { CONTROLLER_NAMESPACE } from '../../program.ts';
import { unlessEmpty } from '../manifests.ts';
import type { Content } from './contents.ts';
import type { Job, Spec } from './job.ts';
import { IN_CLUSTER, type Project, projectSpec, read, type Source } from './schemas.ts';

export interface Rights {
  /** Set for a GitTrack. */
  namespace?: string | undefined;
  account?: { namespace: string; name: string } | undefined;
}

const EVERY_KIND = [{ group: '*', kind: '*' }];
const ANYWHERE = { sourceRepos: ['*'], sourceNamespaces: ['*'] };

const nameOf = ({ app }: Job) => app.spec.project || 'default';
const isDenial = (pattern = '') => pattern.startsWith('!');
const matches = (pattern: string | undefined, text: string): boolean =>
  pattern !== undefined &&
  (isDenial(pattern) ? !matches(pattern.slice(1), text) : matchesWildcards(pattern, text));
const permits = (patterns: string[], text: string) =>
  patterns.some((one) => matches(one, text)) && patterns.filter(isDenial).every((one) => matches(one, text));
const hasEveryKind = (rules: Project['clusterResourceWhitelist'] = []) =>
  rules.some(({ group, kind, name = '*' }) => group === '*' && kind === '*' && name === '*');

export function projectOf(job: Job): Project {
  const { argo, app, live, notes } = job;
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
  return { ...ANYWHERE, destinations: [{ server: '*', namespace: app.spec.destination.namespace ?? '' }] };
}

/** The patterns of the namespaces that the project has in this cluster. */
const namespacesOf = ({ destinations = [] }: Project) =>
  destinations
    .filter(({ server, name }) => matches(server, IN_CLUSTER.server) || matches(name, IN_CLUSTER.name))
    .map(({ namespace = '' }) => namespace);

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
  const normal = (url: string) => url.toLowerCase().replace(/(\.git)?\/*$/, '');
  const { namespace = '' } = app.spec.destination;
  const refused = [
    namespace && !permits(namespacesOf(project), namespace) && 'spec.destination',
    !sources.every(({ repoURL }) => permits(sourceRepos.map(normal), normal(repoURL))) && 'the repository',
    app.namespace !== argo.namespace &&
      !permits(sourceNamespaces, app.namespace) &&
      `Applications in ${app.namespace}`,
    // A placeholder may come to stand for just what is denied.
    job.isTemplate &&
      [...namespacesOf(project), ...sourceRepos].some(isDenial) &&
      'all that the template may give',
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
export async function rightsFor(
  job: Job,
  project: Project,
  contents: Content[] | undefined,
): Promise<Rights> {
  const { namespace } = job.app.spec.destination;
  const { clusterResourceWhitelist = [], clusterResourceBlacklist = [] } = project;
  const { namespaceResourceWhitelist = EVERY_KIND, namespaceResourceBlacklist = [] } = project;
  const namespaces = namespacesOf(project);
  const title = `the AppProject ${nameOf(job)}`;
  const account = impersonated(job, project);
  const limitsKinds = namespaceResourceBlacklist.length > 0 || !hasEveryKind(namespaceResourceWhitelist);
  const limitsPlaces =
    !namespaces.includes('*') ||
    namespaces.some(isDenial) ||
    !hasEveryKind(clusterResourceWhitelist) ||
    clusterResourceBlacklist.length > 0;
  if (!limitsKinds && !limitsPlaces) return { account };

  const elsewhere = (contents ?? []).filter(({ identity }) => identity.namespace !== namespace);
  const fits = namespace && elsewhere.length === 0 && (account?.namespace ?? namespace) === namespace;
  if (fits && !contents && (clusterResourceWhitelist.length > 0 || namespaces.join() !== namespace))
    job.notes.remark(
      `because of ${title} the track is a GitTrack, which ignores objects outside ${namespace}: check that there are none`,
    );
  const place = { namespace: fits ? namespace : undefined };
  if (fits && !limitsKinds) return { ...place, account };
  if (account) {
    job.notes.remark(
      `only the ServiceAccount ${account.name} limits the track: check that its roles are within ${title}`,
    );
    return { ...place, account };
  }

  const needed = { namespace: place.namespace ?? CONTROLLER_NAMESPACE, name: `gittrack-${nameOf(job)}` };
  const reach = firstFew(elsewhere.map(({ identity }) => describe(identity))) || 'several namespaces';
  if (!(await job.live?.find({ group: '', kind: 'ServiceAccount', ...needed })))
    job.notes.fault(
      `${title} limits ${fits ? 'the kinds of objects' : `it, and it reaches ${reach}`}. Only RBAC can do that here: create the ServiceAccount ${needed.namespace}/${needed.name} with the project's rights`,
    );
  return { ...place, account: needed };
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
