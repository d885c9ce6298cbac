import { listAt, stringAt, type JsonObject } from '../json.ts';
import { condition, failed, HEALTHY, progressing, withReason, type Health } from './rule.ts';

const ORDINARY_WAITS = new Set(['ContainerCreating', 'PodInitializing']);
/** Other waits, for an image or a ConfigMap, often end when something else arrives. */
const FAILED_WAITS = new Set(['CrashLoopBackOff', 'InvalidImageName', 'ErrImageNeverPull']);

export function podHealth(pod: JsonObject): Health {
  const phase = stringAt(pod, 'status', 'phase');
  if (phase === 'Succeeded') return HEALTHY;
  if (phase === 'Failed') return failed(withReason('failed', pod.status));
  if (phase === 'Running' && condition(pod, 'Ready', 'True')) return HEALTHY;

  const stuck = stuckContainers(pod);
  const broken = stuck.find(({ reason }) => FAILED_WAITS.has(reason));
  if (broken) return failed(broken.message);
  if (stuck[0]) return progressing(stuck[0].message);

  const unscheduled = condition(pod, 'PodScheduled', 'False');
  if (unscheduled) return progressing(withReason('not scheduled', unscheduled));
  return progressing(phase === 'Running' ? 'running but not ready' : 'not running');
}

function stuckContainers(pod: JsonObject): { reason: string; message: string }[] {
  const containers = [
    ...listAt(pod, 'status', 'initContainerStatuses'),
    ...listAt(pod, 'status', 'containerStatuses'),
  ];
  return containers.flatMap((container) => {
    const waiting = stringAt(container, 'state', 'waiting', 'reason');
    if (!waiting || ORDINARY_WAITS.has(waiting)) return [];
    // The kubelet alternates between these two at each attempt, which would rewrite our status each time.
    const reason = waiting === 'ErrImagePull' ? 'ImagePullBackOff' : waiting;
    return [{ reason, message: `container ${stringAt(container, 'name') ?? '?'}: ${reason}` }];
  });
}
