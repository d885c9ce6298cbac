import { AS_US } from '../../../api/v1alpha1/keys.ts';
import { NAMESPACES } from '../../../internal/kube/built-in.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { create } from '../../../internal/kube/objects.ts';
import { Principal, type Stored, type Track, type Write } from '../../engine/index.ts';
import type { Context } from '../../shared/context.ts';

/**
 * Runs the write of a child, which lives in its resource's namespace. With spec.createNamespace, it makes that where it
 * is missing. Such a namespace has no child and no owner, so several tracks can share it, and none ever deletes it.
 */
export async function withNamespace(
  { client, scope, emit }: Context,
  track: Stored<Track>,
  { action, desired }: Write,
  write: () => Promise<void>,
): Promise<void> {
  const { namespace: name } = desired.identity;
  try {
    await write();
  } catch (error) {
    if (!track.spec.createNamespace || action !== 'create' || !name || !hasCode(error, 404)) throw error;
    const writer = Principal.ofTrack(track, scope).clientFrom(client);
    await create(writer, NAMESPACES, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, AS_US).then(
      () => emit({ type: 'NamespaceCreated', track, name }),
      (refusal: unknown) => {
        if (!hasCode(refusal, 409)) throw refusal;
      },
    );
    await write();
  }
}
