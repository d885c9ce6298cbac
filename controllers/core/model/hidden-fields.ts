// A value from a Secret or an encrypted file may go into any kind of object. Its child says where, for all who show it.
import * as z from 'zod';
import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import { valuesAt } from '../../../internal/render/manifests/hidden.ts';
import { decodeDataOrEmpty } from './child-data.ts';
import type { Child } from './model.ts';

export function hiddenFieldsOf(child: Child | undefined): string[] {
  try {
    return z
      .array(z.string())
      .parse(JSON.parse(child?.meta.annotations?.[ChildAnnotation.hiddenFields] ?? '[]'));
  } catch {
    return [];
  }
}

/** The values that no message about the child may quote. */
export function hiddenValuesOf(child: Child): string[] {
  const pointers = hiddenFieldsOf(child);
  return pointers.length > 0 ? valuesAt(decodeDataOrEmpty(child.spec.data), pointers) : [];
}
