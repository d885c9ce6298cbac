// Two teams, set up exactly as the manual says, each with a token of its own.
import { readFileSync } from 'node:fs';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { startGittrack } from '../../support/cli.ts';
import {
  configMap,
  eventually,
  filesOf,
  gitTrack,
  toYaml,
  manifest,
  ref,
  secret,
  useCluster,
} from '../../support/index.ts';
import { installPolicies } from '../../support/people.ts';

const cluster = useCluster();
const blocks = [...readFileSync('docs/operating/security.md', 'utf8').matchAll(/```yaml\n(.*?)```/gs)].map(
  ([, yaml]) => yaml,
);
const filesWith = (value: string) =>
  filesOf([configMap('settings', { value }), secret('key', { password: `hunter2-${value}` })]);

async function setUpTeam(prefix: string) {
  const namespace = await cluster.createNamespace(prefix);
  await cluster.client.create(manifest('ServiceAccount', { name: 'person', namespace }));
  for (const yaml of blocks) {
    const own = yaml
      .replaceAll(
        'kind: Group, name: team-shop',
        `kind: User, name: "system:serviceaccount:${namespace}:person"`,
      )
      .replaceAll('namespace: shop', `namespace: ${namespace}`);
    await cluster.kubectl(['apply', '-f', '-'], own);
  }
  await cluster.client.create(secret({ name: 'git', namespace }, { login: 'user:password' }));
  const repository = await cluster.createRepository(filesWith('one'), { auth: 'user:password' });
  const deployKey = { secretName: 'git', key: 'login', type: 'HTTPBasicAuth' };
  const env = {
    KUBECONFIG: cluster.writeKubeconfig({
      namespace,
      token: await cluster.serviceAccountToken(namespace, 'person'),
    }),
  };
  const track = gitTrack({ namespace, name: 'web', repository, deployKey, interval: '1h' });
  await eventually(() =>
    cluster.kubectl(['apply', '-f', '-', '--kubeconfig', env.KUBECONFIG], toYaml(track)),
  );
  await cluster.waitReady(track);
  return {
    namespace,
    repository,
    track,
    env,
    gittrack: (...args: string[]) => cluster.runGittrack(args, { env }),
  };
}

let shop, bank;
beforeAll(async () => {
  await installPolicies(cluster);
  await cluster.startController({ args: ['--default-service-account=deployer'] });
  [shop, bank] = await Promise.all([setUpTeam('shop'), setUpTeam('bank')]);
});

test("`logs` shows the team's events, with those of a track's objects, and nothing of another team", async () => {
  await cluster.client.delete(ref('ConfigMap', shop.namespace, 'settings'));
  await eventually(async () => {
    const { code, stdout, stderr } = await shop.gittrack('logs', 'web');
    expect(stderr).toMatch(/so these\s+are\s+its\s+events/);
    expect(stdout).toMatch(new RegExp(`Fetched.*Revision.*ConfigMap ${shop.namespace}/settings`, 's'));
    expect(code).toBe(0);
  });
  const all = await shop.gittrack('logs');
  expect(all.stdout).toContain(`track=${shop.namespace}/web`);
  expect(all.stdout).not.toContain(bank.namespace);
  expect((await shop.gittrack('logs', 'absent')).stdout).toBe('');
});

test('`logs -f` goes on with new events', async () => {
  const following = startGittrack(['logs', 'web', '-f'], { env: bank.env });
  onTestFinished(following.stop);
  following.child.stdin.end();
  await following.shows(/Fetched/);
  const sha = await bank.repository.commit(filesWith('two'));
  await cluster.sync(bank.track, sha);
  await following.shows(sha.slice(0, 7));
  expect(following.stdout.match(/Fetched/g)).toHaveLength(1);
});

test("`diff` shows a pushed change, and not a Secret's value", async () => {
  expect(await shop.gittrack('diff', 'web')).toMatchObject({ code: 0, stderr: '' });
  await shop.repository.commit(filesWith('two'));
  const { code, stdout, stderr } = await shop.gittrack('diff', 'web');
  expect({ code, stderr }).toEqual({ code: 1, stderr: '' });
  expect(stdout).toMatch(/\+ +value: two/);
  expect(stdout).toContain(`Secret ${shop.namespace}/key`);
  expect(stdout).not.toContain('hunter2');
});

test.for(['logs', 'logs -f', 'diff'])("`%s` is refused for another team's track", async (command) => {
  const { code, stdout, stderr } = await shop.gittrack(...command.split(' '), 'web', '-n', bank.namespace);
  expect({ failed: code > 0, stdout }).toEqual({ failed: true, stdout: '' });
  expect(stderr).toContain('forbidden');
});
