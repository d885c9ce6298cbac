// Shows the plan of the action that the address names. Only its button changes anything.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { messageOf } from '../../../../../internal/text.ts';
import type { Plan } from '../../../protocol/plans.ts';
import type { Action, PlanRequest, TrackRef } from '../../../protocol/requests.ts';
import { trackLabel, usePlanAddress, useQuery } from '../../app/addresses.ts';
import { useAnswer } from '../../app/answer.ts';
import { askPlan, confirmPlan } from '../../app/server.ts';
import { Changes, Notes } from '../../parts/diff.tsx';
import { Callout, Notice, sentence } from '../../parts/notice.tsx';
import type { Tone } from '../../parts/state.tsx';
import { ACTION_LABELS } from './actions.tsx';
import { PlanNews } from './plan-news.tsx';

const DONE_MS = 8000;

const isAction = (text: string | undefined): text is Action => Object.hasOwn(ACTION_LABELS, text ?? '');

const PlanText = ({ text, items, warnings, comparison, notes }: Plan) => (
  <>
    <p>{text}</p>
    <Notes notes={warnings} tone="warn" />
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

const UNDER_WAY = 'You have confirmed the plan, and that can no longer be cancelled.';

interface Toast {
  tone: Tone;
  text: string;
}

interface DialogProps {
  request: PlanRequest;
  onToast: (toast: Toast) => void;
}

function Dialog({ request, onToast }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const isUnanswered = useRef(false);
  const end = useRef<'cancelled' | 'done'>(undefined);
  const { close } = usePlanAddress();
  /** Going back takes a moment, in which a second Escape would leave the screen too. */
  function closeAs(how: 'cancelled' | 'done'): void {
    if (!end.current) close();
    end.current = how;
  }
  const onClose = () => closeAs('cancelled');
  const first = useAnswer(() => askPlan(request), '');
  const [change, setChange] = useState<{ before: Plan; now: Plan; isRead: boolean }>();
  const [{ isBusy, error = first.error }, setAttempt] = useState<{ isBusy?: boolean; error?: string }>({});
  const plan = change?.now ?? first.value;

  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => {
      // Closing it gives the focus back to the button that opened it.
      element?.close();
      // An action may take its own button away, and a link to the plan had none.
      const hasOpener = document.activeElement?.closest('.action');
      if (end.current === 'done' || !hasOpener) document.querySelector('h1')?.focus({ preventScroll: true });
      // Whoever goes Back meanwhile has cancelled nothing.
      if (isUnanswered.current) onToast({ tone: 'busy', text: UNDER_WAY });
    };
  }, []);

  async function confirm(shown: Plan): Promise<void> {
    setAttempt({ isBusy: true });
    isUnanswered.current = true;
    const outcome = await confirmPlan({ ...request, plan: shown.id }).catch((failure: unknown) => ({
      error: messageOf(failure),
    }));
    isUnanswered.current = false;
    const element = dialog.current;
    if ('done' in outcome) {
      onToast({ tone: 'good', text: outcome.done });
      if (element) closeAs('done');
    } else if (element) {
      setAttempt('error' in outcome ? outcome : {});
      if ('changed' in outcome) setChange({ before: shown, now: outcome.changed, isRead: false });
      element.querySelector('h2')?.focus();
      element.querySelector('.body')?.scrollTo(0, 0);
    } else {
      const text = 'error' in outcome ? outcome.error : 'the plan had changed, so nothing was done';
      onToast({ tone: 'bad', text: sentence(text) });
    }
  }

  return (
    <dialog
      ref={dialog}
      aria-labelledby="plan-title"
      onCancel={(event) => (event.preventDefault(), isBusy ?? onClose())}
      // A browser lets a page refuse only the first Escape.
      onClose={() => isBusy && dialog.current?.showModal()}
    >
      <h2 id="plan-title" tabIndex={-1}>
        {plan?.title ?? ACTION_LABELS[request.action]}{' '}
        <span class="quiet">
          {trackLabel(request.track)} in {request.track.context}
        </span>
      </h2>
      <div class="body stack" tabIndex={0} role="group" aria-label="The plan">
        <div role="alert">{error && <Callout tone="bad">{sentence(error)}</Callout>}</div>
        {plan?.forbidden && <Callout tone="blocked">{plan.forbidden}</Callout>}
        {change && <PlanNews before={change.before} now={change.now} />}
        {plan && <PlanText {...plan} />}
        {!plan && !error && (
          <Notice tone="busy" title="Working out the plan…">
            Nothing changes until you confirm it.
          </Notice>
        )}
      </div>
      <div class="actions">
        <div class="step" role="status">
          {isBusy && UNDER_WAY}
          {!isBusy && change && (
            <label>
              <input
                type="checkbox"
                checked={change.isRead}
                onChange={({ currentTarget }) => setChange({ ...change, isRead: currentTarget.checked })}
              />
              I have read what changed
            </label>
          )}
        </div>
        <button type="button" disabled={isBusy} onClick={onClose}>
          {plan?.forbidden ? 'Close' : 'Cancel'}
        </button>
        {plan && !plan.forbidden && (
          <button
            type="button"
            class={plan.deletes ? 'danger' : 'primary'}
            disabled={isBusy ?? change?.isRead === false}
            // The second click of a double-click was meant for whatever was here before.
            onClick={({ detail }) => detail > 1 || void confirm(plan)}
          >
            {isBusy ? 'Confirming…' : plan.confirm}
          </button>
        )}
      </div>
    </dialog>
  );
}

export function PlanDialog({ track }: { track: TrackRef }) {
  const { action, to } = useQuery().parameters;
  const [toast, setToast] = useState<Toast>();
  useEffect(() => {
    if (toast?.tone === 'busy') return undefined;
    const timer = setTimeout(() => setToast(undefined), DONE_MS);
    return () => clearTimeout(timer);
  }, [toast]);
  return (
    <>
      {isAction(action) && (
        <Dialog
          key={JSON.stringify([track, action, to])}
          request={{ track, action, to }}
          onToast={setToast}
        />
      )}
      <div class="toast" role="status">
        {toast && <Callout tone={toast.tone}>{toast.text}</Callout>}
      </div>
    </>
  );
}
