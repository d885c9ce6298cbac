// What the conditions of a custom resource say, going by the words in their types.
import { type Json, type JsonObject, listAt, numberAt, objectAt, stringAt } from '../../json.ts';
import { conditionsIn, failed, type Health, isStale, progressing, UNOBSERVED } from '../rule.ts';
import { quotable, withCause, wordsIn } from './cause.ts';

/** These say that the controller has given up. It tries again after most other faults. */
const FINAL_TYPE = /^(failed|failure|invalid( spec)?|(\w+ )?terminal)$/;
const FINAL_REASON = /^ProgressDeadlineExceeded$|Aborted$/;
const BAD_WHEN_TRUE =
  /^(not|partially|failed) |\b(degraded|unhealthy|unavailable|error|errors|failed|failing|failure|invalid|conflicted|fallback)$/;
const GOOD_WHEN_TRUE =
  /\b(ready|available|healthy|synced|synchronized|accepted|admitted|programmed|resolved( refs)?|reconciled|valid|installed|deployed|applied|established|succeeded|success|successful|complete|completed)$/;
/** Ready sums up the other conditions. But it may be about what ran before a change that could not be made. */
const OUTWEIGHS_READY =
  /^(synced|accepted|programmed|resolved refs|degraded|failed|error|fallback|(\w+ )?terminal)$/;
const FAULT_IN_REASON = /\b(failed|failure|error)\b/;

/** Some controllers append each change, so the last of a type counts. */
const latestIn = (holder: Json) => [
  ...new Map(conditionsIn(holder).map((entry) => [entry.type, entry])).values(),
];

function findingIn(entry: JsonObject, place: string, isReady: boolean): Health | undefined {
  const type = (stringAt(entry, 'type') ?? '').replace(/^.*\//, '');
  const name = wordsIn(type).join(' ');
  const reason = stringAt(entry, 'reason') ?? '';
  if (isReady && !OUTWEIGHS_READY.test(name)) return undefined;
  const status = stringAt(entry, 'status');
  const says = () => withCause(`${place}${quotable(type)} is ${quotable(status || 'Unknown')}`, entry);

  if (BAD_WHEN_TRUE.test(name) || FINAL_TYPE.test(name)) {
    if (status !== 'True') return undefined;
    return FINAL_TYPE.test(name) && !place ? failed(says()) : progressing(says());
  }
  // A step that was never needed stays Unknown, such as OnFailureHooksCompleted.
  if (status === 'True' || (status === 'Unknown' && wordsIn(type).length > 2)) return undefined;
  if (name === 'progressing' && FINAL_REASON.test(reason)) return failed(says());
  const hasFault = FAULT_IN_REASON.test(wordsIn(reason).join(' ')) && !/^No[A-Z]/.test(reason);
  return GOOD_WHEN_TRUE.test(name) || hasFault ? progressing(says()) : undefined;
}

/** Such as a route's `parents` and a Gateway's `listeners`. */
function partsOf(status: JsonObject): { place: string; holder: Json }[] {
  return Object.keys(status)
    .filter((key) => !/history/i.test(key))
    .flatMap((key) =>
      listAt(status, key).map((holder, index) => ({ place: `${quotable(key)}[${index}]: `, holder })),
    );
}

export function conditionFindings(object: JsonObject, isReady: boolean): Health[] {
  const status = objectAt(object, 'status');
  const all = [{ place: '', holder: status }, ...(isReady ? [] : partsOf(status))].flatMap(
    ({ place, holder }) => latestIn(holder).map((entry) => ({ place, entry })),
  );
  // A condition of an earlier spec may stay for good, as that of a parent which a route has left does.
  const current = all.filter(({ entry }) => entry.observedGeneration === 0 || !isStale(object, entry));
  if (all.length > 0 && current.length === 0) return [UNOBSERVED];
  const isScaledToZero = numberAt(object, 'spec', 'replicas') === 0;
  return current
    .filter(({ entry }) => !(isScaledToZero && entry.type === 'Available'))
    .flatMap(({ place, entry }) => findingIn(entry, place, isReady) ?? []);
}
