import { printable, shortSha } from '../text.ts';

const asText = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));

/** A log entry as one line for people: `12:00:00 INFO  Created object="Service shop/web"`. */
export function formatLogLine(entry: Record<string, unknown>): string {
  const { time = '', level = '', message = '', ...fields } = entry;
  const pairs = Object.entries(fields).flatMap(([name, value]) => {
    if (value === undefined) return [];
    const text = name === 'revision' ? shortSha(asText(value)) : asText(value);
    return `${name}=${/[\s"]/.test(text) ? JSON.stringify(text) : text}`;
  });
  const head = [asText(time).slice(11, 19), asText(level).toUpperCase().padEnd(5), asText(message)];
  return printable([...head, ...pairs].join(' '));
}
