// A track or child gives its author nothing that RBAC has not.
import { ChildAnnotation, GROUP, Label, TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import {
  annotation,
  differs,
  GRANT_DEFAULT_ACCOUNT,
  listOf,
  may,
  PLACE,
  type Policy,
  POLICY_GROUP,
  sets,
  TRACKS,
} from './policy.ts';

/** These decide only when things happen. Every other field, a future one too, may decide what is sent where or applied. */
const TIMING_FIELDS = [
  ...['suspend', 'interval', 'timeout', 'wait', 'driftPolicy', 'rollback'],
  ...['validation', 'approval', 'windows', 'prune'],
];

/** Each takes two of the policy's questions. */
const MOST_CHECKED_BY_NAME = 10;

const CHANGES_SHARD = differs('labels', 'oldLabels', `key == '${Label.shard}'`);

const REDIRECTS = {
  pin: `${annotation(TrackAnnotation.pin)}.split(' (by ')[0]`,
  // Any commit that the server has can be pinned, such as one from a stranger's pull request.
  pinsUnknownRevision: `${sets(TrackAnnotation.pin)} && (oldObject == null ||
    !oldObject.?status.?history.orValue([]).exists(entry,
      variables.pin == entry.revision + (has(entry.recipe) ? ' ' + entry.recipe : '')))`,
  // So can a follower be given any. The id of an upstream's evidence names only what has run there.
  promotesAnyRevision: `${sets(TrackAnnotation.followDecision)} ||
    ${sets(TrackAnnotation.promote)} && !${annotation(TrackAnnotation.promote)}.matches('^[0-9a-f]{16} ')`,
  redirects: `oldObject == null || variables.pinsUnknownRevision || variables.promotesAnyRevision || ${CHANGES_SHARD} ||
    ${differs('spec', 'oldSpec', `!(key in ${listOf(TIMING_FIELDS)})`)}`,
};

const ACCOUNT = {
  group: '',
  resource: "'serviceaccounts'",
  namespace: 'variables.accountNamespace',
  name: 'variables.account',
};

export const account: Policy = {
  name: 'gittrack-account',
  kinds: TRACKS,
  operations: ['CREATE', 'UPDATE'],
  variables: {
    ...REDIRECTS,
    account: "variables.spec.?serviceAccountName.orValue('')",
    accountNamespace: 'variables.spec.?serviceAccountNamespace.orValue(variables.ns)',
    isThatAccount:
      "request.userInfo.username == 'system:serviceaccount:' + variables.accountNamespace + ':' + variables.account",
  },
  rules: [
    [
      "!variables.redirects || variables.account != '' || variables.mayUseDefaultAccount",
      // The remedy comes first, since a root's status cuts the message short.
      `set serviceAccountName or, if the controller has --default-service-account, ${GRANT_DEFAULT_ACCOUNT}. A track
       with no serviceAccountName may act with the controller's rights, and you are not an administrator of ${PLACE}`,
    ],
    [
      `!variables.redirects || variables.account == '' || variables.isThatAccount ||
       ${may('impersonate', ACCOUNT)} || ${may('use', ACCOUNT)}`,
      `the track acts as an account that you may not use: grant the verb use on serviceaccounts/{{ variables.account }}
       in the namespace {{ variables.accountNamespace }}`,
    ],
  ],
};

const CLOUD_ACCOUNT = { ...ACCOUNT, namespace: 'variables.cloudNamespace', name: 'variables.cloudAccount' };

export const cloudIdentity: Policy = {
  name: 'gittrack-cloud-identity',
  kinds: TRACKS,
  operations: ['CREATE', 'UPDATE'],
  variables: {
    ...REDIRECTS,
    isJudged: 'has(variables.spec.cloudIdentity) && variables.redirects',
    cloudAccount: "variables.spec.?cloudIdentity.?serviceAccountName.orValue('')",
    cloudNamespace:
      "variables.ns == '' ? variables.spec.?cloudIdentity.?serviceAccountNamespace.orValue('') : variables.ns",
    isThatAccount:
      "request.userInfo.username == 'system:serviceaccount:' + variables.cloudNamespace + ':' + variables.cloudAccount",
  },
  rules: [
    [
      "!variables.isJudged || variables.cloudAccount != '' || variables.mayUseDefaultAccount",
      `set cloudIdentity.serviceAccountName. With none, the track has the controller's own cloud identity, and you are not
      an administrator of ${PLACE}`,
    ],
    [
      `!variables.isJudged || variables.cloudAccount == '' || variables.isThatAccount ||
        ${may('impersonate', CLOUD_ACCOUNT)} || ${may('use', CLOUD_ACCOUNT)}`,
      `the track has the cloud identity of an account that you may not use: grant the verb use on
      serviceaccounts/{{ variables.cloudAccount }} in the namespace {{ variables.cloudNamespace }}`,
    ],
  ],
};

const mayRead = (target: Omit<Parameters<typeof may>[1], 'group'>) =>
  `${may('get', { group: '', ...target })} || ${may('use', { group: '', ...target })}`;

const namespaceIn = (field: string) =>
  `string(variables.ns == '' ? named.?${field}.orValue('') : variables.ns)`;

/** CEL has no loop with a budget of its own. So each step checks the first of a list, and passes the others on. */
const steps = Array.from({ length: MOST_CHECKED_BY_NAME }, (_, step) => {
  const list = `variables.unchecked${step}`;
  const [resource, namespace, name] = [`${list}[0][0]`, `${list}[0][1]`, `${list}[0][2]`];
  const target = { group: '', resource, namespace, name };
  // Whoever has a Secret copied to a cluster of their own can read it there.
  const isCopied = `variables.copies && ${resource} == 'secrets' && !(${list}[0] in variables.clusterSecret)`;
  const rule: Policy['rules'][number] = [
    `size(${list}) == 0 || ${may('get', target)} || !(${isCopied}) && ${may('use', target)}`,
    `the track names an object that you may not use: grant the verb {{ ${isCopied} ? 'get' : 'use' }} on {{ ${resource} }}/{{ ${name} }} in the
     namespace {{ ${namespace} }}`,
  ];
  return { rule, rest: [`unchecked${step + 1}`, `${list}.filter(other, other != ${list}[0])`] as const };
});

const ALL_SECRETS = { group: '', resource: "'secrets'" };

export const references: Policy = {
  name: 'gittrack-references',
  kinds: TRACKS,
  operations: ['CREATE', 'UPDATE'],
  variables: {
    ...REDIRECTS,
    secrets: `([variables.spec.?deployKey.orValue({}), variables.spec.?helm.?chart.orValue({}),
      variables.spec.?decryption.orValue({}), variables.spec.?verify.orValue({}), variables.spec.?cluster.orValue({}),
      variables.spec.?generate.?pullRequests.orValue({})] +
      variables.spec.?notify.orValue([]) + variables.spec.?logins.orValue([]))
      .filter(named, named.?secretName.orValue('') != '')
      .map(named, ['secrets', ${namespaceIn('secretNamespace')}, string(named.secretName)])
      + [variables.spec.?verify.orValue({})].filter(named, named.?trustedRootSecretName.orValue('') != '')
      .map(named, ['secrets', ${namespaceIn('secretNamespace')}, string(named.trustedRootSecretName)])`,
    data: `(variables.spec.?helm.?valuesFrom.orValue([]) + variables.spec.?substitute.?from.orValue([]))
      .map(named, [named.kind == 'Secret' ? 'secrets' : 'configmaps', ${namespaceIn('namespace')}, string(named.name)])`,
    copies: 'variables.spec.?cluster.?copySecrets.orValue(false) == true',
    clusterSecret: `[variables.spec.?cluster.orValue({})]
      .map(named, ['secrets', ${namespaceIn('secretNamespace')}, string(named.?secretName.orValue(''))])`,
    unchecked0: 'variables.redirects ? variables.secrets + variables.data : []',
    ...Object.fromEntries(steps.map(({ rest }) => rest)),
    mayReadSecrets: `${may('get', ALL_SECRETS)} || !variables.copies && ${may('use', ALL_SECRETS)}`,
    mayReadConfigMaps: mayRead({ resource: "'configmaps'" }),
  },
  rules: [
    ...steps.map(({ rule }) => rule),
    [
      `variables.unchecked${MOST_CHECKED_BY_NAME}.all(named,
         named[0] == 'secrets' ? variables.mayReadSecrets : variables.mayReadConfigMaps)`,
      `the track names more than ${MOST_CHECKED_BY_NAME} Secrets and ConfigMaps, which is too many to check by name: grant
       the verb {{ variables.copies ? 'get' : 'use' }} on all secrets and configmaps in ${PLACE}`,
    ],
    [
      // A recipe is compressed, and names the Secrets of an earlier spec.
      `!variables.pinsUnknownRevision || variables.pin.matches('^[\\\\w.+@:-]*$') ||
       variables.mayReadSecrets && variables.mayReadConfigMaps`,
      `the pin gives a recipe to a revision that the history does not show with it: leave the recipe out, or grant the
       verb use on all secrets and configmaps in ${PLACE}`,
    ],
  ],
};

const CHILDREN: Policy['kinds'] = ['GitTrackObject', 'ClusterGitTrackObject'];

export const children: Policy = {
  name: 'gittrack-children',
  kinds: CHILDREN,
  operations: ['CREATE', 'UPDATE'],
  variables: {
    // The garbage collector only removes owners and finalizers.
    isJudged: `variables.spec != variables.oldSpec || variables.addsOwner || ${CHANGES_SHARD} ||
      ${differs('annotations', 'oldAnnotations', `key.contains('${GROUP}/')`)}`,
    tracks: "variables.ns == '' ? 'clustergittracks' : 'gittracks'",
  },
  rules: [
    [
      '!variables.isJudged || variables.mayUseDefaultAccount',
      `a child may be applied with the controller's rights, and you are not an administrator of ${PLACE}. Declare the
       object in a track. Or, if the controller has --default-service-account, ${GRANT_DEFAULT_ACCOUNT}`,
    ],
    [
      `!(${sets(ChildAnnotation.deletionApproved)}) || variables.isAdmin ||
       ${may('approve', { group: GROUP, resource: 'variables.tracks' })}`,
      `you may not approve the deletion of data: grant the verb approve on {{ variables.tracks }}.${GROUP} in ${PLACE}`,
    ],
  ],
};

/** The controller believes a status: which account a child has, what has passed a gate, and what a recipe names. */
export const status: Policy = {
  name: 'gittrack-status',
  kinds: [...TRACKS, ...CHILDREN],
  subresource: 'status',
  operations: ['UPDATE'],
  variables: {},
  rules: [
    [
      `${may('update', { group: POLICY_GROUP, resource: "'statuses'" })} || variables.isAdmin`,
      `only gittrack's controller writes this status. If this is the controller, grant it the verb update on
       statuses.${POLICY_GROUP} in ${PLACE}`,
    ],
  ],
};
