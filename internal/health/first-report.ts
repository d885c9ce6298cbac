// A new custom resource with no status may be about to get one, or be of a kind that never does. Only time tells.
import { isObject, type Json, type JsonObject, stringAt } from '../json.ts';
import { progressing } from './rule.ts';

const WAIT_MS = 15_000;
/** How far the API server's clock may be ahead of ours. Beyond that, the wait would have no bound. */
const MOST_SKEW_MS = 45_000;

export const UNREPORTED = Object.freeze(progressing('its controller has not reported yet'));

/** A CRD's defaults give zeros and empty lists. */
function isBlank(value: Json | undefined): boolean {
  return isObject(value) || Array.isArray(value)
    ? Object.values<Json | undefined>(value).every(isBlank)
    : !value;
}

/** How long its first report is still awaited. That goes by its creation, so no restart or update begins it anew. */
export function firstReportDueInMs(object: JsonObject): number {
  const leftMs = Date.parse(stringAt(object, 'metadata', 'creationTimestamp') ?? '') + WAIT_MS - Date.now();
  return leftMs > 0 && leftMs <= WAIT_MS + MOST_SKEW_MS && isBlank(object.status) ? leftMs : 0;
}
