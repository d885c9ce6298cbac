import type { ChildSpec } from '../../../api/v1alpha1/child.ts';

/** What a track wants one child to say. */
export interface Declaration {
  spec: ChildSpec;
  /** The whole manifest of a Secret, as JSON. */
  secret: string | undefined;
}

export function sameSpec(a: ChildSpec, b: ChildSpec): boolean {
  return (
    a.data === b.data &&
    a.valuesRevision === b.valuesRevision &&
    a.serviceAccount === b.serviceAccount &&
    a.kind === b.kind &&
    a.name === b.name &&
    a.hook?.run === b.hook?.run &&
    a.ignoreFields?.join() === b.ignoreFields?.join()
  );
}
