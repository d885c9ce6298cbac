import { useEffect, useState } from 'preact/hooks';
import { ago } from '../../../shared/age.ts';

const TICK_MS = 5000;

/** `5m ago`, or as a span `5m`. */
export function Age({ time, isSpan }: { time: string | undefined; isSpan?: boolean }) {
  const text = time && ago(time);
  const [, setText] = useState(text);
  useEffect(() => {
    const timer = setInterval(() => setText(time && ago(time)), TICK_MS);
    return () => clearInterval(timer);
  }, [time]);
  return (
    <time dateTime={time} title={time}>
      {isSpan ? text?.replace(' ago', '') : text}
    </time>
  );
}
