const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

/** "5m", in the largest unit of which there are at least two. */
function spanOf(ms: number): string {
  const seconds = Math.max(ms / 1000, 0);
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

export const ago = (time: string) => `${spanOf(Date.now() - Date.parse(time))} ago`;

/** How long a wait still lasts, or where it has no set end, how long it has. */
export function waitTime({ since, until }: { since?: string | undefined; until?: string | undefined }) {
  if (!until) return since && `${spanOf(Date.now() - Date.parse(since))} so far`;
  const left = Date.parse(until) - Date.now();
  return left > 0 ? `${spanOf(left)} left` : `due ${ago(until)}`;
}
