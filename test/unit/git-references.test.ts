import { execFileSync, spawnSync } from 'node:child_process';
import { devNull } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../../hack/processes/processes.ts';
import { isSameReference, resolveReference } from '../../internal/sources/git/references.ts';

/** A listing in which each ref's commit is called as the ref is. */
const listing = (...refs: string[]) => ({
  tips: new Map(refs.map((ref) => [ref, { object: ref, commit: ref }])),
});

test('every spelling that Git resolves in a clone gives the same commit, and no other spelling gives any', () => {
  const folder = temporaryFolder('references');
  onTestFinished(() => folder.remove());
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' };
  const options = { cwd: folder.path, env, encoding: 'utf8' };
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args], options).trim();
  git('init', '-q', '-b', 'main', 'server');
  const tips = new Map();
  for (const ref of ['refs/heads/team/x', 'refs/tags/v1', 'refs/tags/app/v2', 'refs/heads/main']) {
    git('-C', 'server', 'commit', '-q', '--allow-empty', '-m', ref);
    git('-C', 'server', 'update-ref', ref, 'HEAD');
    tips.set(ref, { commit: git('-C', 'server', 'rev-parse', 'HEAD') });
  }
  tips.set('HEAD', tips.get('refs/heads/main'));
  git('clone', '-q', 'server', 'clone');
  git('-C', 'clone', 'branch', '-q', 'team/x', 'origin/team/x');

  const prefixes = ['', 'heads/', 'tags/', 'origin/', 'remotes/', 'remotes/origin/', 'upstream/'];
  const spellings = ['', 'refs/']
    .flatMap((start) => prefixes.map((prefix) => start + prefix))
    .flatMap((prefix) => ['main', 'team/x', 'v1', 'app/v2', 'HEAD', 'absent'].map((name) => prefix + name));
  const theirs = (reference) =>
    spawnSync('git', ['-C', 'clone', 'rev-parse', '-q', '--verify', reference], options).stdout.trim();
  const ours = (reference) => {
    try {
      return resolveReference({ tips }, reference).commit;
    } catch {
      return '';
    }
  };
  const table = (resolve) =>
    Object.fromEntries([...spellings, 'origin'].map((name) => [name, resolve(name)]));
  expect(table(ours)).toEqual(table(theirs));
  expect(ours('origin/team/x')).toBe(tips.get('refs/heads/team/x').commit);
});

test('a branch or tag that is called exactly so wins over an abbreviation', () => {
  const refs = listing('refs/heads/main', 'refs/heads/origin/main', 'refs/tags/v1', 'refs/heads/tags/v1');
  expect(resolveReference(refs, 'origin/main').commit).toBe('refs/heads/origin/main');
  expect(resolveReference(refs, 'tags/v1').commit).toBe('refs/heads/tags/v1');
});

test('`tags/` and `origin/` settle a name that is both a branch and a tag', () => {
  const refs = listing('refs/heads/v1', 'refs/tags/v1');
  expect(resolveReference(refs, 'tags/v1').commit).toBe('refs/tags/v1');
  expect(resolveReference(refs, 'origin/v1').commit).toBe('refs/heads/v1');
});

test.for(['main~1', 'main^', 'main@{1}'])('%s is refused as relative', (reference) => {
  expect(() => resolveReference(listing('refs/heads/main'), reference)).toThrow(/is relative.*git rev-parse/);
});

test.for([
  ['origin/main', 'main', true],
  ['origin/main', 'refs/heads/main', true],
  ['remotes/origin/main', 'heads/main', true],
  ['tags/v1', 'refs/tags/v1', true],
  ['tags/v1', 'v1', true],
  ['origin/HEAD', 'HEAD', true],
  ['tags/v1', 'origin/v1', false],
  ['tags/v1', 'refs/heads/v1', false],
  ['refs/heads/origin/main', 'main', false],
  ['upstream/main', 'main', false],
])('%s and %s can be one ref: %s', ([a, b, same]) => {
  expect([isSameReference(a, b), isSameReference(b, a)]).toEqual([same, same]);
});
