// What the other fields in the status of a custom resource say: `phase`, `state`, `health`, errors and counts of pods.
import { isObject, type JsonObject, numberAt, objectAt, stringAt } from '../../json.ts';
import { count } from '../../text.ts';
import { failed, type Health, progressing } from '../rule.ts';
import { quotable, withCause, wordsIn } from './cause.ts';

const DEEPEST = 2;
const STATE_KEY = /^(phase|state|status|health|compliant)$|(Phase|State|Status|Health)$/;
/** What has been, what is wished for, or a copy of something else. */
const NOT_OF_NOW = /^(last|previous|desired|target|atProvider$)|history|spec$/i;
/** The state of the whole resource. A part that has failed may be replaced. */
const OWN_STATE = /^(phase|state|status|(overall|update|\w*Cluster)Status|applicationState\.state)$/;

const FAILED = /\b(failed|failure|error|errored|fatal|invalid|rejected|aborted)\b/;
const UNWELL =
  /\b(degraded|unhealthy|unavailable|unreachable|failing|red|err|warn|warning|offline|blocked|not (ready|healthy|available)|non compliant)\b/;
const ON_ITS_WAY =
  /\b(pending|waiting|progressing|in progress|creating|provisioning|initiali[sz]ing|starting|installing|deploying|applying|reconciling|updating|upgrading|restarting|scaling|expanding|migrating)\b/;

function stateFinding(path: string, value: string, holder: JsonObject, isReady: boolean): Health | undefined {
  const words = wordsIn(value).join(' ');
  const says = () => withCause(`${path} is ${quotable(value)}`, holder);
  if (words.startsWith('no ')) return undefined;
  if (FAILED.test(words)) return OWN_STATE.test(path) ? failed(says()) : progressing(says());
  const isOnItsWay = !isReady && !path.includes('.') && ON_ITS_WAY.test(words);
  return UNWELL.test(words) || isOnItsWay ? progressing(says()) : undefined;
}

function stateFindings(holder: JsonObject, above: string[], isReady: boolean): Health[] {
  return Object.entries(holder).flatMap(([key, value]) => {
    if (NOT_OF_NOW.test(key)) return [];
    const path = [...above, key];
    if (isObject(value)) return isReady || above.length >= DEEPEST ? [] : stateFindings(value, path, isReady);
    if (typeof value !== 'string' || !STATE_KEY.test(key)) return [];
    return stateFinding(path.map(quotable).join('.'), value, holder, isReady) ?? [];
  });
}

function errorFinding(status: JsonObject): Health | undefined {
  if (stringAt(status, 'error', 'message'))
    return progressing(withCause('it reports an error', status.error));
  if (['error', 'errorMessage', 'errMsg', 'failureMessage'].some((key) => stringAt(status, key)))
    return progressing(withCause('it reports an error', status));
  const isUnready = [status.ready, status.readyToUse, status.healthy].some(
    (value) => value === false || value === 'False',
  );
  return isUnready ? progressing(withCause('not ready', status)) : undefined;
}

function podsFinding(object: JsonObject, status: JsonObject): Health | undefined {
  const first = (...keys: string[]) => keys.map((key) => numberAt(status, key)).find((n) => n !== undefined);
  const ready = first('readyReplicas', 'availableReplicas', 'numberReady');
  const wanted =
    first('desiredNumberScheduled', 'desiredReplicas', 'replicas') ?? numberAt(object, 'spec', 'replicas');
  return ready !== undefined && wanted !== undefined && ready < wanted
    ? progressing(`${ready} of ${count(wanted, 'pod')} ready`)
    : undefined;
}

/** With `Ready` True, only a state at the top that names a fault counts. */
export function fieldFindings(object: JsonObject, isReady: boolean): Health[] {
  const status = objectAt(object, 'status');
  const others = isReady ? [] : [errorFinding(status), podsFinding(object, status)];
  return [...stateFindings(status, [], isReady), ...others.filter((finding) => finding !== undefined)];
}
