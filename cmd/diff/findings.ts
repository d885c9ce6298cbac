import type { Identity } from '../../controllers/core/model/identity.ts';
import type { JsonObject } from '../../internal/json.ts';

export interface Change {
  action: 'create' | 'update' | 'recreate' | 'adopt' | 'hand over' | 'release' | 'prune' | 'hold';
  identity: Identity;
  file: string | undefined;
  note?: string | undefined;
  /** With a Secret's values still in them. */
  before?: JsonObject | undefined;
  after?: JsonObject | undefined;
}

export interface Findings {
  changes: Change[];
  errors: string[];
  notes: string[];
}
