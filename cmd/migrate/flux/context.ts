import type { MigrateInput } from '../unit.ts';
import type { Lockdown } from './read/lockdown.ts';
import type { FluxObjects } from './read/objects.ts';
import type { Placeholders } from './read/placeholders.ts';

/** What every step of one conversion shares. */
export interface Context extends MigrateInput {
  objects: FluxObjects;
  placeholders: Placeholders;
  /** By the kind of Flux's object, or `source`. It is empty until all objects have been found. */
  lockdowns: Map<string, Lockdown>;
}
