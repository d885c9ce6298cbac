import type { IncomingHttpHeaders } from 'node:http';

/** How long the server asks us to wait. The header holds seconds or a date. */
export function retryAfterMs({ 'retry-after': value = '' }: IncomingHttpHeaders): number | undefined {
  const ms = /^\d+(\.\d+)?$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return ms >= 0 ? ms : undefined;
}
