import { setMaxListeners } from 'node:events';
import { Manager } from '../controllers/manager/manager.ts';
import type { PreviewEndpoint } from '../controllers/manager/previews.ts';
import { tuneEngine } from '../internal/runtime/engine.ts';
import { createLog } from '../internal/runtime/log.ts';
import { messageOf } from '../internal/text.ts';
import type { ControllerFlags } from './controller-flags.ts';
import { settingsFrom } from './controller-settings.ts';
import { SOURCE_WORKER, VERSION } from './program.ts';

/** A controller that is never asked does not load the comparison. */
const previews: PreviewEndpoint = (host) => (request, response) =>
  void (
    request.url?.startsWith('/clusters/')
      ? import('./ui/relay/endpoint.ts').then(({ relay }) => relay)
      : import('./ui/previews/endpoint.ts').then(({ answerPreview }) => answerPreview)
  ).then((answer) => answer(host, request, response));

export async function run(flags: ControllerFlags): Promise<number> {
  const settings = settingsFrom(flags);
  tuneEngine();
  const level = flags.logLevel ?? ((flags.v ?? 0) >= 2 ? 'debug' : 'info');
  const log = createLog(level, flags.logFormat ?? (process.stdout.isTTY ? 'text' : 'json'));

  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => stop.abort());
  try {
    const program = { version: VERSION, sourceWorker: SOURCE_WORKER, previews, log };
    while ((await new Manager(settings, program).run(stop.signal)) === 'restored')
      log.warn('The cluster has gone back in time, as when etcd is restored from a backup: reading it anew');
    log.info('Stopped');
    return 0;
  } catch (error) {
    log.error(messageOf(error));
    return 1;
  } finally {
    // A port that was opened before another failed, or a credentials plugin that hangs, must not keep the process.
    setTimeout(() => process.exit(), 200).unref();
  }
}
