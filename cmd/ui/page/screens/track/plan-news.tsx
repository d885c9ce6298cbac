// What sets a plan that has changed apart from the one that was shown.
import type { Plan } from '../../../protocol/plans.ts';
import { Callout } from '../../parts/notice.tsx';

/** Each thing that the plan names, by a key that changes with anything that is shown of it. */
function entriesOf({ items, comparison }: Plan): Map<string, string> {
  const changes = (comparison?.changes ?? []).map(
    ({ action, object, lines }) => [JSON.stringify([action, object, lines]), `${action} ${object}`] as const,
  );
  return new Map([...items.map((item) => [item, item] as const), ...changes]);
}

export function PlanNews({ before, now }: { before: Plan; now: Plan }) {
  const earlier = entriesOf(before);
  const added = [...entriesOf(now)].filter(([key]) => !earlier.has(key));
  return (
    <>
      <div role="alert">
        <Callout tone="warn">
          The plan has changed since it was shown, so nothing was done.
          {added.length === 0 && ' This is the new one, which names no further object.'}
        </Callout>
      </div>
      {added.length > 0 && (
        <>
          <h3>New in this plan</h3>
          <ul class="panel items" aria-label="New in this plan">
            {added.map(([key, label]) => (
              <li key={key}>{label}</li>
            ))}
          </ul>
          <h3>The whole plan</h3>
        </>
      )}
    </>
  );
}
