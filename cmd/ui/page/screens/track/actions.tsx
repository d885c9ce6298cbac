import { useId } from 'preact/hooks';
import type { Action } from '../../../protocol/requests.ts';
import type { TrackView } from '../../../protocol/views.ts';
import { usePlanAddress } from '../../app/addresses.ts';

export const ACTION_LABELS: Record<Action, string> = {
  approve: 'Approve change',
  'approve-prune': 'Approve prune',
  promote: 'Promote',
  resume: 'Resume',
  sync: 'Sync',
  suspend: 'Suspend',
  rollback: 'Roll back',
};

interface ActionProps {
  action: Action;
  to?: string;
  /** Why it cannot be taken. */
  refusal: string | undefined;
  isPrimary?: boolean;
}

/** It only opens the plan. A disabled one can still have the focus, so that the keyboard gets the reason too. */
export function ActionButton({ action, to, refusal, isPrimary }: ActionProps) {
  const [{ open }, id] = [usePlanAddress(), useId()];
  return (
    <span class="action">
      <button
        type="button"
        class={isPrimary && !refusal ? 'primary' : undefined}
        aria-disabled={refusal !== undefined}
        aria-describedby={refusal && id}
        onClick={refusal ? undefined : () => open(action, to)}
      >
        {ACTION_LABELS[action]}
      </button>
      {refusal && (
        <span id={id} role="tooltip">
          {refusal}
        </span>
      )}
    </span>
  );
}

export function Actions({ track: { refusals, forbidden } }: { track: TrackView }) {
  const button = (action: Action, isPrimary = false) => (
    <ActionButton
      key={action}
      action={action}
      refusal={forbidden[action] ?? refusals[action]}
      isPrimary={isPrimary}
    />
  );
  return (
    <div class="actions" role="group" aria-label="Actions">
      {!refusals.approve && button('approve', true)}
      {!refusals['approve-prune'] && button('approve-prune', true)}
      {!refusals.resume && button('resume', true)}
      {!refusals.promote && button('promote')}
      {button('sync')}
      {!refusals.suspend && button('suspend')}
      {button('rollback')}
    </div>
  );
}
