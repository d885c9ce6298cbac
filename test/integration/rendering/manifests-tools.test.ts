import { readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { LIMITS } from '../../../internal/render/limits.ts';
import { configMap, namesOf, problemsOf, renderFiles } from '../../support/file-trees.ts';
import { app, failure, watchTools } from '../../support/render-tools.ts';

await watchTools();
const defaults = { ...LIMITS };
afterEach(() => void Object.assign(LIMITS, defaults));

describe('a tool', () => {
  const files = { 'app/kustomization.yaml': 'resources: [a.yaml]', 'app/a.yaml': configMap('a') };

  /** Puts a script in kustomize's place. */
  function standIn(script) {
    writeFileSync(join(tmpdir(), 'kustomize'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    vi.stubEnv('PATH', tmpdir());
  }

  it.each([
    ['is missing', () => vi.stubEnv('PATH', tmpdir()), /needs kustomize, which is not on the PATH/],
    ['hangs', () => (standIn('exec /bin/sleep 60'), (LIMITS.renderSeconds = 0.5)), /did not finish in 0.5 s/],
    ['is killed', () => standIn('kill -9 $$'), /ended by SIGKILL/],
  ])('is tried again after it %s', async (_, arrange, message) => {
    const path = process.env.PATH;
    arrange();
    const failed = await renderFiles(files, app);
    expect(problemsOf(failed)).toMatch(message);
    vi.stubEnv('PATH', path);
    Object.assign(LIMITS, defaults);
    expect(namesOf(await renderFiles(files, app, failed))).toEqual(['a']);
  });

  it('is stopped when it prints too much', async () => {
    standIn('exec /usr/bin/yes');
    LIMITS.renderBytes = 2 ** 20;
    expect(await failure(files)).toMatch(/printed more than 1 MiB/);
  });

  it('gives no objects when it fails after printing some', async () => {
    standIn(`echo '${configMap('a')}'; echo sorry >&2; exit 1`);
    expect(await failure(files)).toBe('app/kustomization.yaml: kustomize failed: sorry');
  });

  it('sees nothing of our environment, and no more than two run at once', async () => {
    const log = join(tmpdir(), 'log');
    standIn(`echo "start$HOME$TMPDIR" >> ${log}; /bin/sleep 0.1; echo end >> ${log}`);
    await Promise.all(Array.from({ length: 5 }, () => renderFiles(files, app)));
    const events = readFileSync(log, 'utf8').trim().split('\n');
    expect(events.filter((event) => event === 'start')).toHaveLength(5);
    let running = 0;
    expect(Math.max(...events.map((event) => (running += event === 'end' ? -1 : 1)))).toBeLessThanOrEqual(2);
  });
});
