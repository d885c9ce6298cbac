// Vitest's main process keeps the API servers, because each test file has a process of its own. It lends each to one
// file at a time, and resets it in between.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { startServers } from '../../../hack/control-plane/servers.ts';
import { BUSY_MACHINE_GO } from './go-settings.ts';
import { prepareForReuse } from './reset.ts';

export async function setup(project) {
  const all = [];
  const idle = [];

  async function start() {
    const servers = await startServers({ env: BUSY_MACHINE_GO });
    const entry = { id: all.length, servers, reset: undefined };
    all.push(entry);
    entry.reset = await prepareForReuse(servers);
    return entry;
  }

  async function takeIdle() {
    for (let entry; (entry = idle.shift());) {
      const warn = (error) =>
        console.warn(`A control plane is replaced, as its reset failed: ${error.message}`);
      if (await entry.reset().catch(warn)) return entry;
      await entry.servers.stop();
    }
  }

  const calls = {
    async borrow() {
      const { id, servers } = (await takeIdle()) ?? (await start());
      return { ...servers, id, apiServer: undefined };
    },
    giveBack: (id) => void idle.push(all[id]),
    start: (id) => all[id].servers.apiServer.start(),
    stop: (id) => all[id].servers.apiServer.stop(),
    restart: (id) => all[id].servers.apiServer.restart(),
  };

  const listener = createServer(async ({ url }, response) => {
    const [, call, id] = url.split('/');
    // A kept connection could time out just as a busy test file sends on it.
    response.setHeader('connection', 'close');
    try {
      response.end(JSON.stringify((await calls[call](id)) ?? {}));
    } catch (error) {
      response.writeHead(500).end(error.message);
    }
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  project.provide('poolUrl', `http://127.0.0.1:${listener.address().port}`);

  return async () => {
    listener.close();
    await Promise.all(all.map(({ servers }) => servers.stop()));
  };
}
