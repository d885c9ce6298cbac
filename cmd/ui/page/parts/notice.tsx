// What stands in for a view that is empty, loading or out of reach. Each says what to do.
import type { ComponentChildren } from 'preact';
import type { Obstacle } from '../../protocol/views.ts';
import { Icon, type Tone } from './state.tsx';

interface NoticeProps {
  tone: Tone;
  title: string;
  /** Whether it is all that the screen has. */
  isPage?: boolean | undefined;
  children?: ComponentChildren;
}

export function Notice({ tone, title, isPage, children }: NoticeProps) {
  const Heading = isPage ? 'h1' : 'h2';
  return (
    <div class={tone === 'busy' ? 'notice late' : 'notice'} role="status">
      <Icon tone={tone} />
      <Heading>{title}</Heading>
      <div>{children}</div>
    </div>
  );
}

const ADVICE: Record<Obstacle['kind'], [Tone, title: string, ComponentChildren]> = {
  loading: ['busy', 'Reading the cluster…', 'If this takes long, check that kubectl reaches it.'],
  forbidden: [
    'blocked',
    'You may not see this',
    'The dashboard has your own rights in the cluster. Ask an administrator for this one.',
  ],
  'no-access': [
    'blocked',
    "You cannot look into this track's cluster",
    "The track's state, history and actions come from the hub, and need no access there.",
  ],
  'not-installed': [
    'idle',
    'gittrack is not installed in this cluster',
    <>
      Run <code>gittrack install</code>. This page goes on by itself.
    </>,
  ],
  'not-found': ['idle', 'Not found', <a href="/">Show all tracks</a>],
  unreachable: [
    'bad',
    'The cluster does not answer',
    'Check your network and your login. This page keeps trying.',
  ],
  'logged-out': [
    'bad',
    'The cluster refuses your login',
    'Log in again, as for kubectl. This page keeps trying.',
  ],
  error: ['bad', 'This cannot be shown', undefined],
};

interface ObstacleProps {
  obstacle: Obstacle;
  /** The context, where there are several. */
  place?: string | undefined;
  isPage?: boolean;
  children?: ComponentChildren;
}

export function ObstacleNotice({ obstacle: { kind, message }, place, isPage, children }: ObstacleProps) {
  const [tone, title, advice] = ADVICE[kind];
  return (
    <Notice tone={tone} title={place ? `${place}: ${title}` : title} isPage={isPage}>
      {kind !== 'not-installed' && message && <p>{kind === 'no-access' ? sentence(message) : message}</p>}
      <p>{children ?? advice}</p>
    </Notice>
  );
}

/** The server's notes begin in lower case, as they do on a terminal. */
export const sentence = (text: string) =>
  text
    .replace(/^[a-z]+(?= )/, (word) => word.charAt(0).toUpperCase() + word.slice(1))
    .replace(/(?<![.:…])$/, '.');

/** For a list that has rows in spite of an obstacle. */
export const Incomplete = ({ what, obstacle }: { what: string; obstacle: Obstacle | undefined }) =>
  obstacle && obstacle.kind !== 'loading' ? (
    <Callout tone="blocked">
      {what} may be missing. {sentence(obstacle.message)}
    </Callout>
  ) : null;

export const Callout = ({ tone, children }: { tone: Tone; children: ComponentChildren }) => (
  <div class={`callout ${tone}`}>
    <Icon tone={tone} />
    <div>{children}</div>
  </div>
);
