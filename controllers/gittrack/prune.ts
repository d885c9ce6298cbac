// Decides what becomes of the children that Git dropped. Each reason to keep one is a named rule here.
import { ResourceAnnotation } from '../../api/v1alpha1/keys.ts';
import { at } from '../../internal/json.ts';
import type { Catalog } from '../../internal/kube/discovery.ts';
import { groupOf } from '../../internal/kube/meta.ts';
import { decodeData } from '../child-data.ts';
import { idOf, resourceRef } from '../identity.ts';
import { identityInData, type Child, type Track } from '../model.ts';
import { childKindsOf, ignoresType, type Scope } from '../scope.ts';
import { applyBrake, type Brake } from './brake.ts';
import type { Declared } from './declare.ts';
import type { Plan } from './plan.ts';
import type { Successors } from './successors.ts';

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
  /** Kept on purpose. */
  kept: Child[];
}

/** Doubt about whether this track still declares a child. */
function doubtAboutFiles({ fetchFailed, declared }: PruneInput): string | undefined {
  if (fetchFailed) return 'the repository cannot be fetched';
  return declared.errors.length > 0 && !declared.rendering.pathMissing ? 'some files have errors' : undefined;
}

/** Doubt that stops a deletion, but not a hand-over, which loses nothing. */
function doubtAboutDeletion({ declared, successors }: PruneInput, child: Child): string | undefined {
  // Git has no empty folders, so moving a track's last file away removes its path. So does a typo in subPath.
  if (declared.rendering.pathMissing) return 'the path does not exist';
  if (declared.unknownKinds.length > 0)
    return 'some objects are of unknown kinds, which may be typos for these';
  const other = successors.unreadable.get(child);
  return other && `the files of ${other.kind} ${other.key} have errors, and the objects may have moved there`;
}

function isOutOfScope({ track, declared, scope, catalog }: PruneInput, { kind, identity }: Child): boolean {
  if (!childKindsOf(scope, track.kind).includes(kind)) return true;
  if (!identity || declared.shielded.has(resourceRef(identity))) return true;
  return (
    scope.ignoredResources.length > 0 &&
    catalog.kinds.some(
      (type) =>
        type.kind === identity.kind &&
        groupOf(type.apiVersion) === identity.group &&
        ignoresType(scope, type),
    )
  );
}

/** The manifest counts as well as the status: the reference may not have been taken off the resource yet. */
function keepsItsResource(child: Child): boolean {
  const inData = identityInData(child.spec.data, child.meta.namespace);
  // An edited child may own another resource than the one that Git dropped.
  if (child.status.applied?.protected || !inData || idOf(inData) !== child.id) return true;
  return at(decodeData(child.spec.data), 'metadata', 'annotations', ResourceAnnotation.prune) !== undefined;
}

export function judge(input: PruneInput): Verdict {
  const { track, revision, declared, plan, successors } = input;
  const verdict: Omit<Verdict, 'brake'> = { handOver: [], doomed: [], released: [], blocked: [], kept: [] };
  const aboutFiles = doubtAboutFiles(input);

  for (const child of plan.dropped) {
    const heir = successors.heirs.get(child);
    const doubt = aboutFiles ?? doubtAboutDeletion(input, child);
    if (heir && !aboutFiles && childKindsOf(input.scope, track.kind).includes(child.kind)) {
      verdict.handOver.push({ child, heir });
    } else if (track.spec.prune === 'Never' || isOutOfScope(input, child)) verdict.kept.push(child);
    else if (doubt) verdict.blocked.push({ child, doubt });
    else verdict[keepsItsResource(child) ? 'released' : 'doomed'].push(child);
  }

  const staying = plan.settled.length + plan.writes.filter(({ action }) => action === 'update').length;
  const declaresNothing = declared.objects.size === 0;
  return {
    ...verdict,
    brake: applyBrake({ track, revision, doomed: verdict.doomed, staying, declaresNothing }),
  };
}
