// Decides what becomes of the children that Git dropped. Each reason to keep one is a named rule here.
import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import { ResourceAnnotation } from '../../../api/v1alpha1/keys.ts';
import { at } from '../../../internal/json.ts';
import type { Catalog } from '../../../internal/kube/discovery.ts';
import { groupOf } from '../../../internal/kube/meta.ts';
import { decodeData } from '../model/child-data.ts';
import { idOf, resourceRef, unavailableApiOf, type Identity } from '../model/identity.ts';
import { identityInData, type Child, type Track } from '../model/model.ts';
import { accountOf, childKindsOf, ignoresType, type Scope } from '../model/scope.ts';
import { applyBrake, type Brake } from './brake.ts';
import type { Declared } from '../plan/declare.ts';
import type { Plan } from '../plan/children.ts';
import { defaultNamespaceOf } from '../model/render-options.ts';
import { followSameReference, type Interest, type Successors } from './new-owners.ts';

export interface PruneInput {
  track: Track;
  revision: string;
  fetchFailed: boolean;
  declared: Declared;
  plan: Plan;
  successors: Successors;
  scope: Scope;
  catalog: Catalog;
}

export interface Verdict {
  handOver: { child: Child; heir: string }[];
  /** To delete with their resources, unless the brake holds them. */
  doomed: Child[];
  brake: Brake;
  /** To delete while their resources stay. */
  released: Child[];
  /** Kept for as long as the doubt lasts. */
  blocked: { child: Child; doubt: string }[];
  /** For the status, so that what is added while the doubt lasts does not dilute the brake afterwards. */
  sizeBeforeDoubt?: number | undefined;
  /** Kept on purpose. */
  kept: Child[];
}

/** Doubt about whether this track still declares a child. */
function doubtAboutFiles({ fetchFailed, declared }: PruneInput): string | undefined {
  if (fetchFailed) return 'the repository cannot be fetched';
  return declared.errors.length > 0 && !declared.rendering.pathMissing ? 'some files have errors' : undefined;
}

/** A track with lesser rights must not be able to stop a revocation. If its account may, it makes the object again. */
function interestsIn({ track, successors, scope }: PruneInput, child: Child): Interest[] {
  const interests = successors.get(child) ?? [];
  if (child.identity?.group !== 'rbac.authorization.k8s.io') return interests;
  return interests.filter(({ track: other }) => {
    const account = other?.kind === 'GitTrack' ? accountOf(scope, other) : undefined;
    return account === undefined || account === accountOf(scope, track);
  });
}

/** A missing path may be a typo, so then only a track whose folder was read at this very commit can inherit. */
function heirAmong({ track, declared }: PruneInput, interests: Interest[]) {
  const isSure = (other: Track | undefined) => other !== undefined && followSameReference(track, other);
  return interests
    .filter((interest) => interest.sign === 'wants')
    .find((heir) => !declared.rendering.pathMissing || isSure(heir.track));
}

/** Why the child may have been meant to move to the other track. */
function doubtAboutMove({ catalog }: PruneInput, interest: Interest): string | undefined {
  if (interest.sign === 'wants') return undefined;
  const other = `${interest.track.kind} ${interest.track.key}`;
  if (interest.sign === 'unreadable')
    return `the files of ${other} have errors, and the objects may have moved there`;
  const { apiVersion, kind, namespace = defaultNamespaceOf(interest.track), file } = interest.manifest;
  const type = catalog.find(apiVersion, kind);
  if (type && (namespace !== undefined || !type.namespaced)) return undefined;
  return `${other} has an object of the same name with ${type ? 'no namespace' : 'an unknown kind'} (${file})`;
}

/** Doubt that stops a deletion, but not a hand-over, which loses nothing. */
function doubtAboutDeletion(input: PruneInput, interests: Interest[]): string | undefined {
  const { rendering, unknownKinds } = input.declared;
  // Git has no empty folders, so moving a track's last file away removes its path. So does a typo in subPath.
  if (rendering.pathMissing) return 'the path does not exist';
  if (unknownKinds.length > 0) return 'some objects are of unknown kinds, which may be typos for these';
  return interests.map((interest) => doubtAboutMove(input, interest)).find(Boolean);
}

function isIgnoredByFlag({ scope, catalog }: PruneInput, identity: Identity): boolean {
  if (scope.ignoredResources.length === 0) return false;
  return catalog.kinds.some(
    (type) =>
      type.kind === identity.kind && groupOf(type.apiVersion) === identity.group && ignoresType(scope, type),
  );
}

function isOutOfScope(input: PruneInput, { kind, identity }: Child): boolean {
  if (!childKindsOf(input.scope, input.track.kind).includes(kind) || !identity) return true;
  return input.declared.shielded.has(resourceRef(identity)) || isIgnoredByFlag(input, identity);
}

/** While its API is down, nothing tells whether a flag ignores the kind, or the resource has pruning disabled. */
function doubtAboutKind({ catalog }: PruneInput, { identity }: Child): string | undefined {
  const api = identity && unavailableApiOf(catalog, identity);
  return api && `the API ${api} does not answer`;
}

/** The manifest counts as well as the status: the reference may not have been taken off the resource yet. */
function keepsItsResource(child: Child): boolean {
  const inData = identityInData(child.spec.data, child.meta.namespace);
  if (conditionOf(child.status, 'ObjectInSync')?.reason === 'ErrorRemovingOwnerReference') return true;
  // An edited child may own another resource than the one that Git dropped.
  if (child.status.applied?.protected || !inData || idOf(inData) !== child.id) return true;
  return at(decodeData(child.spec.data), 'metadata', 'annotations', ResourceAnnotation.prune) !== undefined;
}

export function judge(input: PruneInput): Verdict {
  const { track, revision, declared, plan } = input;
  const verdict: Omit<Verdict, 'brake'> = { handOver: [], doomed: [], released: [], blocked: [], kept: [] };
  const aboutFiles = doubtAboutFiles(input);

  for (const child of plan.dropped) {
    const interests = interestsIn(input, child);
    const heir = heirAmong(input, interests);
    const doubt = aboutFiles ?? doubtAboutDeletion(input, interests) ?? doubtAboutKind(input, child);
    if (heir && !aboutFiles && childKindsOf(input.scope, track.kind).includes(child.kind)) {
      verdict.handOver.push({ child, heir: heir.uid });
    } else if (track.spec.prune === 'Never' || isOutOfScope(input, child)) verdict.kept.push(child);
    else if (doubt) verdict.blocked.push({ child, doubt });
    else verdict[keepsItsResource(child) ? 'released' : 'doomed'].push(child);
  }

  const staying = plan.settled.length + plan.writes.filter(({ action }) => action === 'update').length;
  const size = staying + verdict.doomed.length + verdict.blocked.length;
  const brake = applyBrake({
    track,
    revision,
    doomed: verdict.doomed,
    spared: [...verdict.kept, ...verdict.blocked.map(({ child }) => child)],
    staying,
    declaresNothing: declared.objects.size === 0,
  });
  const sizeBeforeDoubt =
    verdict.blocked.length > 0 ? Math.min(size, track.status.sizeBeforeDoubt ?? size) : undefined;
  return { ...verdict, brake, sizeBeforeDoubt };
}
