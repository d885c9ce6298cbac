// A value from a Secret or an encrypted file may go into any kind of object. Its child says where, for all who show it.
import * as z from 'zod';
import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import { valuesAt } from '../../../internal/render/manifests/hidden.ts';
import { decodeDataOrEmpty } from './child-data.ts';
import type { Child } from './model.ts';

const pointers = z.array(z.string());

export function hiddenFieldsOf(child: Child | undefined): string[] {
  const text = child?.meta.annotations?.[ChildAnnotation.hiddenFields];
  try {
    return text === undefined ? [] : pointers.parse(JSON.parse(text));
  } catch {
    return [];
  }
}

/** The values that no message about the child may quote. */
export function hiddenValuesOf(child: Child): string[] {
  const fields = hiddenFieldsOf(child);
  return fields.length > 0 ? valuesAt(decodeDataOrEmpty(child.spec.data), fields) : [];
}
