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

  /** Puts a script in the tool's place. */
  function standIn(script, tool = 'kustomize') {
    writeFileSync(join(tmpdir(), tool), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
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

  it.each([
    ['${TOKEN^^}', ['/data/key']],
    ['${COLOUR}', undefined],
  ])('runs once where the only secrets are variables, and %s is filled in', async (key, hidden) => {
    const log = join(tmpdir(), 'runs');
    writeFileSync(log, '');
    const object = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data: { key } };
    standIn(`echo run >> ${log}; echo '${JSON.stringify(object)}'`);
    // Too short to be searched for, so only a stand-in shows where it went.
    const from = [{ title: 'Secret a', isSecret: true, data: { TOKEN: 'abc' } }];
    const { manifests } = await renderFiles(files, {
      ...app,
      substitute: { values: { COLOUR: 'red' }, from },
    });
    expect([readFileSync(log, 'utf8'), manifests.map((one) => one.hidden)]).toEqual(['run\n', [hidden]]);
  });

  it('that is slow on a small chart does not hold up the next', async () => {
    const [first, second] = ['first', 'second'].map((name) => join(tmpdir(), name));
    standIn(
      `/bin/mkdir ${first} || /bin/mkdir ${second}; until [ -d ${second} ]; do /bin/sleep 0.05; done`,
      'helm',
    );
    const chart = { 'app/Chart.yaml': 'apiVersion: v2\nname: a\nversion: 1.0.0' };
    const renderings = await Promise.all([renderFiles(chart, app), renderFiles(chart, app)]);
    expect(renderings.flatMap(({ problems }) => problems)).toEqual([]);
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
