// How far a track in another cluster may go. The target knows none of the hub's other tracks.
import type { Inventory } from '../../model/inventory.ts';
import type { Track } from '../../model/model.ts';
import type { OpenStep } from '../../model/steps.ts';
import { waitForDependencies } from '../dependencies.ts';

export function clearanceOf(track: Track, inventory: Inventory): { wait: OpenStep | undefined } {
  return { wait: waitForDependencies(track, '', inventory) };
}
