import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeEach, expect, vi } from 'vitest';
import { problemsOf, renderFiles } from './file-trees.ts';

export const app = { subPath: 'app' };
export const json = JSON.stringify;
export const secret = (rest) => `apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n${rest}\n`;

/** Fails each test of the file that fetches the returned URL, or leaves a temporary checkout behind. */
export async function watchTools() {
  let requests = 0;
  let scratch;
  const server = createServer((_, response) => (requests++, response.end('{}'))).listen(0, '127.0.0.1');
  afterAll(() => void server.close());
  beforeEach(() => {
    requests = 0;
    scratch = mkdtempSync(join(tmpdir(), 'gittrack-test-'));
    vi.stubEnv('TMPDIR', scratch);
  });
  afterEach(() => {
    const left = readdirSync(scratch).filter((name) => name.startsWith('gittrack-render-'));
    vi.unstubAllEnvs();
    rmSync(scratch, { recursive: true });
    expect({ left, requests }).toEqual({ left: [], requests: 0 });
  });
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}/x.yaml`;
}

/** The one problem of a render that must give no objects. */
export async function failure(files, options = {}) {
  const rendering = await renderFiles(files, { ...app, ...options });
  expect(rendering.manifests).toEqual([]);
  expect(rendering.problems).toHaveLength(1);
  return problemsOf(rendering);
}
