// spec.cluster.copySecrets. A copy is never deleted: a track that was left behind may need it.
import { AS_US, FleetAnnotation } from '../../api/v1alpha1/keys.ts';
import { jsonEqual } from '../../internal/json.ts';
import { SECRETS } from '../../internal/kube/built-in.ts';
import type { Client } from '../../internal/kube/client.ts';
import { ApiError } from '../../internal/kube/errors.ts';
import { readMeta } from '../../internal/kube/meta.ts';
import { create, find, replace } from '../../internal/kube/objects.ts';
import { redactMessage } from '../../internal/redact.ts';
import {
  type ClusterReference,
  kubeconfigKeyOf,
  placementOf,
  Principal,
  readFor,
  referenceKey,
  secretsToCopy,
  type Stored,
  type Track,
  Unavailable,
} from '../engine/index.ts';
import type { Context } from '../shared/context.ts';
import { type ObjectSubscription, ReferencedObjects } from '../shared/watches/referenced-objects.ts';
import type { Session } from './session.ts';

export class SecretCopies {
  readonly #watches: ReferencedObjects;
  readonly #byTrack = new Map<string, Map<string, ObjectSubscription>>();

  constructor(
    private readonly context: Context,
    wake: (trackKeys: string[]) => void,
  ) {
    this.#watches = new ReferencedObjects(context.client, wake);
  }

  /** Resolves to false while a Secret is still being read. Its watch then wakes the track. */
  async send(track: Stored<Track>, session: Session, hubId: string): Promise<boolean> {
    const principal = Principal.ofTrack(track, this.context.scope);
    const references = secretsToCopy(track);
    const subscriptions = this.#follow(track.key, principal, references);
    for (const reference of references) {
      const key = referenceKey(reference);
      const secret = subscriptions.get(key)?.read();
      if (secret instanceof Unavailable && secret.state === 'pending') return false;
      if (secret instanceof Unavailable) throw secret;
      if (!secret && !reference.optional)
        throw new Error(`the ${key} (${reference.field}) does not exist on the hub`);
      if (!secret || session.copied.get(key) === secret.version) continue;
      const hubIds = [hubId, placementOf(track)?.hubId];
      await this.#copy(principal, reference, session.client, hubIds).catch((error: unknown) => {
        // A webhook there may quote what it refuses.
        if (error instanceof ApiError)
          error.message = `cannot copy the ${key}: ${redactMessage(error.message, Object.values(secret.data))}`;
        throw error;
      });
      session.copied.set(key, secret.version);
    }
    return true;
  }

  forget(trackKey: string): void {
    for (const subscription of this.#byTrack.get(trackKey)?.values() ?? []) subscription.cancel();
    this.#byTrack.delete(trackKey);
  }

  stop(): void {
    this.#watches.stop();
  }

  /** It subscribes before it cancels, so that a watch which is still needed goes on. */
  #follow(trackKey: string, principal: Principal, references: ClusterReference[]) {
    const unique = new Map(references.map((reference) => [referenceKey(reference), reference]));
    const subscriptions = new Map(
      [...unique].map(([key, reference]) => [key, this.#watches.subscribe(principal, trackKey, reference)]),
    );
    this.forget(trackKey);
    if (subscriptions.size > 0) this.#byTrack.set(trackKey, subscriptions);
    return subscriptions;
  }

  /** @param hubIds The hub's id, and the one that it had before a restore. */
  async #copy(
    principal: Principal,
    reference: ClusterReference,
    target: Client,
    hubIds: (string | undefined)[],
  ) {
    const original = await readFor(principal, this.context.client, reference);
    if (!original) return;
    const title = `the ${referenceKey(reference)}`;
    if (kubeconfigKeyOf(readMeta(original)))
      throw new Error(`${title} is the login of a cluster, and is never copied`);
    const { namespace, name } = reference;
    const content = { apiVersion: 'v1', kind: 'Secret', type: original.type, data: original.data };
    const mark = { [FleetAnnotation.hub]: hubIds[0] };
    const live = await find(target, SECRETS, reference);
    if (!live)
      return create(target, SECRETS, { ...content, metadata: { namespace, name, annotations: mark } }, AS_US);
    const meta = readMeta(live);
    const hub = meta.annotations?.[FleetAnnotation.hub];
    const isOurs = hub !== undefined && hubIds.includes(hub);
    if (jsonEqual(live.data, original.data) && (!isOurs || hub === hubIds[0])) return;
    if (!isOurs)
      throw new Error(
        `it has ${title} already, with other values: delete that one, or remove spec.cluster.copySecrets`,
      );
    return replace(
      target,
      SECRETS,
      meta,
      { ...content, metadata: { annotations: { ...meta.annotations, ...mark } } },
      AS_US,
    );
  }
}
