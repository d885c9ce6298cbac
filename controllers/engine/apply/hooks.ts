// A hook's resource is there to be thrown away, so a hook takes over nothing that was made to last.
import type { JsonObject } from '../../../internal/json.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { hasHookAnnotation } from '../../../internal/render/manifests/objects.ts';
import { runsToEnd } from '../model/hooks.ts';
import type { Child } from '../model/model.ts';
import { Problem } from '../model/resource/problem.ts';

/** Throws unless a hook made the object that has this hook's name, or the child ran it as an ordinary Job or Pod. */
export function checkMadeByHook(live: JsonObject, child: Child | undefined): void {
  const applied = child?.status.applied;
  const isOwnRun = runsToEnd(child?.identity) && applied?.uid === readMeta(live).uid && !applied.adopted;
  if (hasHookAnnotation(live) || isOwnRun) return;
  throw new Problem(
    'ErrorCreatingChild',
    'an object of this name exists that no hook made, and a hook would delete it: rename the hook, or delete that object',
  );
}
