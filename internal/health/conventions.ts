import type { JsonObject } from '../json.ts';
import { withCause } from './custom/cause.ts';
import { conditionFindings } from './custom/conditions.ts';
import { fieldFindings } from './custom/fields.ts';
import { condition, failed, HEALTHY, isStale, progressing, UNOBSERVED, type Health } from './rule.ts';

/** For built-in kinds with no rule of their own: the conditions that kstatus reads. */
export function standardHealth(object: JsonObject): Health {
  const stalled = condition(object, 'Stalled', 'True');
  const reconciling = condition(object, 'Reconciling', 'True');
  const ready = condition(object, 'Ready');

  if (isStale(object, object.status) || isStale(object, stalled ?? reconciling ?? ready)) return UNOBSERVED;
  if (stalled) return failed(withCause('stalled', stalled));
  // Flux tries again after a fault, which only Ready names.
  const isRetrying = reconciling?.reason === 'ProgressingWithRetry' && ready?.status === 'False';
  if (reconciling && !isRetrying) return progressing(withCause('reconciling', reconciling));
  if (ready && ready.status !== 'True') return progressing(withCause('not ready', ready));
  return HEALTHY;
}

/** For custom kinds: those conditions, and the other ways in which operators commonly report. */
export function conventionalHealth(object: JsonObject): Health {
  const standard = standardHealth(object);
  if (standard === UNOBSERVED || standard.state === 'Failed' || condition(object, 'Reconciling', 'True'))
    return standard;
  const isReady = condition(object, 'Ready', 'True') !== undefined;
  const findings = [...conditionFindings(object, isReady), ...fieldFindings(object, isReady)];
  if (findings.includes(UNOBSERVED)) return UNOBSERVED;
  const failure = findings.find(({ state }) => state === 'Failed');
  if (failure || standard.state === 'Healthy') return failure ?? findings[0] ?? HEALTHY;
  // Crossplane's Ready says only "Creating", while Synced has the cause.
  const unsynced = condition(object, 'Synced', 'False');
  return unsynced ? progressing(withCause('Synced is False', unsynced)) : standard;
}
