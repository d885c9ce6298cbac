import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import open from 'open';

/**
 * Every local user can read a process's arguments, so the browser is not given the address with its token. It gets a
 * file that only this user can read, and that leads there.
 */
export async function openBrowser(address: string): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'gittrack-ui-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const file = join(folder, 'open.html');
  const page = `<!doctype html><title>gittrack</title><meta http-equiv="refresh" content="0;url=${address}">\n`;
  writeFileSync(file, page, { mode: 0o600 });
  await open(file);
}
