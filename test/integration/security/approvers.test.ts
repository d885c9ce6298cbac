// Authors, approvers and root tracks at work, under the admission policies and the controller's own role.
import { beforeAll, expect, test } from 'vitest';
import { CONTEXT, runDashboard } from '../../support/dashboard.ts';
import { configMap, eventually, filesOf, gitTrack, ref, secret, useCluster } from '../../support/index.ts';
import { createPerson, installPolicies, mayUse } from '../../support/people.ts';
import { volumeClaim } from '../../support/pruning.ts';
import { startReceiver } from '../../support/receivers.ts';
import { rule } from '../../support/tenancy.ts';

const cluster = useCluster();
const settings = (key: string) => filesOf([configMap('settings', { key })]);
const WRITES = rule(['configmaps', 'persistentvolumeclaims']);
let controller;

beforeAll(async () => {
  await installPolicies(cluster);
  await cluster.kubectl([
    'apply',
    '-f',
    'config/default/namespace.yaml',
    '-f',
    'config/rbac/controller.yaml',
  ]);
  const token = await cluster.serviceAccountToken('gittrack-system', 'gittrack');
  controller = await cluster.startController({ kubeconfig: cluster.writeKubeconfig({ token }) });
});

const runAs = ({ kubeconfig }, ...args: string[]) =>
  cluster.callGittrack(args, { env: { KUBECONFIG: kubeconfig } });

/** A namespace with the account `deployer`, and a person for each role. */
async function team(...roles: string[]) {
  const namespace = await cluster.createNamespace();
  await createPerson(cluster, namespace, 'deployer', ['gittrack-author'], [WRITES]);
  const rules = [mayUse('serviceaccounts', 'deployer'), mayUse('secrets', 'hook')];
  const people = roles.map((role) => createPerson(cluster, namespace, role, [`gittrack-${role}`], rules));
  return { namespace, people: await Promise.all(people) };
}

test('the history and the notifications name who acted', async () => {
  const { namespace, people } = await team('author', 'approver', 'editor');
  const [author, approver, editor] = people;
  const hook = await startReceiver();
  await cluster.client.create(secret({ name: 'hook', namespace }, { url: hook.url, token: 'token' }));
  const repository = await cluster.createRepository({
    ...settings('one'),
    ...filesOf([volumeClaim('data')]),
  });
  const notify = [{ type: 'Webhook', secretName: 'hook' }];
  const track = await author.client.create(
    gitTrack({ namespace, repository, notify, serviceAccountName: 'deployer', approval: 'Manual' }),
  );
  const until = (reason: string) => cluster.waitCondition(track, 'Ready', { reason });
  const told = (reason: string) =>
    eventually(
      () => hook.requests.map(({ body }) => body.tracks[0]).find((one) => one.reason === reason).user,
    );

  await until('AwaitingApproval');
  expect((await runAs(author, 'approve', 'app', '--yes')).stderr).toMatch(/may\s+not\s+approve\s+a\s+change/);
  expect(await runAs(approver, 'approve', 'app', '--yes')).toMatchObject({ code: 0 });
  const [first] = (await until('Synced')).status.history;
  expect(first.note).toBe(`approved by ${approver.user}`);
  expect(await told('SyncApproved')).toBe(approver.user);

  const windows = [{ kind: 'Deny', schedule: '0 0 * * *', duration: '24h' }];
  await editor.client.patch(track, { spec: { approval: null, windows } });
  await repository.commit({ ...settings('two'), 'persistentvolumeclaim-data.yaml': null });
  expect(await runAs(approver, 'sync', 'app', '--force')).toMatchObject({ code: 0 });
  await until('PruneHeld');
  expect(await told('WindowOverridden')).toBe(approver.user);
  expect(await runAs(editor, 'approve', 'app', '--yes')).toMatchObject({ code: 0 });
  expect(await told('PruneApproved')).toBe(editor.user);
  await eventually(async () => {
    const claim = await cluster.client.find(ref('PersistentVolumeClaim', namespace, 'data'));
    return !claim || claim.metadata.deletionTimestamp !== undefined;
  });

  expect(await runAs(editor, 'rollback', 'app', first.revision, '--yes')).toMatchObject({ code: 0 });
  expect(await told('Pinned')).toBe(editor.user);
  await eventually(async () =>
    expect((await cluster.client.get(track)).status.history).toMatchObject([
      { note: `pinned by ${editor.user}` },
      { note: `forced outside the windows by ${approver.user}`, pruneApprovedBy: editor.user },
      { note: `approved by ${approver.user}` },
    ]),
  );
  expect((await runAs(author, 'status', 'app')).stdout).toMatch(/prune\s+approved\s+by/);

  expect(await runAs(author, 'suspend', 'app')).toMatchObject({ code: 0 });
  await cluster.waitCondition(track, 'Ready', { message: new RegExp(`^Suspended by ${author.user}: `) });
  expect(await told('Suspended')).toBe(author.user);
  expect(await runAs(editor, 'resume', 'app', '--yes')).toMatchObject({ code: 0 });
  expect(await told('Resumed')).toBe(editor.user);

  await until('OutsideWindow');
  const { generation } = (await cluster.client.get(track)).metadata;
  const annotations = { 'faros.pusher.com/changed-by': `${generation + 1} (by ${editor.user})` };
  await editor.client.patch(track, { metadata: { annotations }, spec: { windows: null } });
  expect(await told('GateRemoved')).toBe(editor.user);
  await author.client.patch(track, { spec: { suspend: true } });
  await cluster.waitCondition(track, 'Ready', { message: /^Suspended: / });
  expect(controller.lines.join()).not.toContain('denied request');
});

test('kubectl alone still approves, and the dashboard offers each person what they may do', async () => {
  const { namespace, people } = await team('author', 'approver');
  const repository = await cluster.createRepository(settings('one'));
  const track = await cluster.createTrack({ namespace, repository, approval: 'Manual' });
  const { status } = await cluster.waitCondition(track, 'Ready', { reason: 'AwaitingApproval' });
  const address = { context: CONTEXT, namespace, name: 'app' };
  for (const [{ kubeconfig }, expected] of [
    [people[0], ['approve', 'approve-prune', 'rollback']],
    [people[1], ['suspend', 'resume', 'rollback']],
  ]) {
    const { api } = await runDashboard(kubeconfig, '-n', namespace);
    const query = { view: 'track', track: address };
    const { view } = await api.frame(query, (frame) => frame.view.forbidden.rollback);
    expect(Object.keys(view.forbidden)).toEqual(expected);
    const asked = await api.ask('plan', { track: address, action: expected[0] });
    // Anyone may read the plan that waits for approval.
    expect(expected[0] === 'approve' ? asked.forbidden : asked.error).toMatch(/You may not/);
  }

  const approval = `faros.pusher.com/approve-sync=${status.pendingSync.id}`;
  const annotate = ['annotate', 'gittrack', 'app', approval, `--kubeconfig=${people[1].kubeconfig}`];
  await expect(cluster.kubectl([...annotate, '--dry-run=server', '--warnings-as-errors'])).rejects.toThrow(
    `" (by ${people[1].user})"`,
  );
  await cluster.kubectl(annotate);
  expect((await cluster.waitReady(track)).status.history[0].note).toBe('approved');
});

test("an inner track is judged by its root's rights", async () => {
  const { namespace } = await team();
  const repository = await cluster.createRepository(filesOf([configMap('a')], 'inner'));
  const inner = (name: string, spec = {}) =>
    gitTrack({ name, namespace, repository, subPath: 'inner', ...spec });
  const asDeployer = { serviceAccountName: 'deployer', suspend: true };
  await repository.commit({
    ...filesOf([inner('strong', { approval: 'Manual' })], 'admin'),
    ...filesOf(
      [
        inner('same', asDeployer),
        inner('no-account'),
        inner('secret', { ...asDeployer, verify: { secretName: 'bank' } }),
      ],
      'tenant',
    ),
  });
  const root = (subPath: string, spec = {}) =>
    cluster.createTrack({ name: subPath, namespace, repository, subPath, ...spec });
  const [admin, tenant] = [await root('admin'), await root('tenant', { serviceAccountName: 'deployer' })];
  await cluster.waitReady(admin);
  await cluster.waitCondition(tenant, 'Ready', { message: /use on defaultaccounts.*use on secrets\/bank/ });
  await cluster.waitFor(ref('GitTrack', namespace, 'same'));
  const names = async () => Object.keys(await cluster.uids(ref('GitTrack', namespace)));
  expect(await names()).toEqual(['admin', 'same', 'strong', 'tenant']);
});
