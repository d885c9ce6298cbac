import { useEffect, useState } from 'preact/hooks';
import { ago, waitTime } from '../../../shared/display/age.ts';

const TICK_MS = 5000;

/** Draws again whenever the text, which depends on the clock and on `times`, has changed. */
function useTicking(textNow: () => string | undefined, times: (string | undefined)[]): string | undefined {
  const text = textNow();
  const [, setText] = useState(text);
  useEffect(() => {
    const timer = setInterval(() => setText(textNow()), TICK_MS);
    return () => clearInterval(timer);
  }, times);
  return text;
}

/** `5m ago`, or as a span `5m`. */
export function Age({ time, isSpan }: { time: string | undefined; isSpan?: boolean }) {
  const text = useTicking(() => time && ago(time), [time]);
  return (
    <time dateTime={time} title={time}>
      {isSpan ? text?.replace(' ago', '') : text}
    </time>
  );
}

export function WaitTime({ since, until }: Parameters<typeof waitTime>[0]) {
  const text = useTicking(() => waitTime({ since, until }), [since, until]);
  return text ? (
    <time class="quiet" dateTime={until ?? since} title={until ?? since}>
      ({text})
    </time>
  ) : null;
}
