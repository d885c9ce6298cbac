import { expect, test } from 'vitest';
import { searchOrder } from '../../cmd/shared/access/contexts.ts';
import { placeOf } from '../../cmd/shared/access/targets.ts';

test.for([
  ['eu-1', true],
  ['kind-eu-1', true],
  ['eu-1-admin@eu-1', true],
  ['gke_shop_europe-west1_eu-1', true],
  ['arn:aws:eks:eu-west-1:111122223333:cluster/eu-1', true],
  ['eu-10', false],
  ['staging-eu-1', false],
])('the login program of %s is run for eu-1: %s', ([context, isRun]) => {
  const contexts = [{ context, server: new URL('https://other.example.com'), user: { exec: {} } }];
  for (const name of ['eu-1', 'eu-1-kubeconfig']) {
    const { rounds, untried } = searchOrder(contexts, { name, server: 'https://eu.example.com' });
    expect([rounds.flat(), untried]).toEqual(isRun ? [contexts, []] : [[], contexts]);
  }
});

test("so is that of a context with the cluster's address, after those that need none", () => {
  const at = (context, host, exec?) => ({ context, server: new URL(`https://${host}`), user: { exec } });
  const contexts = [
    at('far', 'far.example.com'),
    at('sso', 'eu.example.com', {}),
    at('token', 'eu.example.com'),
  ];
  const { rounds } = searchOrder(contexts, { name: 'eu-1', server: 'https://eu.example.com' });
  expect(rounds.map((round) => round.map(({ context }) => context))).toEqual([['token'], ['sso'], ['far']]);
});

test("a server that acts for others never uses its own kubeconfig's contexts for them", async () => {
  const track = {
    kind: 'ClusterGitTrack',
    key: 'web',
    meta: { name: 'web' },
    spec: { cluster: { secretName: 'eu' } },
    status: { cluster: { name: 'eu', id: '1' } },
  };
  await expect(placeOf({ flags: {} }, track)).rejects.toThrow(
    'your sign-in here gives no access to the cluster eu',
  );
});
