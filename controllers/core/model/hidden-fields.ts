// A value from a Secret or an encrypted file may go into any kind of object. Its child says where, for all who show it.
import * as z from 'zod';
import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import { valuesAt } from '../../../internal/render/manifests/hidden.ts';
import type { Manifest } from '../../../internal/render/types.ts';
import { decodeDataOrEmpty } from './child-data.ts';
import { type Child, answerOf } from './model.ts';

const pointers = z.array(z.string());

function pointersIn(child: Child | undefined, annotation: string): string[] {
  const text = child?.meta.annotations?.[annotation];
  try {
    return text === undefined ? [] : pointers.parse(JSON.parse(text));
  } catch {
    return [];
  }
}

/** Where the live resource may hold such a value. Until its manifest is applied, it has those of the one before. */
export function liveHiddenFieldsOf(child: Child | undefined): string[] {
  const isApplied = child && answerOf(child)?.status === 'True';
  return [
    ...pointersIn(child, ChildAnnotation.hiddenFields),
    ...(isApplied ? [] : pointersIn(child, ChildAnnotation.earlierHiddenFields)),
  ];
}

/** A value may turn out to be secret while the manifest stays the same. */
export function hidesAllOf(child: Child, { hidden }: Manifest): boolean {
  const known = hidden && new Set(pointersIn(child, ChildAnnotation.hiddenFields));
  return hidden?.every((pointer) => known?.has(pointer)) ?? true;
}

/** The values that no message about the child may quote. */
export function hiddenValuesOf(child: Child): string[] {
  const fields = pointersIn(child, ChildAnnotation.hiddenFields);
  return fields.length > 0 ? valuesAt(decodeDataOrEmpty(child.spec.data), fields) : [];
}
