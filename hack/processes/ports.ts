import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

export interface Port {
  number: number;
  release(): void;
}

/**
 * Reserves a loopback port for another program to listen on, also across restarts of that program.
 * The range is below the one from which the kernel hands out ports, and the UDP port of the same
 * number is the lock between the processes that call this function.
 */
export async function reservePort(): Promise<Port> {
  for (let attempt = 1; ; attempt++) {
    const number = randomInt(20_000, 32_000);
    const lock = createSocket('udp4').unref();
    try {
      await once(lock.bind(number, '127.0.0.1'), 'listening');
      const probe = createServer();
      await once(probe.listen(number, '127.0.0.1'), 'listening');
      await once(probe.close(), 'close');
      return { number, release: () => lock.close() };
    } catch (error) {
      lock.close();
      if (attempt === 100) throw new Error('Found no free port on 127.0.0.1', { cause: error });
    }
  }
}
