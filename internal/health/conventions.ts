import type { JsonObject } from '../json.ts';
import {
  condition,
  failed,
  HEALTHY,
  isStale,
  progressing,
  UNOBSERVED,
  withReason,
  type Health,
} from './rule.ts';

/** For kinds with no rule of their own: the conditions that kstatus reads. */
export function conventionalHealth(object: JsonObject): Health {
  const stalled = condition(object, 'Stalled', 'True');
  const reconciling = condition(object, 'Reconciling', 'True');
  const ready = condition(object, 'Ready');

  if (isStale(object, object.status) || isStale(object, stalled ?? reconciling ?? ready)) return UNOBSERVED;
  if (stalled) return failed(withReason('stalled', stalled));
  if (reconciling) return progressing(withReason('reconciling', reconciling));
  if (ready && ready.status !== 'True') return progressing(withReason('not ready', ready));
  return HEALTHY;
}
