import type { HookStatus } from '../../../../../api/v1alpha1/hooks.ts';
import type { TrackView } from '../../../protocol/views.ts';
import { Icon, StateOf, toneOf } from '../../parts/state.tsx';
import { type Column, Table } from '../../parts/table.tsx';

const HOOK_COLUMNS: Column<HookStatus>[] = [
  { title: 'Hook', class: 'first', cell: ({ name }) => name },
  { title: 'Phase', cell: ({ phase }) => phase },
  { title: 'State', cell: ({ state }) => <StateOf state={state} /> },
  { title: 'Message', class: 'wide', cell: ({ message }) => message },
];

export function Phases({ track: { phases, hooks } }: { track: TrackView }) {
  const current = phases.find(({ state }) => state !== 'Done' && state !== 'Not begun');
  return (
    <>
      <ol class="phases" aria-label="Phases of the sync">
        {phases.map((phase, index) => {
          const { name, state, detail } = phase;
          return (
            <li
              key={index}
              class={toneOf(state)}
              aria-current={phase === current ? 'step' : undefined}
              title={detail}
            >
              <Icon tone={toneOf(state)} />
              <strong>{name}</strong>{' '}
              <span class="line">
                <span class="word">{state}</span>
                {detail && ` · ${detail}`}
              </span>
            </li>
          );
        })}
      </ol>
      {hooks.some(({ state }) => state === 'Running' || state === 'Failed') && (
        <Table label="Hooks" columns={HOOK_COLUMNS} rows={hooks} keyOf={({ name, phase }) => phase + name} />
      )}
    </>
  );
}
