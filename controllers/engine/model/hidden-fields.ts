// A value from a Secret or an encrypted file may go into any kind of object. Its child says where, for all who show it.
import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import { valuesAt } from '../../../internal/render/manifests/hidden.ts';
import type { Manifest } from '../../../internal/render/types.ts';
import { decodeDataOrEmpty } from './child-data.ts';
import { type Child, answerOf } from './model.ts';
import { parseHiddenFields } from './passed-on-values.ts';

const pointersIn = (child: Child | undefined, annotation: string) =>
  parseHiddenFields(child?.meta.annotations?.[annotation]);

export const hiddenFieldsOf = (child: Child | undefined) => pointersIn(child, ChildAnnotation.hiddenFields);

/** Where the live resource may hold such a value. Until its manifest is applied, it has those of the one before. */
export function liveHiddenFieldsOf(child: Child | undefined): string[] {
  const isApplied = child && answerOf(child)?.status === 'True';
  return [
    ...hiddenFieldsOf(child),
    ...(isApplied ? [] : pointersIn(child, ChildAnnotation.earlierHiddenFields)),
  ];
}

/** A value may turn out to be secret while the manifest stays the same. */
export function hidesAllOf(child: Child, { hidden }: Manifest): boolean {
  if (!hidden) return true;
  const known = hiddenFieldsOf(child);
  return hidden.every((pointer) => known.includes(pointer));
}

/** The values that no message about the child may quote. */
export function hiddenValuesOf(child: Child): string[] {
  const fields = hiddenFieldsOf(child);
  return fields.length > 0 ? valuesAt(decodeDataOrEmpty(child.spec.data), fields) : [];
}
