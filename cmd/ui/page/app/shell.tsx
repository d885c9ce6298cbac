// What surrounds every screen: the navigation, and the state of the connection.
import type { ComponentChildren } from 'preact';
import { useLocation } from 'preact-iso';
import { useEffect, useRef } from 'preact/hooks';
import { isOutage } from '../../protocol/views.ts';
import { Notice, ObstacleNotice } from '../parts/notice.tsx';
import { Icon, State } from '../parts/state.tsx';
import type { Live } from './live.ts';
import { signOut } from './login.ts';

const SECTIONS = [
  ['/', 'Tracks'],
  ['/pipelines', 'Pipelines'],
  ['/dependencies', 'Dependencies'],
] as const;

function Connection({ connection, frame }: Live<unknown>) {
  if (
    connection === 'lost' ||
    connection === 'no token' ||
    connection === 'unconfirmed' ||
    frame?.outages.length ||
    isOutage(frame?.obstacle)
  )
    return <State tone="bad" label="Not live" />;
  const isWaiting = connection === 'connecting' || frame?.obstacle?.kind === 'loading' || frame?.isLoading;
  return isWaiting ? <State tone="idle" label="Connecting" /> : <span class="live">Live</span>;
}

function Outages({ connection, frame }: Live<unknown>) {
  const texts =
    connection === 'lost'
      ? [
          frame?.user
            ? 'The connection to the dashboard is lost.'
            : 'The connection to gittrack ui is lost. If it has stopped or hangs, run it again and open the address that it prints.',
        ]
      : (frame?.outages ?? []).map(
          ({ context, message }) => `The connection to ${context} is lost: ${message}.`,
        );
  return (
    <div role="alert">
      {texts.map((text) => (
        <p key={text} class="outage">
          <Icon tone="bad" /> <span>{text} Trying again. What you see may be out of date.</span>
        </p>
      ))}
    </div>
  );
}

/** By screen, so that Back returns the keyboard to the link by which it left. */
const followedLinks = new Map<string, string | undefined>();

let isBack = false;
addEventListener('popstate', () => (isBack = true));
addEventListener('click', () => (isBack = false));

interface ShellProps {
  title: string;
  live?: Live<unknown>;
  children: ComponentChildren;
}

export function Shell({ title, live, children }: ShellProps) {
  const { path } = useLocation();
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${title} · gittrack`;
    // Otherwise the keyboard would stay on a link that is gone.
    const followed = followedLinks.get(path);
    const links = [...(main.current?.querySelectorAll('a') ?? [])];
    const link = isBack ? links.find(({ href }) => href === followed) : undefined;
    (link ?? main.current)?.focus({ preventScroll: true });
  }, [title]);
  const section = SECTIONS.some(([href]) => href === path) ? path : '/';
  return (
    <>
      <header class="top">
        <a class="brand" href="/">
          <img src="/icon.svg" alt="" width="22" height="22" />
          <span>gittrack</span>
        </a>
        <nav aria-label="Screens">
          {SECTIONS.map(([href, label]) => (
            <a key={href} href={href} aria-current={href === section ? 'page' : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <span class="contexts">{live?.frame?.contexts.join(' · ')}</span>
        {live && <Connection {...live} />}
        {live?.frame?.user && (
          <span class="user">
            <span>{live.frame.user}</span>
            <button type="button" onClick={() => void signOut()}>
              Sign out
            </button>
          </span>
        )}
      </header>
      <main
        ref={main}
        tabIndex={-1}
        onClick={({ target }) =>
          target instanceof Element && followedLinks.set(path, target.closest('a')?.href)
        }
      >
        {live && <Outages {...live} />}
        {children}
      </main>
    </>
  );
}

interface ScreenProps<View> {
  title: string;
  live: Live<View>;
  children: (view: View) => ComponentChildren;
}

/** Shows the view, or why there is none. */
export function Screen<View>({ title, live, children }: ScreenProps<View>) {
  const { view, obstacle } = live.frame ?? {};
  return (
    <Shell title={title} live={live}>
      {live.connection === 'no token' ? (
        <Notice tone="warn" title="This page has no valid token" isPage>
          Open the whole address that <code>gittrack ui</code> printed. Each run has a new one.
        </Notice>
      ) : live.connection === 'unconfirmed' ? (
        <Notice tone="bad" title="Your login cannot be confirmed" isPage>
          The sign-in provider does not answer. This page keeps trying.
        </Notice>
      ) : view ? (
        children(view)
      ) : (
        <ObstacleNotice obstacle={obstacle ?? { kind: 'loading', message: '' }} isPage />
      )}
    </Shell>
  );
}
