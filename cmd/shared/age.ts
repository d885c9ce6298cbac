const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

/** "5m ago", in the largest unit of which there are at least two. */
export function ago(time: string): string {
  const seconds = Math.max((Date.now() - Date.parse(time)) / 1000, 0);
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit} ago`;
}
