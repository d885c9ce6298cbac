import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { messageOf } from '../text.ts';

export interface BindAddress {
  host: string | undefined;
  port: number;
}

/** Listens, or says in a sentence which flag to change. */
export async function serve(
  flag: string,
  { host, port }: BindAddress,
  handler: RequestListener,
  maxHeaderSize?: number,
): Promise<Server> {
  const server = createServer({ headersTimeout: 10_000, requestTimeout: 30_000, maxHeaderSize }, handler);
  try {
    await once(server.listen(port, host), 'listening');
    return server;
  } catch (error) {
    const cause = messageOf(error).includes('EADDRINUSE') ? 'the port is in use' : messageOf(error);
    throw new Error(
      `Cannot listen on ${host ?? ''}:${port} (${cause}): choose another address with ${flag}.`,
      {
        cause: error,
      },
    );
  }
}

export interface Page {
  status: number;
  body: string;
  type?: string;
}

/** Answers each path with its page, and any other with 404. */
export function pages(routes: Record<string, () => Page | Promise<Page>>): RequestListener {
  const table = new Map(Object.entries(routes));
  return (request, response) => {
    const route =
      table.get(request.url?.split('?')[0] ?? '') ?? ((): Page => ({ status: 404, body: 'not found\n' }));
    void Promise.resolve()
      .then(route)
      .catch((error: unknown): Page => ({ status: 500, body: `${messageOf(error)}\n` }))
      .then(({ status, body, type = 'text/plain' }) =>
        response.writeHead(status, { 'content-type': type }).end(body),
      );
  };
}
