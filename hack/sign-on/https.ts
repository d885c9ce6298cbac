import { once } from 'node:events';
import { request, type RequestListener } from 'node:http';
import { createServer } from 'node:https';

import { loopbackCertificate } from '../certificate.ts';

export const CERTIFICATE = loopbackCertificate();

export async function listenWithTls(handler: RequestListener) {
  const server = createServer({ ...CERTIFICATE, maxHeaderSize: 2 ** 16, keepAliveTimeout: 600_000 }, handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const bound = server.address();
  return {
    origin: `https://127.0.0.1:${typeof bound === 'object' && bound ? bound.port : ''}`,
    stop: () => server.close().closeAllConnections(),
  };
}

/** As an Ingress: it ends TLS, and gives each request to the next replica. */
export function startTlsProxy(ports: number[]) {
  let turn = 0;
  return listenWithTls((incoming, response) => {
    const { method, url: path, headers } = incoming;
    const port = ports[turn++ % ports.length];
    const outgoing = request(
      { host: '127.0.0.1', port, method, path, headers, agent: false, maxHeaderSize: 2 ** 16 },
      (answer) => {
        const { connection, ...passed } = answer.headers;
        response.writeHead(answer.statusCode ?? 502, passed).flushHeaders();
        answer.on('error', () => response.destroy()).pipe(response);
      },
    ).on('error', () => (response.headersSent ? response.destroy() : response.writeHead(502).end()));
    response.on('close', () => outgoing.destroy());
    incoming.pipe(outgoing);
  });
}
