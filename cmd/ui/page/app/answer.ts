import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../../../../internal/text.ts';

interface Answer<T> {
  value?: T;
  error?: string;
}

/** Asks once for each key. While it waits, it has neither a value nor an error. */
export function useAnswer<T>(ask: () => Promise<T>, key: string): Answer<T> {
  const [state, setState] = useState<Answer<T> & { key?: string }>({});
  useEffect(() => {
    const left = new AbortController();
    const settle = (answer: Answer<T>) => left.signal.aborted || setState({ ...answer, key });
    ask().then(
      (value) => settle({ value }),
      (error: unknown) => settle({ error: messageOf(error) }),
    );
    return () => left.abort();
  }, [key]);
  return state.key === key ? state : {};
}
