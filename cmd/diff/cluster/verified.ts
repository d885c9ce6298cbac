// Spares the dry run of an object for which the controller would send nothing either. A status alone is not trusted,
// since the controller may be stopped: the live resource must pass the controller's own check.
import {
  answerOf,
  autoscaledIn,
  type Child,
  type Desired,
  guardsData,
  isAsApplied,
  type Known,
  preview,
  readResource,
  type Target,
} from '../../../controllers/engine/index.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { find } from '../../../internal/kube/objects.ts';
import { remembered } from '../../../internal/remember.ts';
import { listManaged, targetOf } from '../../shared/reading/resources.ts';
import type { Access } from './access.ts';

/** A list has the resources of all tracks. With this many for each that is wanted, single reads are cheaper. */
const ITEMS_FOR_A_READ = 250;

const isInSync = (child: Child) => !child.spec.hook && answerOf(child)?.status === 'True';

/** It only ever spares a dry run. So it ignores a read that fails, of which that dry run's own read will tell. */
export class VerifiedResources {
  /** By their children's keys. A resource is kept where the check needs more than its child. */
  readonly #listed = new Map<string, JsonObject | 'verified'>();
  readonly #autoscaled = new Map<string | undefined, Promise<Set<string>>>();
  readonly #listing: Promise<void>;

  /** @param children Their resources are listed at once, while the files are being rendered. */
  constructor(
    private readonly access: Pick<Access, 'client' | 'catalog' | 'inventory' | 'rights'>,
    children: Child[],
    signal: AbortSignal,
  ) {
    const areFew = children.length * ITEMS_FOR_A_READ < access.inventory.children.size;
    this.#listing = this.#list(areFew ? [] : children.filter(isInSync), signal).catch(() => undefined);
  }

  /** Whether the manifest is the one that was applied, and the resource is still as that left it. */
  async has(desired: Desired, known: Known): Promise<boolean> {
    const { child, settled, protection } = known;
    if (!child || !settled || !isInSync(child)) return false;
    await this.#listing;
    const listed = this.#listed.get(child.key);
    if (listed === 'verified') return true;

    const { client, catalog } = this.access;
    const target = targetOf(child, catalog, desired);
    const live = target && (listed ?? (await this.#read(target)));
    if (!live) return false;
    const guarded = { ...target, protection: target.protection ?? protection };
    const isVerified =
      this.#passes(child, guarded, live) ||
      (this.#passes(child, guarded, live, true) && (await this.#isAutoscaled(desired)));
    if (!isVerified || desired.secret === undefined) return isVerified;
    // A Secret's child lacks more than `data`, such as an encrypted annotation, and so cannot vouch for the manifest.
    const guesser = { client, catalog, writer: undefined, shard: undefined, coming: new Set<string>() };
    return (await preview(guesser, desired, known, { live })) === undefined;
  }

  async #list(children: Child[], signal: AbortSignal): Promise<void> {
    const { client, catalog, rights } = this.access;
    const wanted = children.flatMap((child) => {
      const target = targetOf(child, catalog, { spec: child.spec, secret: undefined });
      return target ? { child, target, type: target.type, identity: target.identity } : [];
    });
    await listManaged(
      client.with({ signal }),
      wanted,
      ({ child, target }, live) =>
        this.#listed.set(
          child.key,
          !target.lacksValues && this.#passes(child, target, live) ? 'verified' : live,
        ),
      (type, namespace) => rights.may('get', type, namespace),
    );
  }

  #passes(child: Child, target: Target, live: JsonObject, isAutoscaled = false): boolean {
    const { applied, data } = child.status;
    return isAsApplied(
      {
        child,
        target: { ...target, data: data && (guardsData(child, this.access.inventory) ? 'guarded' : 'owned') },
        account: child.spec.serviceAccount,
        applied,
        acceptsReplicas: () => isAutoscaled,
      },
      readResource(live),
    );
  }

  async #read({ type, identity }: Target): Promise<JsonObject | undefined> {
    const { client, rights } = this.access;
    return (await rights.mayGet(type, identity))
      ? find(client, type, identity).catch(() => undefined)
      : undefined;
  }

  async #isAutoscaled({ id, identity: { namespace } }: Desired): Promise<boolean> {
    const read = () => autoscaledIn(this.access.client, namespace).catch(() => new Set<string>());
    return (await remembered(this.#autoscaled, namespace, read)).has(id);
  }
}
