// What a track in a target must know of the hub's other tracks.
import { FleetAnnotation } from '../../api/v1alpha1/keys.ts';
import { wallClock } from '../../internal/runtime/clock.ts';
import { rootRevisionFor, toldAnnotationsFor, type Track } from '../engine/index.ts';
import { OLD_MIRROR_WAIT_MS } from '../shared/memory/old-mirrors.ts';
import { requestFetch } from '../shared/tracks/fetch-request.ts';
import type { Pass } from './pass.ts';

const ROOT_WAIT_MS = 500;

export async function whatToTell(
  { context, handle, askedOfRoot, isAwaited }: Pass,
  remote: Track | undefined,
) {
  const [track, { inventory }] = [handle.current, context.caches];
  const { value, awaited } = rootRevisionFor(track, remote, inventory) ?? {};
  if (awaited && askedOfRoot.get(track.key) !== awaited.revision) {
    const { roots, revision } = awaited;
    askedOfRoot.set(track.key, revision);
    for (const root of roots)
      if (root.status.revision !== revision && !root.spec.suspend)
        await requestFetch(context, root, revision);
  }
  const mustWait = context.oldMirrors.bearOn(track);
  const told = mustWait
    ? remote?.meta.annotations
    : toldAnnotationsFor(track, inventory, wallClock().getTime());
  return {
    told: {
      ...told,
      [FleetAnnotation.rootRevision]: value,
      [FleetAnnotation.revisionAwaited]: isAwaited ? 'true' : undefined,
    },
    askAgainMs: mustWait ? OLD_MIRROR_WAIT_MS : awaited && ROOT_WAIT_MS,
  };
}
