import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { reservePort } from '../../hack/processes/ports.ts';
import { output, tether } from '../../hack/processes/processes.ts';
import { childrenOf } from '../support/children.ts';

const draws = vi.hoisted(() => []);
vi.mock('node:crypto', async (original) => {
  const crypto = await original();
  return { ...crypto, randomInt: (min, max) => draws.shift() ?? crypto.randomInt(min, max) };
});

test('a tethered child and a temporary folder go even when their parent is killed', async () => {
  const script = `
    import { spawn } from 'node:child_process';
    import { temporaryFolder, tether } from './hack/processes/processes.ts';
    tether(spawn('sleep', ['100'], { detached: true, stdio: 'ignore' }));
    console.log(temporaryFolder('test').path);`;
  const parent = tether(spawn(process.execPath, ['--import=tsx', '--input-type=module', '-e', script]));
  const folder = String(await once(parent.stdout, 'data')).trim();
  const running = childrenOf(parent.pid);
  expect(running()).toContain('sleep');
  expect(existsSync(folder)).toBe(true);
  parent.kill('SIGKILL');
  await eventually(() => expect(running()).toEqual([]));
  expect(existsSync(folder)).toBe(false);
});

test('a program that fails is reported with what it said', async () => {
  await expect(output('sh', ['-c', 'cat >&2; exit 3'], { input: 'broken' })).rejects.toThrow(
    /failed:\nbroken/,
  );
  await expect(output('/nonexistent', [])).rejects.toThrow(/ENOENT/);
});

test('a port that is reserved, or listened on, is not handed out', async () => {
  const [reserved, busy] = [await reservePort(), await reservePort()];
  const server = createServer().listen(busy.number, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  busy.release();
  draws.push(reserved.number, busy.number);
  const next = await reservePort();
  expect(draws).toEqual([]);
  expect([reserved.number, busy.number]).not.toContain(next.number);
  for (const port of [reserved, next]) port.release();
});
