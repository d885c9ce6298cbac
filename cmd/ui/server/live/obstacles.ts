import { hasCode, isTransient } from '../../../../internal/kube/errors.ts';
import { messageOf } from '../../../../internal/text.ts';
import type { Obstacle } from '../../protocol/views.ts';

export const LOADING: Obstacle = { kind: 'loading', message: '' };

/** Ends a view that cannot do without something. */
export class Obstructed extends Error {
  constructor(readonly obstacle: Obstacle) {
    super(obstacle.message);
  }
}

export function obstacleOf(error: unknown): Obstacle {
  if (error instanceof Obstructed) return error.obstacle;
  const message = messageOf(error);
  if (hasCode(error, 403)) return { kind: 'forbidden', message };
  if (hasCode(error, 401)) return { kind: 'logged-out', message };
  return { kind: isTransient(error) ? 'unreachable' : 'error', message };
}
