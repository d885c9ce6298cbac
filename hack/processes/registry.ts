// The real registry, on loopback, for the demo and the tests.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { dump } from 'js-yaml';
import type { JsonObject } from '../../internal/json.ts';
import { fileWriter } from '../control-plane/servers.ts';
import { eventually } from '../eventually.ts';
import { reservePort } from './ports.ts';
import { terminate, tether } from './processes.ts';

interface RegistryOptions {
  program?: string;
  tls?: JsonObject | undefined;
  /** More sections of its configuration. */
  config?: JsonObject;
}

export interface RegistryProcess {
  host: string;
  storage: string;
  stop(): Promise<void>;
}

/** It keeps its files in `dir`. */
export async function runRegistry(
  dir: string,
  { program = 'docker-registry', tls, config }: RegistryOptions,
): Promise<RegistryProcess> {
  const port = await reservePort();
  const [host, storage] = [`127.0.0.1:${port.number}`, path.join(dir, 'registry')];
  const file = fileWriter(dir)(
    'registry.yaml',
    dump({
      version: '0.1',
      log: { level: 'error', accesslog: { disabled: true } },
      storage: { filesystem: { rootdirectory: storage } },
      http: { addr: host, ...(tls && { tls }) },
      ...config,
    }),
  );
  // In a process group of its own, so that Ctrl-C reaches only the caller, which stops things in order.
  const child = tether(spawn(program, ['serve', file], { detached: true, stdio: 'ignore' }));
  await once(child, 'spawn');
  await eventually(() => fetch(`http://${host}/v2/`));
  return { host, storage, stop: () => terminate(child, 'SIGKILL').then(() => port.release()) };
}
