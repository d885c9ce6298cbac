import type { MigrateInput } from '../unit.ts';
import type { FluxObjects } from './read/objects.ts';
import type { Placeholders } from './read/placeholders.ts';

/** What every step of one conversion shares. */
export interface Context extends MigrateInput {
  objects: FluxObjects;
  placeholders: Placeholders;
}
