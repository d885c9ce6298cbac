// The sections of `gittrack status NAME` on where the objects come from, and on hooks.
import { otherInputs, shownHooks, type Track } from '../../controllers/engine/index.ts';
import { table } from '../shared/display/layout.ts';
import { type Line, styled } from '../shared/display/terminal.ts';

const HOOK_STYLES = { Pending: 'dim', Running: 'yellow', Succeeded: 'green', Failed: 'red' } as const;

export function inputLines(track: Track): Line[] {
  return table(
    otherInputs(track).map(({ kind, name, revision }) => [`  ${kind}`, styled('yellow', revision), name]),
  );
}

export function hookLines(track: Track): Line[] {
  return table(
    shownHooks(track).map(({ phase, state, name }) => [
      `  ${phase}`,
      styled(HOOK_STYLES[state], state),
      name,
    ]),
  );
}
