// Compares one track's objects with the cluster: by dry runs where the user may send them, and else by reads.
import {
  accountOf,
  type Child,
  declaredObject,
  decodeDataOrEmpty,
  type Desired,
  type Identity,
  preview,
  Principal,
  servedKindOf,
  writerFor,
} from '../../../controllers/engine/index.ts';
import { NAMESPACES } from '../../../internal/kube/built-in.ts';
import { ifForbidden } from '../../../internal/kube/errors.ts';
import { find } from '../../../internal/kube/objects.ts';
import type { Rendering } from '../../../internal/render/types.ts';
import { hasAppliedSource } from '../plan/changes.ts';
import type { Counterpart, Sides } from '../plan/counterpart.ts';
import { declaredBy } from '../plan/planned.ts';
import { hasSameSpec, type TrackNode } from '../tree/walk.ts';
import { type Access, whyNotAsAccount } from './access.ts';
import { previewByReading, type Reader } from './read-only.ts';
import type { VerifiedResources } from './verified.ts';

export interface Surroundings {
  access: Access;
  verified: VerifiedResources;
  coming: Set<string>;
  autoscaled: ReadonlySet<string>;
  lastApplied: () => Promise<Rendering | undefined>;
}

/** One that the user may not read is taken to exist. */
export const hasNamespace = ({ client }: Access, name: string) =>
  find(client, NAMESPACES, { name }).then((found) => found !== undefined, ifForbidden(true));

/** For someone who may not read the resource, its last manifest stands in. */
async function liveSideOf({ client, catalog }: Access, child: Child): Promise<Sides> {
  const lastManifest = decodeDataOrEmpty(child.spec.data);
  const type = child.identity && servedKindOf(catalog, child.identity);
  if (!child.identity || !type) return { before: lastManifest };
  const before = await find(client, type, child.identity).catch(ifForbidden(lastManifest));
  return before ? { before } : { note: 'it does not exist, so only its child is deleted' };
}

/** Kubernetes demands the same rights for a dry run as for the write. */
async function whyNoDryRun(
  { catalog, rights }: Access,
  identity: Identity,
  verb: string | undefined,
): Promise<string | undefined> {
  const type = servedKindOf(catalog, identity);
  if (!type) return undefined;
  if (!(await rights.mayGet(type, identity))) return `you may not read ${type.plural}`;
  const verbs = verb ? ['patch', verb] : [];
  const answers = await Promise.all(verbs.map((one) => rights.may(one, type, identity.namespace)));
  return answers.includes(false) ? 'you may not send dry runs' : undefined;
}

function appliedSecrets(
  { track, files }: TrackNode,
  { access, lastApplied }: Surroundings,
): Reader['appliedSecret'] {
  const live = access.liveTracks.get(track.key);
  const isApplied = live && hasSameSpec(live, track) && hasAppliedSource({ track, files });
  const read = async () => {
    const rendering = await lastApplied().catch(() => undefined);
    return (
      live &&
      rendering &&
      declaredBy(live, rendering, { ...access, files, scope: access.scopeOf(live) }).objects
    );
  };
  let objects: Promise<Map<string, Desired> | undefined> | undefined;
  return async (desired) => {
    const applied = isApplied ? desired : (await (objects ??= read()))?.get(desired.id);
    return applied && declaredObject(applied);
  };
}

export async function clusterCounterpart(node: TrackNode, surroundings: Surroundings): Promise<Counterpart> {
  const { access, verified, coming, autoscaled } = surroundings;
  const { client, catalog } = access;
  const scope = access.scopeOf(node.track);
  const account = accountOf(scope, node.track);
  const aboutAccount = await whyNotAsAccount(access, node.track);
  const writer = aboutAccount ? undefined : await writerFor(client, Principal.person(account));
  const previewer = { client, writer, catalog, shard: scope.shard, coming, autoscaled };
  const limits = new Set<string>();
  const reader: Reader = {
    access,
    previewer: { ...previewer, writer: undefined },
    autoscaled,
    appliedSecret: appliedSecrets(node, surroundings),
    unreadSecrets: [],
  };
  return {
    async preview(desired, known) {
      const ownVerb = known.child && !desired.spec.hook ? 'patch' : 'create';
      const limit =
        aboutAccount ?? (await whyNoDryRun(access, desired.identity, account ? undefined : ownVerb));
      if (limit) limits.add(limit);
      if (await verified.has(desired, known)) return undefined;
      return limit ? previewByReading(reader, desired, known) : preview(previewer, desired, known);
    },
    lastStateOf: (child) => liveSideOf(access, child),
    hasNamespace: (name) => hasNamespace(access, name),
    limits,
    unreadSecrets: reader.unreadSecrets,
  };
}
