// A Job is made without its time to live, or the cluster could remove it while nobody is there to see how it ended.
import { AS_US } from '../../../api/v1alpha1/keys.ts';
import { withValue } from '../../../internal/json-path.ts';
import { at, objectAt } from '../../../internal/json.ts';
import { patch } from '../../../internal/kube/objects.ts';
import { asProblem, expires, TIME_TO_LIVE } from '../../engine/index.ts';
import type { Attempt } from '../context.ts';

/** Gives the Job its time to live, once the child's stored status has its result. */
export async function startTimeToLive({ state, target, writer, watch, cached }: Attempt): Promise<void> {
  if (!expires(target) || !cached?.result || cached.expires) return;
  const { applied, health } = state.child.status;
  const isRecorded = applied?.uid === cached.meta.uid && health?.state === cached.result.state;
  if (!isRecorded || (target.strategy === 'never' && applied.adopted)) return;
  const change = objectAt(withValue({}, TIME_TO_LIVE, at(target.object, ...TIME_TO_LIVE)));
  watch.remember(
    await patch(writer, target.type, cached.meta, change, AS_US).catch(
      asProblem('ErrorUpdatingChild', target),
    ),
  );
}
