import { readFile } from 'node:fs/promises';
import type { RequestListener, Server } from 'node:http';
import type { Log } from '../../internal/runtime/log.ts';
import { pages, serve } from '../../internal/runtime/serve.ts';
import { messageOf } from '../../internal/text.ts';
import { createPushHandler } from '../../internal/webhook/handler.ts';
import type { Metrics } from '../shared/events/metrics.ts';
import type { Settings } from './settings.ts';

export interface EndpointOptions {
  log: Log;
  metrics: Metrics;
  /** Whether the caches are filled. It says nothing of whether tracks are in sync. */
  isReady: () => boolean;
  onPush: (urls: string[]) => void;
  previews: RequestListener;
}

/** Each group of a user is a header. */
const MOST_PREVIEW_HEADER_BYTES = 2 ** 17;

async function serveWebhook(
  { address, secretFile }: NonNullable<Settings['webhook']>,
  { log, onPush }: EndpointOptions,
) {
  const secret = () => readFile(secretFile, 'utf8');
  await secret().catch((error: unknown) => {
    throw new Error(`Cannot read the webhook's secret (${messageOf(error)}): correct --webhook-secret-file.`);
  });
  let lastReason = '';
  const onRejected = (reason: string) => {
    log[reason === lastReason ? 'debug' : 'warn'](`Refused a webhook request: ${reason}`);
    lastReason = reason;
  };
  return serve('--webhook-bind-address', address, createPushHandler({ secret, onPush, onRejected }));
}

/** Opens the probe, metrics, preview and webhook ports. Returns how to close them. */
export async function openEndpoints(settings: Settings, options: EndpointOptions): Promise<() => void> {
  const { registry } = options.metrics;
  const ok = { status: 200, body: 'ok\n' };
  const probes = pages({
    '/healthz': () => ok,
    '/readyz': () => (options.isReady() ? ok : { status: 503, body: 'the caches are not filled\n' }),
  });
  const metrics = pages({
    '/metrics': async () => ({ status: 200, body: await registry.metrics(), type: registry.contentType }),
  });

  const servers: Server[] = [];
  if (settings.healthAddress)
    servers.push(await serve('--health-probe-bind-address', settings.healthAddress, probes));
  if (settings.metricsAddress)
    servers.push(await serve('--metrics-bind-address', settings.metricsAddress, metrics));
  if (settings.previewAddress)
    servers.push(
      await serve(
        '--preview-bind-address',
        settings.previewAddress,
        options.previews,
        MOST_PREVIEW_HEADER_BYTES,
      ),
    );
  if (settings.webhook) servers.push(await serveWebhook(settings.webhook, options));
  return () => servers.forEach((server) => server.close().closeAllConnections());
}
