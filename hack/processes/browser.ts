import path from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { findOnPath } from './processes.ts';
import { toolsFolder } from '../tools/index.ts';

/** A headless Chromium that asks nothing of the network by itself. */
export async function startBrowser(): Promise<Browser> {
  return chromium.launch({
    executablePath: findOnPath('chromium') ?? path.join(await toolsFolder(['chromium']), 'chromium'),
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-gpu',
      '--disable-quic',
      '--disable-sync',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
}
