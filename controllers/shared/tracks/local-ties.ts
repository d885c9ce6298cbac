import type { Inventory, Track } from '../../engine/index.ts';
import { isFenced } from '../loop/fence.ts';

/** Whether a track has children here, or may have. One that gets spec.cluster lets go of them before it is sent. */
export const hasLocalTies = (track: Track, inventory: Inventory) =>
  isFenced(track) || inventory.childrenOwnedBy(track.meta.uid).length > 0;
