// Which workloads replace their pods. A generated ConfigMap's name is part of the pod template, and so counts.
import { groupKind, type Identity } from '../../../controllers/engine/index.ts';
import { differences, parsePointer } from '../../../internal/json-path.ts';
import { at, type JsonObject, stringAt } from '../../../internal/json.ts';
import { firstFew } from '../../../internal/text.ts';
import type { Change } from '../findings.ts';

const WORKLOADS = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps', 'Rollout.argoproj.io'];

const rollsOut = (workload: JsonObject) =>
  at(workload, 'spec', 'paused') !== true &&
  at(workload, 'spec', 'replicas') !== 0 &&
  stringAt(workload, 'spec', 'updateStrategy', 'type') !== 'OnDelete';

/** `containers[0].image`. */
function fieldAt(pointer: string): string {
  const steps = parsePointer(pointer.replace(/^\/spec(?=\/)/, '')) ?? [];
  return steps
    .map((step) => (/^\d+$/.test(step) ? `[${step}]` : `.${step}`))
    .join('')
    .slice(1);
}

/** Undefined where the pods stay. It names fields, and never their values. */
export function whyRestart(
  identity: Identity,
  { action, before, after }: Pick<Change, 'action' | 'before' | 'after'>,
): string | undefined {
  const isPod = groupKind(identity) === 'Pod';
  if (!before || !after || !(isPod || WORKLOADS.includes(groupKind(identity)))) return undefined;
  if (action === 'recreate') return 'it is recreated';
  const [old, now] = [before, after].map((object) => (isPod ? object : at(object, 'spec', 'template')));
  const fields = differences(old, now)
    .filter((pointer) => !isPod || pointer.endsWith('/image'))
    .map(fieldAt);
  return fields.length > 0 && rollsOut(after) ? `of a change to ${firstFew(fields)}` : undefined;
}
