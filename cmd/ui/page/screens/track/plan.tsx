// Shows the plan of the action that the address names. Only its button changes anything.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../../../internal/text.ts';
import type { Plan } from '../../../protocol/plans.ts';
import type { Action, PlanRequest, TrackRef } from '../../../protocol/requests.ts';
import { trackLabel, useQuery } from '../../app/addresses.ts';
import { useAnswer } from '../../app/answer.ts';
import { askPlan, confirmPlan } from '../../app/server.ts';
import { Changes, Notes } from '../../parts/diff.tsx';
import { Callout, Notice, sentence } from '../../parts/notice.tsx';
import { ACTION_LABELS } from './actions.tsx';

const DONE_MS = 8000;

const isAction = (text: string | undefined): text is Action => Object.hasOwn(ACTION_LABELS, text ?? '');

const PlanText = ({ text, items, comparison, notes }: Plan) => (
  <>
    <p>{text}</p>
    {items.length > 0 && (
      <ul class="panel items">
        {items.map((item) => (
          <li key={item}>{item}</li>
        ))}
      </ul>
    )}
    {comparison && <Changes {...comparison} />}
    <Notes notes={notes} />
  </>
);

function Dialog({ request, onEnd }: { request: PlanRequest; onEnd: (done?: string) => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it gives the focus back to the button that opened it.
    return () => element?.close();
  }, []);
  const first = useAnswer(() => askPlan(request), '');
  const [state, setState] = useState<{ changed?: Plan | undefined; error?: string; isBusy?: boolean }>({});
  const plan = state.changed ?? first.value;
  const error = state.error ?? first.error;

  async function confirm({ id }: Plan): Promise<void> {
    setState({ changed: state.changed, isBusy: true });
    try {
      const outcome = await confirmPlan({ ...request, plan: id });
      // Whoever has gone Back meanwhile stays there.
      if (!dialog.current) return;
      if ('done' in outcome) return onEnd(outcome.done);
      setState(outcome);
      // A second press of the key must not confirm what nobody has read.
      dialog.current.querySelector('h2')?.focus();
    } catch (failure) {
      setState({ changed: state.changed, error: messageOf(failure) });
    }
  }

  return (
    <dialog
      ref={dialog}
      aria-labelledby="plan-title"
      onCancel={(event) => (event.preventDefault(), state.isBusy ?? onEnd())}
    >
      <h2 id="plan-title" tabIndex={-1}>
        {plan?.title ?? ACTION_LABELS[request.action]}{' '}
        <span class="quiet">
          {trackLabel(request.track)} in {request.track.context}
        </span>
      </h2>
      <div class="body stack" tabIndex={0} role="group" aria-label="The plan">
        <div role="alert">
          {error && <Callout tone="bad">{sentence(error)}</Callout>}
          {!error && state.changed && (
            <Callout tone="warn">
              The plan has changed since it was shown, so nothing was done. This is the new one.
            </Callout>
          )}
        </div>
        {plan && <PlanText {...plan} />}
        {!plan && !error && (
          <Notice tone="busy" title="Working out the plan…">
            Nothing changes until you confirm it.
          </Notice>
        )}
      </div>
      <div class="actions">
        <button type="button" disabled={state.isBusy} onClick={() => onEnd()}>
          Cancel
        </button>
        {plan && (
          <button
            type="button"
            class={plan.deletes ? 'danger' : 'primary'}
            disabled={state.isBusy}
            onClick={() => void confirm(plan)}
          >
            {state.isBusy ? 'Checking the plan…' : plan.confirm}
          </button>
        )}
      </div>
    </dialog>
  );
}

export function PlanDialog({ track }: { track: TrackRef }) {
  const { parameters, replace } = useQuery();
  const { action, to } = parameters;
  const [done, setDone] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setDone(undefined), DONE_MS);
    return () => clearTimeout(timer);
  }, [done]);
  const end = (message?: string) => {
    setDone(message);
    replace({ action: undefined, to: undefined });
  };
  return (
    <>
      {isAction(action) && (
        <Dialog key={JSON.stringify([track, action, to])} request={{ track, action, to }} onEnd={end} />
      )}
      <div class="toast" role="status">
        {done && <Callout tone="good">{done}</Callout>}
      </div>
    </>
  );
}
