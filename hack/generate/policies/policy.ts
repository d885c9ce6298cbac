// What the admission policies are built from. The API server allows an expression two questions to the authorizer, and a
// policy 28. A variable counts as an expression of its own, and is evaluated only when it is needed. A message cannot
// use one that asks the authorizer.
import { CONTROLLER_LABELS, KEPT_ANNOTATIONS } from '../../../api/v1alpha1/installation.ts';
import { GROUP } from '../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../api/v1alpha1/kinds.ts';

export interface Policy {
  name: string;
  kinds: (keyof typeof KINDS)[] | 'Namespace';
  subresource?: 'status';
  operations: ('CREATE' | 'UPDATE' | 'DELETE')[];
  /** Each may use those before it. */
  variables: Record<string, string>;
  /** What must hold, and the text for when it does not. In that, `{{ … }}` is an expression. */
  rules: [expression: string, message: string][];
  action?: 'Warn';
}

export const TRACKS: (keyof typeof KINDS)[] = ['GitTrack', 'ClusterGitTrack'];

interface Target {
  group: string;
  /** These three are expressions. */
  resource: string;
  namespace?: string;
  name?: string;
}

/** Whether the writer has the right. An empty namespace or name stands for all. */
export function may(verb: string, { group, resource, namespace = 'variables.ns', name }: Target): string {
  const named = name ? `.name(${name})` : '';
  return `authorizer.group('${group}').resource(${resource}).namespace(${namespace})${named}.check('${verb}').allowed()`;
}

const RBAC = 'rbac.authorization.k8s.io';

/** No server has this group's resources. They stand for rights that a role with `*` on our own group must not grant. */
export const POLICY_GROUP = `policy.${GROUP}`;

/** For a message. */
export const PLACE = "{{ variables.ns == '' ? 'the whole cluster' : 'the namespace ' + variables.ns }}";

export const GRANT_DEFAULT_ACCOUNT = `grant the verb use on defaultaccounts.${POLICY_GROUP} in ${PLACE}`;

export const annotation = (key: string, of = 'annotations') => `variables.${of}[?'${key}'].orValue('')`;

/** Whether the write gives the annotation a value that it did not have. */
export const sets = (key: string) => `!(${annotation(key)} in ['', ${annotation(key, 'oldAnnotations')}])`;

const partOf = (object: string, path: string, empty: string) =>
  `${object} == null ? dyn(${empty}) : ${object}.${path}.orValue(${empty})`;

const SHARED = {
  ns: "has(request.namespace) ? request.namespace : ''",
  spec: partOf('object', '?spec', '{}'),
  oldSpec: partOf('oldObject', '?spec', '{}'),
  labels: partOf('object', 'metadata.?labels', '{}'),
  oldLabels: partOf('oldObject', 'metadata.?labels', '{}'),
  annotations: partOf('object', 'metadata.?annotations', '{}'),
  oldAnnotations: partOf('oldObject', 'metadata.?annotations', '{}'),
  owners: partOf('object', 'metadata.?ownerReferences', '[]'),
  oldOwners: partOf('oldObject', 'metadata.?ownerReferences', '[]'),
  addsOwner: 'variables.owners.exists(owner, !variables.oldOwners.exists(old, old.uid == owner.uid))',
  // Whoever may bind any role can have any right. The controller is one of them.
  isAdmin: `${may('bind', { group: RBAC, resource: "'clusterroles'" })} &&
    ${may('create', { group: RBAC, resource: "variables.ns == '' ? 'clusterrolebindings' : 'rolebindings'" })}`,
  mayUseDefaultAccount: `variables.isAdmin ||
    ${may('use', { group: POLICY_GROUP, resource: "'defaultaccounts'" })}`,
};

/** Whether any key for which `judged` holds has another value than before, or has come or gone. */
export function differs(now: string, before: string, judged: string): string {
  const oneWay = (a: string, b: string) =>
    `variables.${a}.exists(key, ${judged} && !(key in variables.${b} && variables.${b}[key] == variables.${a}[key]))`;
  return `(${oneWay(now, before)} || ${oneWay(before, now)})`;
}

export const listOf = (texts: string[]) => `[${texts.map((text) => `'${text}'`).join(', ')}]`;

const oneLine = (text: string) => text.replace(/\s*\n\s*/g, ' ');

const messageExpressionOf = (message: string) =>
  oneLine(message)
    .split(/\{\{ (.*?) \}\}/)
    .flatMap((part, index) => (index % 2 ? `string(${part})` : part ? JSON.stringify(part) : []))
    .join(' + ');

/** Leaves out the variables that nothing uses. */
function variablesOf({ variables, rules }: Policy) {
  const used: { name: string; expression: string }[] = [];
  for (const [name, expression] of Object.entries({ ...SHARED, ...variables }).reverse()) {
    const users = [...rules.flat(), ...used.map((variable) => variable.expression)];
    if (users.some((text) => new RegExp(`variables\\.${name}\\b`).test(text)))
      used.unshift({ name, expression: oneLine(expression) });
  }
  return used;
}

/** The policy and its binding. */
export function objectsOf(policy: Policy): object[] {
  const { name, kinds, subresource, operations, rules, action = 'Deny' } = policy;
  const object = (kind: string, spec: object) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name, labels: CONTROLLER_LABELS, annotations: KEPT_ANNOTATIONS },
    spec,
  });
  // A write to either subresource of a Namespace can change its annotations too.
  const [group, resources] =
    kinds === 'Namespace'
      ? ['', ['namespaces', 'namespaces/status', 'namespaces/finalize']]
      : [GROUP, kinds.map((kind) => KINDS[kind].plural + (subresource ? `/${subresource}` : ''))];
  return [
    object('ValidatingAdmissionPolicy', {
      failurePolicy: 'Fail',
      matchConstraints: {
        resourceRules: [{ apiGroups: [group], apiVersions: ['*'], operations, resources }],
      },
      variables: variablesOf(policy),
      validations: rules.map(([expression, message]) => ({
        expression: oneLine(expression),
        messageExpression: messageExpressionOf(message),
        reason: 'Forbidden',
      })),
    }),
    object('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: [action] }),
  ];
}
