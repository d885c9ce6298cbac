// What protects a resource. Every path that can delete asks here: a prune, a track's cascade and `recreate`.
import * as z from 'zod';
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { ChildAnnotation, ResourceAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { type JsonObject, stringAt, tryParseJson } from '../../../../internal/json.ts';
import { memoized } from '../../../../internal/remember.ts';
import { decodeDataOrEmpty } from '../child-data.ts';
import { type Claim, claimsOn } from '../claims.ts';
import { describe, type Identity, idOf } from '../identity.ts';
import type { Child } from '../model.ts';
import { type ClusterView, mayKeep } from '../tenants.ts';
import { contentsOf } from './descendants.ts';

/** A label or annotation by which gittrack or another deploy tool is told to keep an object. */
export interface ProtectionMark {
  path: ['metadata', 'labels' | 'annotations', string];
  protects: (value: string) => boolean;
}

const is = (wanted: string) => (value: string) => value.trim().toLowerCase() === wanted;
const FLUX_PRUNE = 'kustomize.toolkit.fluxcd.io/prune';

export const PROTECTION_MARKS: ProtectionMark[] = [
  // Any value, since a misspelt `disabled` was meant to protect.
  { path: ['metadata', 'annotations', ResourceAnnotation.prune], protects: () => true },
  { path: ['metadata', 'annotations', 'helm.sh/resource-policy'], protects: is('keep') },
  { path: ['metadata', 'annotations', FLUX_PRUNE], protects: is('disabled') },
  { path: ['metadata', 'labels', FLUX_PRUNE], protects: is('disabled') },
  {
    path: ['metadata', 'annotations', 'argocd.argoproj.io/sync-options'],
    protects: (options) =>
      options.split(',').some((one) => is('prune=false')(one) || is('delete=false')(one)),
  },
];

/** The marks that protect a manifest or a live object. */
export function marksOn(object: JsonObject): ProtectionMark[] {
  return PROTECTION_MARKS.filter(({ path, protects }) => {
    const value = stringAt(object, ...path);
    return value !== undefined && protects(value);
  });
}

export function describeMark({ path: [, place, key] }: ProtectionMark): string {
  return `the ${place === 'labels' ? 'label' : 'annotation'} ${key}`;
}

/** What in the object itself protects it, in words that follow "protected by". */
export function protectionIn(object: JsonObject): string | undefined {
  return marksOn(object).map(describeMark)[0];
}

function protectingClaim(child: Child, view: ClusterView): Claim | undefined {
  const { inventory } = view;
  return claimsOn(child).find(
    (claim) =>
      claim.protects &&
      !inventory.isGone(claim) &&
      mayKeep({ ...claim, track: inventory.trackWithUid(claim.uid) }, child, view),
  );
}

/** Whether the child's own manifest or status says that its resource is protected. */
export const showsProtection = memoized(
  ({ spec, status }: Child) =>
    status.applied?.protected === true || protectionIn(decodeDataOrEmpty(spec.data)) !== undefined,
);

const MOST_REMEMBERED = 20;
const identityList = z.array(
  z.object({ group: z.string(), kind: z.string(), namespace: z.string().optional(), name: z.string() }),
);

function rememberedContent({ meta }: Child): Identity[] {
  const list =
    identityList.safeParse(tryParseJson(meta.annotations?.[ChildAnnotation.protectedContent])).data ?? [];
  return list.map((identity) => ({ ...identity, namespace: identity.namespace }));
}

/**
 * The protected resources that deleting this Namespace or CRD would take along. Such a resource outlives its child, so
 * the container's child remembers it, until a child shows that it is protected no longer.
 */
export function protectedContentOf(child: Child, view: ClusterView): Identity[] {
  const { inventory } = view;
  const unmanaged = child.meta.annotations?.[ChildAnnotation.protectedContent]
    ? rememberedContent(child).filter(
        (identity) => !inventory.childrenWithId(idOf(identity)).some((other) => other.status.applied),
      )
    : [];
  const managed = contentsOf(child, inventory)
    .filter((inside) => showsProtection(inside) || protectingClaim(inside, view))
    .flatMap(({ identity }) => identity ?? []);
  const byId = (a: Identity, b: Identity) => (idOf(a) < idOf(b) ? -1 : 1);
  const unique = new Map([...unmanaged, ...managed].map((identity) => [idOf(identity), identity]));
  return [...unique.values()].slice(0, MOST_REMEMBERED).sort(byId);
}

/** What protects the resource though neither its manifest nor the live object says so. */
export function protectionAround(child: Child, view: ClusterView): string | undefined {
  const claim = protectingClaim(child, view);
  if (claim) return `its manifest in the ${claim.kind} ${claim.name}`;
  const [inside] = protectedContentOf(child, view);
  return inside && `${describe(inside)}, which is protected and would go with it`;
}

const failedToDetach = ({ status }: Child) =>
  conditionOf(status, 'ObjectInSync')?.reason === 'ErrorRemovingOwnerReference';

/** What protects the child's resource, as far as the child shows. The reference may still be on the resource. */
export function protectionOf(child: Child, view: ClusterView): string | undefined {
  const seenLive = child.status.applied?.protected || (failedToDetach(child) && !child.status.data);
  return (
    protectionIn(decodeDataOrEmpty(child.spec.data)) ??
    protectionAround(child, view) ??
    (seenLive ? 'a label or annotation on the resource' : undefined)
  );
}

/** Whether deleting the child is known to leave its resource. One that was never applied has no reference to it. */
export function isDetached(child: Child): boolean {
  const { applied } = child.status;
  return !failedToDetach(child) && (!applied || applied.protected === true);
}
