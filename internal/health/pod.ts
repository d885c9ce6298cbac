// Why a pod does not work. Kubernetes' own messages are matched and never quoted: they may hold a secret value.
import { at, type Json, type JsonObject, listAt, numberAt, stringAt } from '../json.ts';
import {
  condition,
  failed,
  type Health,
  HEALTHY,
  MAX_MESSAGE_LENGTH,
  progressing,
  withReason,
} from './rule.ts';

export interface PodTrouble extends Health {
  /** Whether waiting is unlikely to help. A node, by contrast, may be on its way. */
  isFault?: boolean;
  /** The arguments for `kubectl logs POD` that show how a container ended. */
  log?: string;
}

const ORDINARY_WAITS = new Set(['ContainerCreating', 'PodInitializing']);
/** Other waits, for an image or a ConfigMap, often end when something else arrives. */
const FAILED_WAITS = new Set(['CrashLoopBackOff', 'InvalidImageName', 'ErrImageNeverPull']);
const IMAGE_WAITS = new Set(['ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull']);

const SCHEDULER_CAUSES =
  /Insufficient (cpu|memory|ephemeral-storage|[a-z.]+\/gpu)|Too many pods|untolerated taint|didn't match Pod's node affinity\/selector|didn't match pod (anti-)?affinity rules|didn't match pod topology spread constraints|didn't have free ports|volume node affinity conflict|unbound immediate PersistentVolumeClaims|no nodes available/g;

const OBJECT_KINDS = new Map([
  ['secret', 'Secret'],
  ['configmap', 'ConfigMap'],
  ['persistentvolumeclaim', 'PersistentVolumeClaim'],
]);

/** The Secret, ConfigMap, key or claim that a message says is missing, provided that the pod names it. */
export function missingIn(pod: JsonObject, message = ''): string | undefined {
  const isNamed = (name = '') => JSON.stringify(pod.spec ?? {}).includes(`"${name}"`);
  const [, kind = '', name] = /(\w+) "([\w.-]+)" not found/.exec(message) ?? [];
  const known = OBJECT_KINDS.get(kind);
  if (known && isNamed(name)) return `the ${known} ${name ?? ''}, which does not exist`;
  const [, key, holder = '', within] =
    /couldn't find key ([\w.-]+) in (Secret|ConfigMap) [\w-]+\/([\w.-]+)/.exec(message) ?? [];
  return key && isNamed(key) && isNamed(within)
    ? `the key ${key}, which the ${holder} ${within ?? ''} does not have`
    : undefined;
}

/** Undefined for a container that has not ended, or has ended well. */
function endOf(terminated: Json | undefined, spec: Json | undefined): string | undefined {
  const limit = stringAt(spec, 'resources', 'limits', 'memory');
  const code = numberAt(terminated, 'exitCode');
  if (stringAt(terminated, 'reason') === 'OOMKilled')
    return `ran out of memory (OOMKilled${limit ? `, with a limit of ${limit}` : ''})`;
  return code ? `crashed with exit code ${code}` : undefined;
}

export const containersIn = (pod: Json | undefined) =>
  ['initContainers', 'containers'].flatMap((field) => listAt(pod, 'spec', field));

function containerTrouble(
  pod: JsonObject,
  status: Json,
  images: string[] | undefined,
): PodTrouble | undefined {
  const name = stringAt(status, 'name') ?? '?';
  const spec = containersIn(pod).find((container) => at(container, 'name') === name);
  const ended = endOf(at(status, 'state', 'terminated'), spec);
  const log = `-c ${name}`;
  if (ended) return { state: 'Progressing', message: `container ${name} ${ended}`, isFault: true, log };

  const waiting = stringAt(status, 'state', 'waiting', 'reason');
  if (!waiting || ORDINARY_WAITS.has(waiting)) return undefined;
  // The kubelet alternates between these two at each attempt, which would rewrite our status each time.
  const reason = waiting === 'ErrImagePull' ? 'ImagePullBackOff' : waiting;
  const because = (cause: string | false | undefined): PodTrouble => {
    const message = `container ${name} ${cause || ''}`;
    return {
      state: FAILED_WAITS.has(reason) ? 'Failed' : 'Progressing',
      // A secret value that is cut can no longer be found and hidden.
      message: cause && message.length <= MAX_MESSAGE_LENGTH ? message : `container ${name}: ${reason}`,
      isFault: true,
    };
  };
  if (reason === 'CrashLoopBackOff') {
    const last = at(status, 'lastState', 'terminated');
    const cause = endOf(last, spec) ?? (last !== undefined && 'keeps ending with exit code 0');
    return { ...because(cause), log: `${log} --previous` };
  }
  const image = stringAt(spec, 'image');
  if (IMAGE_WAITS.has(reason))
    return because(
      image && (images?.includes(image) ?? true) && `cannot pull the image ${image} (${reason})`,
    );
  const missing = missingIn(pod, stringAt(status, 'state', 'waiting', 'message'));
  return because(missing && `needs ${missing}`);
}

function whyUnscheduled(pod: JsonObject, scheduled: JsonObject): string {
  const message = stringAt(scheduled, 'message');
  const missing = missingIn(pod, message);
  if (missing) return `needs ${missing}`;
  const causes = [...new Set(message?.match(SCHEDULER_CAUSES))].sort();
  return causes.length > 0 ? `no node fits (${causes.join(', ')})` : withReason('not scheduled', scheduled);
}

/** @param images The only ones that it may name. */
export function podTrouble(pod: JsonObject, images?: string[]): PodTrouble | undefined {
  const phase = stringAt(pod, 'status', 'phase');
  if (phase === 'Succeeded' || (phase === 'Running' && condition(pod, 'Ready', 'True'))) return undefined;
  const troubles = ['initContainerStatuses', 'containerStatuses']
    .flatMap((field) => listAt(pod, 'status', field))
    .flatMap((status) => containerTrouble(pod, status, images) ?? []);
  const worst = troubles.find(({ state }) => state === 'Failed') ?? troubles[0];
  if (phase === 'Failed') {
    const crash = !stringAt(pod, 'status', 'reason') && worst;
    return { message: withReason('failed', pod.status), ...crash, state: 'Failed', isFault: true };
  }
  const unscheduled = condition(pod, 'PodScheduled', 'False');
  const idle = phase === 'Running' ? 'running but not ready' : 'not running';
  return worst ?? { state: 'Progressing', message: unscheduled ? whyUnscheduled(pod, unscheduled) : idle };
}

export function podHealth(pod: JsonObject): Health {
  const trouble = podTrouble(pod);
  if (!trouble) return HEALTHY;
  return (trouble.state === 'Failed' ? failed : progressing)(trouble.message);
}
