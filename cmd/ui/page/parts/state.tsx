// Every state has a word and a shape besides its colour.
import type { TrackSummary } from '../../protocol/views.ts';

import { wordsOf } from '../../../../internal/text.ts';

/** The most pressing first. */
export const TONES = ['bad', 'warn', 'blocked', 'busy', 'paused', 'idle', 'good'] as const;
export type Tone = (typeof TONES)[number];

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5Z';
const SHAPES: Record<Tone, string> = {
  bad: 'M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4ZM6 6l4 4M10 6l-4 4',
  warn: 'M8 2 14.5 13.5h-13ZM8 6.5v3M8 11.4v.1',
  blocked: `${RING}M3.6 12.4l8.8-8.8`,
  busy: `${RING}M8 4.75V8l2.25 1.5`,
  paused: `${RING}M6.4 5.75v4.5M9.6 5.75v4.5`,
  idle: RING,
  good: `${RING}M5.25 8.25l1.9 1.9 3.6-4`,
};

const STATES = {
  Failed: 'bad',
  Missing: 'bad',
  Warning: 'warn',
  Waiting: 'warn',
  Held: 'warn',
  Drifted: 'warn',
  RolledBack: 'warn',
  Blocked: 'blocked',
  Progressing: 'busy',
  Running: 'busy',
  Pending: 'busy',
  Deleting: 'busy',
  Suspended: 'paused',
  Unknown: 'idle',
  Superseded: 'idle',
  Applied: 'idle',
  'Not begun': 'idle',
  Ready: 'good',
  Healthy: 'good',
  InSync: 'good',
  Succeeded: 'good',
  Done: 'good',
} as const satisfies Record<string, Tone>;
export type StateName = keyof typeof STATES;

export const toneOf = (state: StateName): Tone => STATES[state];
export const rankOf = (state: StateName) => TONES.indexOf(toneOf(state));

export const Icon = ({ tone }: { tone: Tone }) => (
  <svg class={`icon ${tone}`} viewBox="0 0 16 16" aria-hidden="true">
    <path d={SHAPES[tone]} />
  </svg>
);

export const State = ({ tone, label }: { tone: Tone; label: string }) => (
  <span class={`state ${tone}`}>
    <Icon tone={tone} />
    {label}
  </span>
);

export const StateOf = ({ state }: { state: StateName }) => (
  <State tone={toneOf(state)} label={wordsOf(state)} />
);

export const StateOfTrack = ({ displayState, ignored }: TrackSummary) => (
  <>
    <StateOf state={displayState} /> {ignored > 0 && <span class="tag warn">{ignored} ignored</span>}
  </>
);
