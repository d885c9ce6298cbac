// When spec.windows lets a change begin.
import { Cron } from 'croner';
import type { Window } from '../../../../api/v1alpha1/spec/gates.ts';
import { parseDuration } from '../../../../internal/duration.ts';
import type { Track } from '../model.ts';

/** Each step passes one Deny window, or goes to the next Allow window. */
const MOST_STEPS = 100;
const MOST_REMEMBERED = 1000;

const schedules = new Map<string, Cron>();

function scheduleOf({ schedule, timeZone: timezone = 'UTC' }: Window): Cron {
  const key = `${timezone} ${schedule}`;
  const known = schedules.get(key);
  if (known) return known;
  // The library takes a text with a colon for a single date.
  if (schedule.includes(':')) throw new Error('it has a colon');
  const cron = new Cron(schedule, { timezone, mode: '5-part' });
  // Only this looks at the time zone.
  if (!cron.nextRun(new Date(0))) throw new Error('no date matches it');
  if (schedules.size >= MOST_REMEMBERED) schedules.clear();
  schedules.set(key, cron);
  return cron;
}

export function windowsProblem({ spec: { windows = [] } }: Track): string | undefined {
  const fails = (window: Window) => {
    try {
      scheduleOf(window);
      return false;
    } catch {
      return true;
    }
  };
  const index = windows.findIndex(fails);
  const window = windows[index];
  if (!window) return undefined;
  return fails({ ...window, timeZone: 'UTC' })
    ? `spec.windows[${index}].schedule is not valid, or never comes: write the five fields of cron, such as 0 9 * * 1-5`
    : `spec.windows[${index}].timeZone is not known: write a name such as Europe/Berlin`;
}

/** The end of the window, if it covers the time. */
function endAfter(window: Window, time: number): number | undefined {
  const [schedule, ms] = [scheduleOf(window), parseDuration(window.duration) ?? 0];
  const first = schedule.nextRun(new Date(time - ms))?.getTime() ?? Infinity;
  if (first > time) return undefined;
  const last = schedule.previousRuns(1, new Date(time + 1000))[0]?.getTime() ?? first;
  return (last > first && last <= time ? last : first) + ms;
}

/** The first time from `now` on at which a change may begin. Undefined where none is in sight. */
export function nextOpening(windows: Window[], now: number): number | undefined {
  const ofKind = (kind: Window['kind']) => windows.filter((window) => window.kind === kind);
  const allowing = ofKind('Allow');
  for (let time = now, step = 0; step < MOST_STEPS && Number.isFinite(time); step++) {
    const ends = ofKind('Deny').flatMap((window) => endAfter(window, time) ?? []);
    if (ends.length > 0) time = Math.max(...ends);
    else if (allowing.length === 0 || allowing.some((window) => endAfter(window, time))) return time;
    else
      time = Math.min(
        ...allowing.map((window) => scheduleOf(window).nextRun(new Date(time))?.getTime() ?? Infinity),
      );
  }
  return undefined;
}
