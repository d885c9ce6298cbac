import type { Child, Desired, Known } from '../../../controllers/engine/index.ts';
import type { Change } from '../findings.ts';

export type Sides = Pick<Change, 'before' | 'after' | 'beforeFrom' | 'note'>;
export type Preview = Sides & { action: 'create' | 'update' | 'recreate' };

/** What one track's objects are compared with: the cluster, or another revision. */
export interface Counterpart {
  /** Undefined when the resource would stay as it is. It rejects with a Problem where the controller would fail. */
  preview(desired: Desired, known: Known): Promise<Preview | undefined>;
  /** What a prune would take away. */
  lastStateOf(child: Child): Promise<Sides>;
  hasNamespace(name: string): Promise<boolean>;
  /** Why it has had to do without dry runs so far. */
  readonly limits: ReadonlySet<string>;
  /** The Secrets whose values it could not compare. */
  readonly unreadSecrets: readonly string[];
}
