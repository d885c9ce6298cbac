// Finds out from its pods why a workload is stuck.
import { at, isObject, type Json, type JsonObject, listAt, objectAt, stringAt } from '../json.ts';
import { EVENTS, PODS } from '../kube/built-in.ts';
import type { Client } from '../kube/client.ts';
import { controllerOf, type Meta, readMeta } from '../kube/meta.ts';
import { list, listAll } from '../kube/objects.ts';
import { printable, truncate } from '../text.ts';
import { isJobAtWork } from './intended-wait.ts';
import { containersIn, missingIn, type PodTrouble, podTrouble } from './pod.ts';
import { condition, type Health, UNOBSERVED } from './rule.ts';

/** All that a look at an unhealthy workload's pods needs of it. */
export interface Workload {
  labelSelector: string;
  /** Why its pods are refused, if its status says so. Only events do for most kinds. */
  refusal: string | undefined;
  isJob: boolean;
  /** No other image is named: an earlier template's may hold a secret value that is no longer known as one. */
  images: string[];
}

export interface Cause {
  text: string;
  /** Whether waiting is unlikely to help. */
  isFault: boolean;
  isCrash?: boolean;
}

const REFUSALS: [RegExp, string][] = [
  [/forbidden: exceeded quota: ([a-z\d.-]+),/, 'the ResourceQuota $1 is used up'],
  [/forbidden: failed quota: ([a-z\d.-]+): must specify/, 'the ResourceQuota $1 needs requests or limits'],
  [
    /forbidden: error looking up service account [a-z\d-]+\/([a-z\d.-]+):/,
    'the ServiceAccount $1 is missing',
  ],
  [/forbidden: violates PodSecurity "([\w.:]+)"/, 'they violate the PodSecurity level $1'],
  [/admission webhook "([a-z\d.-]+)" denied/, 'the webhook $1 denies them'],
];

/** As with a pod's messages, only what a pattern knows is taken over. */
function refusalIn(message: string): string {
  for (const [pattern, words] of REFUSALS) {
    const [match] = pattern.exec(message) ?? [];
    if (match) return `cannot create pods: ${match.replace(pattern, words)}`;
  }
  return 'cannot create pods (FailedCreate)';
}

function requirementText(requirement: Json): string {
  const [key = '', operator = ''] = ['key', 'operator'].map((field) => stringAt(requirement, field));
  if (operator === 'Exists' || operator === 'DoesNotExist') return operator === 'Exists' ? key : `!${key}`;
  const values = listAt(requirement, 'values').filter((value) => typeof value === 'string');
  return `${key} ${operator.toLowerCase()} (${values.join()})`;
}

function labelSelectorOf(selector: JsonObject): string {
  // A ReplicationController's selector is the labels alone.
  const labels = isObject(selector.matchLabels) ? selector.matchLabels : selector;
  return [
    ...Object.entries(labels).flatMap(([key, value]) => (typeof value === 'string' ? `${key}=${value}` : [])),
    ...listAt(selector, 'matchExpressions').map(requirementText),
  ].join();
}

/** Undefined where pods can tell nothing: it has none, it works, or its controller has not begun. */
export function workloadOf(object: JsonObject, health: Health): Workload | undefined {
  if (health.state === 'Healthy' || health === UNOBSERVED) return undefined;
  const labelSelector = labelSelectorOf(objectAt(object, 'spec', 'selector'));
  if (!labelSelector || !at(object, 'spec', 'template', 'spec', 'containers')) return undefined;
  const isJob = object.kind === 'Job';
  if (isJob && health.state !== 'Failed' && (isJobAtWork(object) || health.message !== 'running'))
    return undefined;
  const failure = condition(object, 'ReplicaFailure', 'True');
  const refusal =
    failure?.reason === 'FailedCreate' ? refusalIn(stringAt(failure, 'message') ?? '') : undefined;
  const images = containersIn(at(object, 'spec', 'template')).flatMap((one) => stringAt(one, 'image') ?? []);
  return { labelSelector, refusal, isJob, images };
}

/** Selectors may overlap. A ReplicaSet has its owner's name, and then a hash. */
function belongsTo(pod: Meta, { name, uid }: Meta): boolean {
  const owner = controllerOf(pod);
  return owner?.uid === uid || (owner?.kind === 'ReplicaSet' && owner.name.replace(/-[^-]+$/, '') === name);
}

interface TroubledPod {
  meta: Meta;
  object: JsonObject;
  trouble: PodTrouble;
}

const templateOf = ({ meta: { labels } }: TroubledPod) =>
  labels?.['pod-template-hash'] ?? labels?.['controller-revision-hash'];

/** The newest with a fault, of the newest template: what an earlier one's pods do is no fault of this one. */
function mostTelling(pods: TroubledPod[]): TroubledPod | undefined {
  const sorted = pods.toSorted(
    ({ meta: a }, { meta: b }) =>
      (b.creationTimestamp ?? '').localeCompare(a.creationTimestamp ?? '') || a.name.localeCompare(b.name),
  );
  const [newest] = sorted;
  return (
    sorted.find((pod) => pod.trouble.isFault && newest && templateOf(pod) === templateOf(newest)) ?? newest
  );
}

/** The newest first. */
async function eventMessages(client: Client, { namespace, uid }: Meta, reason: string): Promise<string[]> {
  const fieldSelector = `involvedObject.uid=${uid},reason=${reason}`;
  const timeOf = (event: JsonObject) => stringAt(event, 'lastTimestamp') ?? '';
  return (await listAll(client, EVENTS, { namespace, fieldSelector }))
    .sort((a, b) => timeOf(b).localeCompare(timeOf(a)))
    .map((event) => stringAt(event, 'message') ?? '');
}

async function causeIn(client: Client, { meta, object, trouble }: TroubledPod): Promise<Cause> {
  const { message, isFault = false, log } = trouble;
  // A pod whose volume lacks its Secret only says that it is being created.
  const isStarting =
    !isFault && at(object, 'status', 'phase') === 'Pending' && at(object, 'spec', 'nodeName');
  const mounts = isStarting ? await eventMessages(client, meta, 'FailedMount').catch(() => []) : [];
  const missing = missingIn(object, mounts[0]);
  if (missing) return { text: `pod ${meta.name}: a volume needs ${missing}`, isFault: true };
  const command = log
    ? `. For its log, run: kubectl logs -n ${meta.namespace ?? ''} ${meta.name} ${log}`
    : '';
  return {
    text: truncate(printable(`pod ${meta.name}: ${message}${command}`), 1000),
    isFault,
    isCrash: log !== undefined,
  };
}

/** One list of pods, and at most one of events, which it does without if it may not read them. */
export async function findCause(
  client: Client,
  meta: Meta,
  { labelSelector, refusal, isJob, images }: Workload,
): Promise<Cause | undefined> {
  if (refusal) return { text: refusal, isFault: true };
  const pods: TroubledPod[] = [];
  await list(client, PODS, { namespace: meta.namespace, labelSelector }, (object) => {
    const pod = readMeta(object);
    // An evicted pod stays for long after it was replaced.
    const isPast = pod.deletionTimestamp ?? (!isJob && at(object, 'status', 'phase') === 'Failed');
    const trouble = !isPast && belongsTo(pod, meta) && podTrouble(object, images);
    if (trouble) pods.push({ meta: pod, object, trouble });
  });
  const pod = mostTelling(pods);
  if (pod) return causeIn(client, pod);
  const [message] = await eventMessages(client, meta, 'FailedCreate').catch(() => []);
  return message === undefined ? undefined : { text: refusalIn(message), isFault: true };
}
