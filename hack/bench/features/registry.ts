// A stand-in for a registry, since it would take an hour to push so many tags to a real one.
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { reservePort } from '../../processes/ports.ts';

/** Lists the tags as they are at each request, and has a digest for any tag. */
export async function serveTags(tags: string[]): Promise<{ host: string; stop: () => void }> {
  const server = createServer(({ url = '' }, response) => {
    const body = JSON.stringify(url.includes('/tags/list') ? { tags } : { schemaVersion: 2, url });
    response.writeHead(200, { 'docker-content-digest': `sha256:${hash('sha256', body)}` }).end(body);
  });
  const { number } = await reservePort();
  await once(server.listen(number, '127.0.0.1'), 'listening');
  return { host: `127.0.0.1:${number}`, stop: () => server.close().closeAllConnections() };
}
