import type { Budget } from './budget.ts';
import type { Repository } from './tree/repository.ts';
import type { RenderOptions } from './types.ts';

/** What every stage of one render works with. */
export interface RenderContext {
  repository: Repository;
  budget: Budget;
  options: RenderOptions;
  /** The values that came from a Secret or an encrypted file. No message may show them. */
  secrets: Set<string>;
}
