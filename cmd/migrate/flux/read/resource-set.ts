// Expands a ResourceSet whose inputs are fixed, as the Flux Operator would.
import { isObject, type JsonObject, stringAt } from '../../../../internal/json.ts';
import { groupOf } from '../../../../internal/kube/meta.ts';
import { patched } from '../../../../internal/merge-patch.ts';
import type { Context } from '../context.ts';
import type { Declared } from './provenance.ts';
import { type FluxObject, fluxObject, hasFluxKind, OPERATOR } from './objects.ts';
import { fillDocuments, fillResource, UnknownTemplate } from './set-template.ts';
import { readSpec, resourceSetSpec, type View } from './specs.ts';

const MOST_RESOURCES = 20_000;

export const operatorMark = (object: JsonObject, key: string) =>
  stringAt(object, 'metadata', 'annotations', `${OPERATOR}/${key}`);

function expand(set: FluxObject, view: View): JsonObject[] | undefined {
  const { notes } = set;
  const spec = readSpec(resourceSetSpec, set, notes, view);
  if (!spec) return undefined;
  const { resources, resourcesTemplate = '', inputsFrom, inputStrategy, commonMetadata = {} } = spec;
  const inputs = spec.inputs.length > 0 ? spec.inputs : [{}];
  try {
    if (inputsFrom.length > 0)
      throw new UnknownTemplate(
        'takes its inputs from spec.inputsFrom, so tracks for those of today would not follow them',
      );
    if ((inputStrategy?.name ?? 'Flatten') !== 'Flatten')
      throw new UnknownTemplate('has a spec.inputStrategy other than Flatten');
    if (inputs.length * (resources.length + resourcesTemplate.split('\n---').length) > MOST_RESOURCES)
      throw new UnknownTemplate(`makes more than ${MOST_RESOURCES} objects`);
    const objects = [
      ...resources.flatMap((resource) => inputs.map((input) => fillResource(resource, input))),
      ...inputs.flatMap((input) => fillDocuments(resourcesTemplate, input)),
    ].filter(isObject);
    if (objects.some((object) => !stringAt(object, 'kind') || !stringAt(object, 'metadata', 'name')))
      throw new UnknownTemplate('makes an object with no kind or name');
    return objects.map((object) => patched(object, { metadata: patched({}, commonMetadata) }, true));
  } catch (error) {
    if (!(error instanceof UnknownTemplate)) throw error;
    notes.fault(`it ${error.message}: write a track with spec.generate`);
    return undefined;
  }
}

/** Sets the `resources` of the set, and returns the objects of Flux's kinds among them. */
export function followSet({ objects }: Context, set: FluxObject): Declared[] {
  const actual = expand(set, 'actual');
  const written = actual && expand(set, 'written');
  if (!written) return [];
  const seen = new Set<string>();
  const declared: Declared[] = [];
  set.resources = [];
  for (const [index, filled] of actual.entries()) {
    const object = fluxObject(filled, set.namespace);
    const { kind, namespace, name } = object;
    const id = [groupOf(stringAt(filled, 'apiVersion') ?? ''), kind, namespace, name].join('/');
    if (seen.has(id) || operatorMark(filled, 'reconcile') === 'disabled') continue;
    seen.add(id);
    const original = written[index] ?? {};
    if (hasFluxKind(filled))
      declared.push({
        object,
        declaration: set.isFromGit ? { filled, written: original, encrypted: [] } : undefined,
      });
    else {
      set.resources.push(original);
      if (!operatorMark(filled, 'copyFrom')) objects.addData(object, filled);
    }
  }
  return declared;
}
