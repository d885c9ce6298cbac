import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { reservePort } from '../processes/ports.ts';

/** In each direction, as for a managed cluster. */
export const DISTANCE_MS = 25;

export interface DistantServer {
  server: string;
  stop(): void;
}

/** Timers of one length fire in the order in which they were set, so the bytes keep theirs. */
function relay(from: Socket, to: Socket): void {
  from.on('data', (chunk) => setTimeout(() => to.write(chunk), DISTANCE_MS));
  from.on('close', () => setTimeout(() => to.end(), DISTANCE_MS));
  from.on('error', () => undefined);
}

/** A TCP proxy before the API server, which delays every byte. */
export async function startDistantServer(server: string): Promise<DistantServer> {
  const sockets = new Set<Socket>();
  const listener = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port: Number(new URL(server).port), noDelay: true });
    for (const socket of [near, far]) sockets.add(socket.on('close', () => sockets.delete(socket)));
    relay(far, near);
    relay(near.pause(), far);
    // The round trip of TCP's own handshake.
    setTimeout(() => near.resume(), 2 * DISTANCE_MS);
  });
  const port = await reservePort();
  await once(listener.listen(port.number, '127.0.0.1'), 'listening');
  return {
    server: `https://127.0.0.1:${port.number}`,
    stop() {
      listener.close();
      for (const socket of sockets) socket.destroy();
      port.release();
    },
  };
}
