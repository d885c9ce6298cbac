// A hook's resource is there to be thrown away, so a hook takes over nothing that was made to last.
import type { JsonObject } from '../../../internal/json.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { hasHookAnnotation } from '../../../internal/render/manifests/objects.ts';
import { runsToEnd } from '../model/hooks.ts';
import { isTrack } from '../model/identity.ts';
import { protectionIn } from '../model/lifetime/protection.ts';
import type { Child } from '../model/model.ts';
import { Problem } from '../model/resource/problem.ts';
import { endOf, readResource } from '../model/resource/resource.ts';
import { isProtected } from '../model/resource/target.ts';
import type { Apply } from './requests.ts';

/** Throws unless a hook made the object that has this hook's name, or the child ran it as an ordinary Job or Pod. */
function checkMadeByHook(live: JsonObject, child: Child | undefined): void {
  const applied = child?.status.applied;
  const isOwnRun = runsToEnd(child?.identity) && applied?.uid === readMeta(live).uid && !applied.adopted;
  if (hasHookAnnotation(live) || isOwnRun) return;
  throw new Problem(
    'ErrorCreatingChild',
    'an object of this name exists that no hook made, and a hook would delete it: rename the hook, or delete that object',
  );
}

/** Whether the hook replaces the object of its name, or else updates it. It throws where it may do neither. */
export function hookReplaces({ target, child, hook }: Apply, live: JsonObject): boolean {
  const { identity, data } = target;
  checkMadeByHook(live, child);
  const isKept = isProtected(target, readResource(live));
  if (!runsToEnd(identity)) return hook?.replace === true && !isKept && !data && !isTrack(identity);
  if (!endOf(live))
    throw new Problem(
      'WaitingForTrack',
      `an earlier ${identity.kind} of this name is still running`,
      'waiting',
    );
  if (data)
    throw new Problem('ErrorUpdatingChild', 'its last run holds data: delete that, or use generateName');
  if (!isKept) return true;
  const protection = target.protection ?? protectionIn(live) ?? '';
  throw new Problem(
    'ErrorUpdatingChild',
    `its last run is protected by ${protection}: delete that, remove the protection, or use generateName`,
  );
}
