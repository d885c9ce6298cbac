// Puts those objects of a ResourceSet that are not Flux's into the folder. The units that it makes get their own tracks.
import { describe, SECRET } from '../../../../controllers/engine/index.ts';
import { at, type JsonObject, listAt, stringAt } from '../../../../internal/json.ts';
import { readMeta } from '../../../../internal/kube/meta.ts';
import { patched } from '../../../../internal/merge-patch.ts';
import { firstFew } from '../../../../internal/text.ts';
import { holdsSecret } from '../../secret-values.ts';
import type { Context } from '../context.ts';
import { type FluxObject, lineOf } from '../read/objects.ts';
import { hasPlaceholder } from '../read/placeholders.ts';
import { operatorMark } from '../read/resource-set.ts';
import { accountOf, type Draft } from './common.ts';

const COMPUTED = ['copyFrom', 'convertKubeConfigFrom', 'checksumFrom'];

function titleOf(object: JsonObject): string {
  const { namespace, name } = readMeta(object);
  return describe({ kind: stringAt(object, 'kind') ?? '', namespace, name });
}

export function draftResourceSet(context: Context, set: FluxObject): Draft {
  const { notes, resources, actual, isFromGit } = set;
  if (!resources) return {};
  const refuse = (isRefused: (object: JsonObject) => boolean, why: string) => {
    const titles = resources.filter(isRefused).map(titleOf);
    if (titles.length > 0) notes.fault(`${firstFew(titles)}: ${why}`);
  };
  const isComputed = (object: JsonObject) => COMPUTED.some((key) => operatorMark(object, key));
  refuse(
    isComputed,
    `the operator keeps that up to date from another object (${COMPUTED.join(', ')}), which no track does: declare it in Git, or have another tool copy it`,
  );
  refuse(
    (object) =>
      !isComputed(object) &&
      (object.kind === SECRET || hasPlaceholder(object) || (!isFromGit && holdsSecret(object))),
    'that may hold a secret, or has a variable, so it is not written to the folder: move it to the files of a Kustomization',
  );
  const isLimited =
    set.namespace !== context.lockdowns.get('Kustomization')?.namespace ||
    lineOf(set).some((one) => accountOf(context, one));
  refuse(
    () => isLimited,
    'the root track would apply that with more rights than the set may have: move it to the files of a Kustomization',
  );
  const isReady = listAt(actual, 'status', 'conditions').some(
    (one) => at(one, 'type') === 'Ready' && at(one, 'status') === 'True',
  );
  refuse(
    () => context.live !== undefined && !isReady,
    'the set is not Ready, so the cluster may not hold that: let the operator finish',
  );
  if (operatorMark(actual, 'reconcile') === 'disabled')
    notes.fault('it is disabled, so the cluster may not hold what it says: enable it, or delete it');
  if (!notes.converted) return {};

  notes.remark(
    'what it makes is written out for the inputs that it lists, so a later edit to it has no effect: edit the files in the folder',
  );
  const isKept = (object: JsonObject) => operatorMark(object, 'prune') === 'disabled';
  const kept = { metadata: { annotations: { 'faros.pusher.com/prune': 'disabled' } } };
  return {
    rights: resources.map((object) => ({
      manifest: isKept(object) ? patched(object, kept) : object,
      wave: 0,
    })),
  };
}

/** A take-over must stop the whole set for any one of its units. */
export function holdBackWithSet({ parent, notes }: FluxObject): void {
  const set = lineOf(parent).find((one) => one.kind === 'ResourceSet' && !one.notes.converted);
  if (set)
    notes.fault(
      `the ${describe(set)} makes it and is not converted, and a take-over of this would stop all of that set: settle the set first`,
    );
}
