import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { chmod } from 'node:fs/promises';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../internal/text.ts';
import { output } from '../processes/processes.ts';
import type { Download } from './releases.ts';

export type Progress = (message: string) => void;

async function get(url: string): Promise<Response> {
  const response = await fetch(url).catch((error: unknown) => {
    throw new Error(`${url}: ${messageOf((error instanceof Error && error.cause) || error)}`);
  });
  if (!response.ok) throw new Error(`${url}: HTTP ${response.status}`);
  return response;
}

async function publishedChecksum(checksumUrl: string, name: string): Promise<string> {
  for (const line of (await (await get(checksumUrl)).text()).split('\n')) {
    const [, checksum, file = name] = /^([0-9a-f]{64})(?:\s+\*?(\S+))?$/.exec(line.trim()) ?? [];
    if (checksum && file === name) return checksum;
  }
  throw new Error(`${checksumUrl} has no checksum for ${name}`);
}

/** Downloads a program into `folder`, checks it against the published checksum, and returns its path. */
export async function download(release: Download, folder: string, progress: Progress): Promise<string> {
  const name = path.posix.basename(release.url);
  const file = path.join(folder, name);
  const expected = await publishedChecksum(release.checksumUrl, name);
  const { body, headers } = await get(release.url);
  const size = Number(headers.get('content-length'));
  const hash = createHash('sha256');
  progress(`Downloading ${name}${size ? ` (${Math.ceil(size / 1e6)} MB)` : ''}…`);

  async function* measure(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>) {
    let received = 0;
    let reportedAt = performance.now();
    for await (const chunk of chunks) {
      hash.update(chunk);
      received += chunk.length;
      if (performance.now() - reportedAt > 3000) {
        progress(`  ${Math.floor(received / 1e6)} MB`);
        reportedAt = performance.now();
      }
      yield chunk;
    }
  }
  await pipeline(measure(body ?? []), createWriteStream(file)).catch((error: unknown) => {
    throw new Error(`${release.url}: ${messageOf(error)}`);
  });

  const actual = hash.digest('hex');
  if (actual !== expected) throw new Error(`${name} has the checksum ${actual}, but should have ${expected}`);
  if (release.member) await output('tar', ['-xzf', file, '-C', folder, release.member]);
  const program = path.join(folder, release.member ?? name);
  await chmod(program, 0o755);
  return program;
}
