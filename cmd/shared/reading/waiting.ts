// For the subcommands that wait until a track has done something.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Track } from '../../../controllers/engine/index.ts';
import { isTransient } from '../../../internal/kube/errors.ts';
import type { KubeContext } from '../access/cluster.ts';
import { paint, widthOf } from '../display/terminal.ts';
import { keepStart } from '../display/width.ts';
import { reread } from './tracks.ts';

const POLL_MS = 250;

/**
 * Gives the track again and again until the time is up, or undefined once it is gone. It polls, so the right to get
 * that one track is enough, and it outlasts a restart of the API server.
 */
export async function* statesOf(
  cluster: KubeContext,
  track: Track,
  timeoutMs: number,
): AsyncGenerator<Track | undefined> {
  const end = performance.now() + timeoutMs;
  const client = cluster.client.with({ signal: AbortSignal.timeout(timeoutMs) });
  // However short the time, there is one look.
  yield await reread(cluster, track);
  let outage: Error | undefined;
  while (performance.now() + POLL_MS < end) {
    await sleep(POLL_MS);
    try {
      yield await reread({ ...cluster, client }, track);
      outage = undefined;
    } catch (error) {
      if (!(error instanceof Error) || !isTransient(error)) throw error;
      // A request that the deadline cut short is no outage.
      if (performance.now() + POLL_MS < end) outage = error;
    }
  }
  if (outage) throw outage;
}

const CLEAR_LINE = '\r\u001b[K';
const BAR_WIDTH = 20;

/** One line on standard error that is drawn over. Where that is no terminal, it shows nothing. */
export const progress = {
  show(done: number, total: number, text: string): void {
    const width = widthOf(process.stderr);
    if (width === Infinity) return;
    const filled = total > 0 ? Math.floor((Math.min(done, total) / total) * BAR_WIDTH) : 0;
    const bar = `[${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}] ${total > 0 ? `${done}/${total} ` : ''}`;
    process.stderr.write(CLEAR_LINE + keepStart(paint(bar + text, process.stderr), width - 1));
  },
  clear(): void {
    if (widthOf(process.stderr) !== Infinity) process.stderr.write(CLEAR_LINE);
  },
};
