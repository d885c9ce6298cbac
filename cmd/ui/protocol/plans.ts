// What the server answers when it is asked for a diff, or for the plan of an action.
import type { Change } from '../../diff/findings.ts';

export interface ShownChange {
  action: Change['action'];
  object: string;
  track?: string | undefined;
  file?: string | undefined;
  notes: string[];
  /** The lines of a unified diff. */
  lines: string[];
}

export interface Comparison {
  summary: string;
  changes: ShownChange[];
  errors: string[];
  notes: string[];
}

export interface Plan {
  /** Stands for all that the plan shows. A confirmation with it does that, or nothing. */
  id: string;
  title: string;
  text: string;
  /** What `text` introduces. */
  items: string[];
  warnings: string[];
  comparison?: Comparison | undefined;
  notes: string[];
  /** The words on the button. */
  confirm: string;
  /** Why this user may only read it. */
  forbidden?: string | undefined;
  deletes: boolean;
}

/** A confirmation whose plan no longer holds gets the new plan, and changes nothing. */
export type Outcome = { done: string } | { changed: Plan };
