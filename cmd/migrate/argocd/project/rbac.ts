// The account, the roles and the policy that stand for an AppProject.
import { CONTROLLER_NAMESPACE } from '../../../../api/v1alpha1/installation.ts';
import { GROUP } from '../../../../api/v1alpha1/keys.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { at, jsonEqual, type JsonObject, stringAt } from '../../../../internal/json.ts';
import type { Catalog } from '../../../../internal/kube/discovery.ts';
import { groupOf, keyOf, readMeta } from '../../../../internal/kube/meta.ts';
import { memoized, remembered } from '../../../../internal/remember.ts';
import { BUILT_IN, pluralOf } from '../../../diff/base/kinds.ts';
import type { LiveObjects } from '../../live.ts';
import { Notes } from '../../notes.ts';
import type { Content } from '../application/contents.ts';
import {
  isDenial,
  kindRulesOf,
  normalUrl,
  permits,
  permitsAll,
  permitsEveryKind,
  permitsKind,
  type Project,
} from './limits.ts';
import type { Viewers } from './roles.ts';

const RBAC = 'rbac.authorization.k8s.io';
const ADMISSION = 'admissionregistration.k8s.io/v1';

export interface Account {
  namespace: string;
  name: string;
}

/** What one Application needs of its project. */
export interface Reach {
  name: string;
  project: Project;
  account: Account;
  /** Unset for this one. */
  cluster: string | undefined;
  viewers: Viewers[];
  destination: string | undefined;
  /** Unset where they are not known. */
  contents: Content[] | undefined;
}

interface Kind {
  group: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

/** A project may be called `controller`, and must not get gittrack's own account by that. */
export const accountNameOf = (project: string) => `argocd-project-${project}`;

const isPlain = (pattern = '*') => !/[*?[!]/.test(pattern);

const inOrder = (kinds: Kind[]) =>
  groupBy(kinds, ({ group, kind }) => `${group}/${kind}`)
    .map(([first]) => first)
    .sort((a, b) => `${a.group} ${a.plural}`.localeCompare(`${b.group} ${b.plural}`));

const servedBy = memoized(({ kinds }: Catalog) =>
  inOrder(kinds.map((one) => ({ ...one, group: groupOf(one.apiVersion) }))),
);

/** RBAC has no way to say "all but", so it lists the kinds: the cluster's, and those that the files have or define. */
function kindsFor(project: Project, contents: Content[], live: LiveObjects | undefined): Kind[] {
  const served = servedBy(live?.catalog ?? BUILT_IN);
  const defined = contents
    .filter(({ object }) => object.kind === 'CustomResourceDefinition')
    .map(({ object: { spec } }) => ({
      group: stringAt(spec, 'group') ?? '',
      kind: stringAt(spec, 'names', 'kind') ?? '',
      plural: stringAt(spec, 'names', 'plural') ?? '',
      namespaced: at(spec, 'scope') !== 'Cluster',
    }));
  const listed = [true, false].flatMap((namespaced) =>
    kindRulesOf(project, namespaced)
      .allowed.filter(({ group = '', kind }) => isPlain(group) && isPlain(kind))
      .map(({ group = '', kind = '' }) => ({ group, kind, namespaced })),
  );
  const used = contents.map(({ identity: { group, kind, namespace } }) => ({
    group,
    kind,
    namespaced: namespace !== undefined,
  }));
  const guessed = [...listed, ...used].map((one) => ({ ...one, plural: pluralOf(one.kind) }));
  const more = [...defined, ...guessed].filter(
    ({ group, kind }) => !served.some((one) => one.kind === kind && one.group === group),
  );
  return more.length > 0 ? inOrder([...served, ...more]) : served;
}

function rulesFor(project: Project, kinds: Kind[], contents: Content[], isNamespaced: boolean): JsonObject[] {
  if (kindRulesOf(project, isNamespaced).allowed.length === 0) return [];
  const ofScope = kinds.filter(({ namespaced }) => namespaced === isNamespaced);
  const permitsEvery = permitsEveryKind(project, isNamespaced);
  const isWhole = ({ group, kind }: Kind) => permitsEvery || permitsKind(project, isNamespaced, group, kind);
  const whole = groupBy(ofScope.filter(isWhole), ({ group }) => group).map((same) => ({
    apiGroups: [same[0].group],
    resources: same.map(({ plural }) => plural),
  }));
  const byName = ofScope
    .filter((one) => !isWhole(one))
    .flatMap(({ group, kind, plural }) => {
      const names = contents
        .filter(
          ({ identity }) =>
            identity.group === group &&
            identity.kind === kind &&
            permitsKind(project, isNamespaced, group, kind, identity.name),
        )
        .map(({ identity }) => identity.name);
      return names.length > 0
        ? { apiGroups: [group], resources: [plural], resourceNames: [...new Set(names)].sort() }
        : [];
    });
  return [...whole, ...byName].map((rule) => ({ ...rule, verbs: ['*'] }));
}

/** Refuses a track that has the project's account, and reads what `sourceRepos` does not permit. */
function repositoryPolicy(name: string, patterns: string[]): [string, string, JsonObject][] {
  const expressionOf = (some: string[]) => {
    const choices = some.map((one) =>
      normalUrl(one)
        .replace(/^!?(oci:\/\/)?/, '')
        .replace(/\/\/[^/@]*@/, '//')
        .replace(/[^\w*?/:@-]/g, '\\$&')
        // One star stops at a slash, or `https://*.example.com` would let any host in.
        .replace(/\*+|\?/g, (stars) =>
          stars === '?' ? '.' : stars === '*' && !isDenial(one) ? '[^/]*' : '.*',
        ),
    );
    return JSON.stringify(`(?i)^(oci://)?(${choices.join('|')})(\\.git)?/*$`);
  };
  const [denied, allowed] = [patterns.filter(isDenial), patterns.filter((one) => !isDenial(one))];
  const isPermitted = (url: string) =>
    `(${denied.length > 0 ? `!${url}.matches(${expressionOf(denied)})` : `${url}.matches(${expressionOf(allowed)})`})`;
  const chart = 'object.spec.helm.chart';
  const spec = {
    matchConstraints: {
      resourceRules: [
        {
          apiGroups: [GROUP],
          apiVersions: ['*'],
          operations: ['CREATE', 'UPDATE'],
          resources: ['gittracks', 'clustergittracks'],
        },
      ],
    },
    matchConditions: [
      {
        name: 'account',
        expression: `object.spec.?serviceAccountName.orValue('') == ${JSON.stringify(name)}`,
      },
    ],
    validations: [
      `oldObject != null && oldObject.spec == object.spec || !has(object.spec.repository) || ${isPermitted('object.spec.repository')}`,
      `oldObject != null && oldObject.spec == object.spec || !object.spec.?helm.?chart.hasValue() || ${isPermitted(`${chart}.repository`)}${denied.length > 0 ? '' : ` || ${isPermitted(`(${chart}.repository + '/' + ${chart}.name)`)}`}`,
    ].map((expression) => ({
      expression,
      message: `the account ${name} may not read that repository: add it to the policy ${name}`,
    })),
  };
  return [
    [ADMISSION, 'ValidatingAdmissionPolicy', { spec }],
    [
      ADMISSION,
      'ValidatingAdmissionPolicyBinding',
      { spec: { policyName: name, validationActions: ['Deny'] } },
    ],
  ];
}

/**
 * Returns what each of the project's Applications needs in the cluster.
 * @param existing The cluster's namespaces. Unset for a checkout.
 */
function rightsOfProject(
  reaches: [Reach, ...Reach[]],
  live: LiveObjects | undefined,
  existing: string[] | undefined,
): (reach: Reach) => JsonObject[] {
  const [{ name: projectName, project }] = reaches;
  const name = accountNameOf(projectName);
  const contents = reaches.flatMap((reach) => reach.contents ?? []);
  const kinds = kindsFor(project, contents, live);
  const patterns = project.namespaces;
  const { sourceRepos = [] } = project;
  const objectOf = (
    apiVersion: string,
    kind: string,
    body: JsonObject,
    place: { name?: string; namespace?: string } = {},
  ) => ({
    apiVersion,
    kind,
    metadata: { name, ...place },
    ...body,
  });
  const accounts = groupBy(
    reaches.map(({ account }) => account),
    keyOf,
  ).map(([account]) => account);
  const binding = (role: string, namespace?: string) =>
    objectOf(
      `${RBAC}/v1`,
      namespace ? 'RoleBinding' : 'ClusterRoleBinding',
      {
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
        subjects: accounts.map((one) => ({ kind: 'ServiceAccount', ...one })),
      },
      { name: role, ...(namespace && { namespace }) },
    );
  const isEverywhere = permitsAll(patterns);
  // Bound in a namespace, a star also reaches the Namespace itself, and so its labels for Pod Security.
  const needsNoList =
    permitsEveryKind(project, true) &&
    (isEverywhere ? permitsEveryKind(project, false) : permitsKind(project, false, '', 'Namespace'));
  const rules = needsNoList
    ? [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }]
    : rulesFor(project, kinds, contents, true);
  const clusterRules = needsNoList && isEverywhere ? [] : rulesFor(project, kinds, contents, false);
  const clusterName = `${name}:cluster`;
  const shared = [
    objectOf(`${RBAC}/v1`, 'ClusterRole', { rules }),
    ...(isEverywhere ? [binding(name)] : []),
    ...(clusterRules.length > 0
      ? [
          objectOf(`${RBAC}/v1`, 'ClusterRole', { rules: clusterRules }, { name: clusterName }),
          binding(clusterName),
        ]
      : []),
    ...(permitsAll(sourceRepos)
      ? []
      : repositoryPolicy(name, sourceRepos).map((parts) => objectOf(...parts))),
  ];
  const [bindings, answers] = [new Map<string, JsonObject>(), new Map<string, boolean>()];
  // No pattern was written with gittrack's own namespace in mind, which has every credential.
  const permitted = existing?.filter(
    (namespace) => namespace !== CONTROLLER_NAMESPACE && permits(patterns, namespace),
  );
  const isPermitted = (namespace: string) =>
    remembered(answers, namespace, () => permits(patterns, namespace));
  return ({ account, destination, contents: own, viewers }) => {
    // A binding in a namespace that nothing makes would keep the root track from being Ready.
    const reached = [
      destination ?? [],
      (own ?? []).flatMap(({ identity }) => identity.namespace ?? []),
      permitted ?? (own ? [] : patterns.filter(isPlain)),
    ].flat();
    const namespaces = isEverywhere ? [] : [...new Set(reached)].filter(isPermitted);
    return [
      objectOf('v1', 'ServiceAccount', {}, account),
      ...shared,
      ...viewers.map(({ role, groups }) =>
        objectOf(
          `${RBAC}/v1`,
          'RoleBinding',
          {
            roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
            subjects: groups.map((group) => ({ apiGroup: RBAC, kind: 'Group', name: group })),
          },
          { name: `${name}:${role}`, namespace: account.namespace },
        ),
      ),
      ...namespaces.map((namespace) => remembered(bindings, namespace, () => binding(name, namespace))),
    ];
  };
}

/** What an Application needs in its cluster. */
export type RightsOf = (reach: Reach, notes: Notes) => JsonObject[];

/** The roles of a project follow from all its Applications in a cluster. */
export async function rightsOfProjects(reaches: Reach[], live: LiveObjects | undefined): Promise<RightsOf> {
  const namespaces = reaches.length > 0 ? await live?.list('', 'Namespace') : undefined;
  const existing = namespaces?.map((one) => readMeta(one).name);
  const placeOf = ({ name, cluster = '' }: Reach) => `${cluster}/${name}`;
  const byPlace = new Map(
    groupBy(reaches, placeOf).map((same) => {
      const [first] = same;
      const hasRival = [...new Set(same.map(({ project }) => project))].some(
        (one) => !jsonEqual(one, first.project),
      );
      const rightsOf = first.cluster
        ? rightsOfProject(same, undefined, undefined)
        : rightsOfProject(same, live, existing);
      return [placeOf(first), hasRival ? undefined : rightsOf];
    }),
  );
  return (reach, notes) => {
    const rightsOf = byPlace.get(placeOf(reach));
    if (!rightsOf)
      notes.fault(`two AppProjects are called ${reach.name}, and would share one account: rename one`);
    return rightsOf?.(reach) ?? [];
  };
}
