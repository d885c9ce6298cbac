// What the controller would choose, for those who cannot get the machine what it needs.
import { Inventory } from '../../model/inventory.ts';
import { nextOpening } from '../../model/spec/windows.ts';
import type { ChoiceInput, RevisionChoice } from './choice.ts';
import { chooseRevision } from './choose.ts';

interface Foreseeable extends Partial<Pick<ChoiceInput, 'inventory' | 'newest' | 'inheritedHold'>> {
  /** What the dry runs have shown. */
  refusals?: string[];
  /** Unset where nobody knows when the change will come. Any window then counts as closed. */
  now?: number | undefined;
}

/** It takes the brief waits for over, and foresees no rollback. With no newest revision, it cannot get as far as the gates. */
export function foreseeChoice(
  track: ChoiceInput['track'],
  { refusals = [], now, ...known }: Foreseeable = {},
): RevisionChoice {
  const { windows = [] } = track.spec;
  const choice = chooseRevision({
    inventory: new Inventory([]),
    newest: { is: 'unreadable', problem: 'it has not been read' },
    following: undefined,
    ...known,
    track,
    request: undefined,
    validation: { refusals, isFresh: true },
    recorded: { get: () => ({ is: 'fetching' }) },
    lastedMs: { failure: 0, loss: Infinity },
    closed() {
      const at = now === undefined ? undefined : nextOpening(windows, now);
      return windows.length === 0 || (at !== undefined && at === now) ? undefined : { at };
    },
  });
  return 'need' in choice ? { state: 'undecided', waitsFor: 'newest revision' } : choice;
}
