// A value from a Secret or an encrypted file may go into any kind of object. Its child says where, for all who show it.
import type { ChildSpec } from '../../../api/v1alpha1/child.ts';
import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import { valuesAt } from '../../../internal/render/manifests/hidden.ts';
import type { Manifest } from '../../../internal/render/types.ts';
import { decodeDataOrEmpty } from './child-data.ts';
import { answerOf, type Child } from './model.ts';
import { parseHiddenFields } from './passed-on-values.ts';

const pointersIn = (child: Child | undefined, annotation: string) =>
  parseHiddenFields(child?.meta.annotations?.[annotation]);

/** Those that a ConfigMap or an inner track lists too, for the tracks that render from it. */
export const fieldsToPassOn = (child: Child | undefined) => pointersIn(child, ChildAnnotation.hiddenFields);

export const hiddenFieldsOf = (child: Child | undefined) => [
  ...fieldsToPassOn(child),
  ...pointersIn(child, ChildAnnotation.lateHiddenFields),
];

/** Where the live resource may hold such a value. Until its manifest is applied, it has those of the one before. */
export function liveHiddenFieldsOf(child: Child | undefined): string[] {
  const isApplied = child && answerOf(child)?.status === 'True';
  return [
    ...hiddenFieldsOf(child),
    ...(isApplied ? [] : pointersIn(child, ChildAnnotation.earlierHiddenFields)),
  ];
}

/** A value may turn out to be secret while the manifest stays the same. */
export function hidesAllOf(child: Child, { hidden, derived = [] }: Manifest): boolean {
  if (!hidden) return true;
  const [listed, known] = [fieldsToPassOn(child), hiddenFieldsOf(child)];
  return hidden.every((pointer) => (derived.includes(pointer) ? known : listed).includes(pointer));
}

/** What a write sets on the child. Null removes an annotation. */
export function hiddenFieldAnnotations(
  { hidden = [], derived = [] }: Manifest,
  spec: ChildSpec,
  child?: Child,
) {
  // A longer list on the resource would be a write to it, so these wait until its manifest changes.
  const listed = fieldsToPassOn(child);
  const late = child?.spec.data === spec.data ? derived.filter((pointer) => !listed.includes(pointer)) : [];
  const textOf = (pointers: string[], but: string[] = []) => {
    const rest = pointers.filter((pointer) => !but.includes(pointer));
    return rest.length > 0 ? JSON.stringify(rest) : null;
  };
  return {
    [ChildAnnotation.hiddenFields]: textOf(hidden, late),
    [ChildAnnotation.lateHiddenFields]: textOf(late),
    [ChildAnnotation.earlierHiddenFields]: textOf(liveHiddenFieldsOf(child), hidden),
  };
}

/** The values that no message about the child may quote. */
export function hiddenValuesOf(child: Child): string[] {
  const fields = hiddenFieldsOf(child);
  return fields.length > 0 ? valuesAt(decodeDataOrEmpty(child.spec.data), fields) : [];
}
