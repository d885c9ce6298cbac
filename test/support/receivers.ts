// Stands in for chats and Git hosts, on loopback.
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/**
 * Records each request as `{ method, url, headers, text, body, time }`. `answer` may return
 * `{ status, headers, body }` for one, or a promise that holds the answer back.
 */
export async function startReceiver(answer?, atEnd = onTestFinished) {
  const requests = [];
  const server = http.createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const raw = await text(incoming).catch(() => '');
    const request = {
      method,
      url,
      headers,
      text: raw,
      body: raw && JSON.parse(raw),
      time: performance.now(),
    };
    requests.push(request);
    const reply = (await answer?.(request)) ?? {};
    response.writeHead(reply.status ?? 200, reply.headers).end(JSON.stringify(reply.body ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  atEnd(() => {
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}
