// Follows the owner references of claims, volumes, Namespaces and CRDs upwards, to tell what a deletion would take along.
import type { DataObject } from '../../../api/v1alpha1/child.ts';
import { GROUP } from '../../../api/v1alpha1/keys.ts';
import type { JsonObject } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import type { Discovery } from '../../../internal/kube/discovery.ts';
import { ApiError, hasCode } from '../../../internal/kube/errors.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import { groupOf, keyOf, type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { MultiMap } from '../../../internal/runtime/multimap.ts';
import {
  CLAIM,
  describe,
  groupKind,
  type Identity,
  identityOf,
  idOf,
  isStorageKind,
  NAMESPACE,
  RBAC_GROUP,
  type Scope,
  servedKindOf,
} from '../../engine/index.ts';

type Kind = Pick<Identity, 'group' | 'kind'>;

const DEFINITIONS: Kind = { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' };
const DATA_KINDS: Kind[] = [
  { group: '', kind: CLAIM },
  { group: '', kind: 'PersistentVolume' },
  { group: '', kind: NAMESPACE },
  DEFINITIONS,
];

interface Node {
  meta: Meta;
  identity: Identity;
  /** What takes it along. Only the kind tells whether an owner has a namespace, so each is here in both forms. */
  owners: Identity[];
  isData: boolean;
}

function readNode({ group, kind }: Kind, plural: string, object: JsonObject): Node {
  const { name, namespace, uid, resourceVersion, ownerReferences = [], deletionTimestamp } = readMeta(object);
  // The claim of an ephemeral volume goes with its pod in any case.
  const isEphemeral = ownerReferences.some(
    (owner) => kind === CLAIM && owner.kind === 'Pod' && name.startsWith(`${owner.name}-`),
  );
  const isData = isStorageKind({ group, kind }) && !isEphemeral && !deletionTimestamp;
  // What a track or child takes along follows from the inventory.
  const owners = ownerReferences
    .filter(({ apiVersion }) => groupOf(apiVersion) !== GROUP)
    // A tenant could otherwise stop the revocation of a right, by giving the binding a claim.
    .filter(({ apiVersion }) => namespace === undefined || groupOf(apiVersion) !== RBAC_GROUP)
    .flatMap((owner) =>
      [...new Set([namespace, undefined])].map((place) =>
        identityOf(owner.apiVersion, owner.kind, place, owner.name),
      ),
    );
  if (isData && namespace) owners.push(identityOf('v1', NAMESPACE, undefined, namespace));
  if (group.includes('.') && !isStorageKind({ group, kind }))
    owners.push({ ...DEFINITIONS, namespace: undefined, name: `${plural}.${group}` });
  return {
    meta: { name, namespace, uid, resourceVersion, generation: 0 },
    identity: { group, kind, namespace, name },
    owners,
    isData,
  };
}

/** It watches the metadata of those four kinds, and of each kind that stands above one of their objects. */
export class DataOwners {
  /** Each gets the id of an object that has gained or lost data below it. */
  readonly listeners: ((id: string) => void)[] = [];
  readonly #watches = new Map<string, { apiVersion: string; informer: Informer<Node> }>();
  readonly #byOwner = new MultiMap<Node>();
  #onState: () => void = () => undefined;

  constructor(
    private readonly client: Client,
    private readonly discovery: Discovery,
    private readonly scope: Scope,
  ) {}

  /** Why some data below an object of this namespace, or of none, may be unseen now. */
  failureIn(namespace: string | undefined): Error | undefined {
    for (const [kind, { informer }] of this.#watches) {
      const { failure, synced } = informer;
      if (hasCode(failure, 404) || (synced && !failure)) continue;
      if (namespace !== undefined && kind !== CLAIM && !this.#isOwnerIn(namespace, kind)) continue;
      const cause = failure ? `cannot watch ${kind}: ${failure.message}` : `${kind} is still being listed`;
      return new ApiError(
        `it is not known yet what data would go with it: ${cause}`,
        hasCode(failure, 403) ? 403 : 503,
      );
    }
    return undefined;
  }

  /** The data that the object owns at any depth, also through the objects in a Namespace or of a CRD. */
  dataBelow(id: string | undefined): DataObject[] {
    const below = new Set(this.#byOwner.get(id ?? ''));
    for (const { identity } of below) for (const next of this.#byOwner.get(idOf(identity))) below.add(next);
    return [...below].flatMap(({ identity, meta, isData }) =>
      isData ? { name: describe(identity), uid: meta.uid } : [],
    );
  }

  /** Starts the watches. Resolves when each is filled or has failed. */
  fill(): Promise<void> {
    return new Promise((resolve) => {
      this.#onState = () => {
        if ([...this.#watches.values()].every(({ informer }) => informer.synced || informer.failure))
          resolve();
      };
      this.refresh();
      this.#onState();
    });
  }

  /** Watches the kinds that are needed now, in the versions that the cluster serves now, and no others. */
  refresh(): void {
    const needed = new Set(DATA_KINDS.map(groupKind));
    for (const kind of DATA_KINDS) this.#watch(kind);
    const data = [...needed].flatMap((name) => [...(this.#watches.get(name)?.informer.values() ?? [])]);
    for (const owner of this.#above(data.filter(({ isData }) => isData))) needed.add(groupKind(owner));
    for (const name of this.#watches.keys()) if (!needed.has(name)) this.#unwatch(name);
  }

  stop(): void {
    for (const { informer } of this.#watches.values()) informer.stop();
  }

  #isOwnerIn(namespace: string, kind: string): boolean {
    const isOfKind = (owner: Identity) => owner.namespace === namespace && groupKind(owner) === kind;
    return [...this.#watches.values()].some(({ informer }) =>
      [...informer.values()].some(({ owners }) => owners.some(isOfKind)),
    );
  }

  /** The owners at any depth. It starts to watch their kinds, and goes on from there once those are listed. */
  #above(start: Node[]): Identity[] {
    const nodes = new Set(start);
    for (const { owners } of nodes)
      for (const owner of owners) {
        const next = this.#watch(owner)?.get(keyOf(owner));
        if (next) nodes.add(next);
      }
    return [...nodes].flatMap(({ owners }) => owners);
  }

  #onChange(before: Node | undefined, after: Node | undefined): void {
    if (before) for (const owner of before.owners) this.#byOwner.delete(idOf(owner), before);
    if (after) for (const owner of after.owners) this.#byOwner.add(idOf(owner), after);
    const placeOf = (node: Node | undefined) => node && [node.isData, ...node.owners.map(idOf)].join();
    if (placeOf(before) === placeOf(after)) return;
    const withData = [before, after].flatMap((node) =>
      node && (node.isData || this.dataBelow(idOf(node.identity)).length > 0) ? node : [],
    );
    for (const owner of this.#above(withData)) for (const listener of this.listeners) listener(idOf(owner));
  }

  #watch(kind: Kind): Informer<Node> | undefined {
    const [name, { namespace }] = [groupKind(kind), this.scope];
    const type = servedKindOf(this.discovery.catalog, kind);
    const known = this.#watches.get(name);
    if (known?.apiVersion === type?.apiVersion) return known?.informer;
    this.#unwatch(name);
    if (!type || (namespace !== undefined && !type.namespaced)) return undefined;
    const informer = new Informer<Node>(this.client, {
      type,
      namespace,
      metadataOnly: true,
      read: (object) => readNode(kind, type.plural, object),
      onChange: (before, after) => this.#onChange(before, after),
      onState: () => this.#onState(),
    });
    this.#watches.set(name, { apiVersion: type.apiVersion, informer });
    void informer.run();
    return informer;
  }

  #unwatch(name: string): void {
    const { informer } = this.#watches.get(name) ?? {};
    this.#watches.delete(name);
    informer?.stop();
    for (const node of informer?.values() ?? [])
      for (const owner of node.owners) this.#byOwner.delete(idOf(owner), node);
  }
}
