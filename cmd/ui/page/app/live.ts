import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Query } from '../../protocol/requests.ts';
import type { Frame, Views } from '../../protocol/views.ts';
import { framesOf, lastFrameOf, Refusal, Unconfirmed } from './server.ts';

export interface Live<View> {
  connection: 'connecting' | 'open' | 'lost' | 'no token' | 'unconfirmed';
  frame: Frame<View> | undefined;
}

const RETRY_MS = 1000;
const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** A new screen knows no better than the last until the server has answered. */
let isLost = false;
const untilAnswered = () => (isLost ? 'lost' : 'connecting');

function useIsVisible(): boolean {
  const [isVisible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = () => setVisible(!document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return isVisible;
}

async function follow<View>(
  query: Query,
  signal: AbortSignal,
  update: (news: Partial<Live<View>>) => void,
): Promise<void> {
  while (!signal.aborted) {
    let connection: Live<View>['connection'] = 'lost';
    try {
      for await (const frame of framesOf<View>(query, signal)) update({ connection: 'open', frame });
    } catch (error) {
      if (error instanceof Refusal && error.code !== 401) {
        const hasTooMany = error.code === 429;
        const obstacle = { kind: hasTooMany ? 'error' : 'not-found', message: error.message } as const;
        update({ connection: 'open', frame: { contexts: [], outages: [], obstacle } });
        if (!hasTooMany) return;
        await pause(5 * RETRY_MS);
        continue;
      }
      // Another tab may yet bring the token.
      if (error instanceof Refusal) connection = 'no token';
      if (error instanceof Unconfirmed) connection = 'unconfirmed';
    }
    update({ connection });
    await pause(connection === 'unconfirmed' ? 5 * RETRY_MS : RETRY_MS);
  }
}

/** What is shown gives way only to a whole view. A list that shrank for a moment would lose the reader's place. */
function withNews<View>(before: Live<View>, news: Partial<Live<View>>): Live<View> {
  const { frame } = news;
  const isIncomplete =
    frame?.obstacle?.kind === 'loading' || (before.connection !== 'open' && frame?.isLoading);
  if (!isIncomplete || !before.frame?.view) return { ...before, ...news };
  return { connection: 'connecting', frame: { ...before.frame, outages: frame.outages } };
}

/** A hidden tab does not listen, since a browser opens only six connections to one server. */
export function useLive<Name extends keyof Views>(query: Query & { view: Name }): Live<Views[Name]> {
  const key = JSON.stringify(query);
  const first = useMemo<Live<Views[Name]>>(
    () => ({ connection: untilAnswered(), frame: lastFrameOf(query) }),
    [key],
  );
  const [state, setState] = useState<Live<Views[Name]> & { key?: string }>(first);
  const isVisible = useIsVisible();
  useEffect(() => {
    if (!isVisible) return;
    const left = new AbortController();
    const update = (news: Partial<Live<Views[Name]>>) =>
      setState((last) => ({ ...withNews(last.key === key ? last : first, news), key }));
    // What a tab saw before it was hidden is not live.
    update({ connection: untilAnswered() });
    void follow<Views[Name]>(query, left.signal, (news) => {
      if (left.signal.aborted) return;
      isLost = news.connection === 'lost';
      update(news);
    });
    return () => left.abort();
  }, [key, isVisible]);
  return state.key === key ? state : first;
}
