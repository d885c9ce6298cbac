// What the admission policies let each kind of person write. No controller runs, so nothing is fetched.
import { beforeAll, describe, expect, test } from 'vitest';
import { clusterGitTrackSpec } from '../../../api/v1alpha1/track.ts';
import { openApiSchema } from '../../../hack/generate/crds.ts';
import { configMap, gitTrack, useCluster } from '../../support/index.ts';
import { createPerson, installPolicies, mayUse } from '../../support/people.ts';
import { controlledBy, handWritten, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
const [A, B] = ['a', 'b'].map((letter) => letter.repeat(40));
const annotated = (key: string, value) => ({
  metadata: { annotations: { [`faros.pusher.com/${key}`]: value } },
});
const deployKey = { secretName: 'git', key: 'login' };
const DEPLOYER = mayUse('serviceaccounts', 'deployer');

let namespace, editor, author, approver, owner;
let serial = 0;
const person = (roles, rules?, options?) =>
  createPerson(cluster, namespace, `person-${++serial}`, roles, rules, options);
const track = (fields = {}) =>
  gitTrack({
    name: `track-${++serial}`,
    namespace,
    repository: `${cluster.git.url}/app`,
    serviceAccountName: 'deployer',
    ...fields,
  });

/** A track of the administrator's, with one revision in its history. */
async function stored(fields = {}) {
  const live = await cluster.client.create(track(fields));
  const history = [
    { revision: A, recipe: 'old', subject: '', author: '', appliedAt: '2026-01-01T00:00:00Z' },
  ];
  await cluster.client.patch(live, { status: { history } }, { subresource: 'status' });
  return live;
}

beforeAll(async () => {
  await installPolicies(cluster);
  namespace = await cluster.createNamespace();
  editor = await person(['gittrack-editor']);
  author = await person(['gittrack-author'], [DEPLOYER]);
  approver = await person(['gittrack-approver'], [DEPLOYER]);
  owner = await person(['gittrack-editor'], [DEPLOYER, mayUse('secrets', 'git')]);
});

describe('the account', () => {
  const withNone = () => track({ serviceAccountName: undefined });

  test('must be one that the author may use, impersonate or is', async () => {
    await expect(editor.client.create(track())).rejects.toThrow(
      `grant the verb use on serviceaccounts/deployer in the namespace ${namespace}`,
    );
    await expect(author.client.create(track({ serviceAccountName: 'other' }))).rejects.toThrow(/may not use/);
    await author.client.create(track());
    await editor.client.create(track({ serviceAccountName: editor.user.split(':').at(-1) }));
    const impersonator = await person(['gittrack-author'], [rule(['serviceaccounts'], ['impersonate'])]);
    await impersonator.client.create(track());
  });

  test('of a cloud identity must be one that the author may use, also for a later change', async () => {
    const cloudIdentity = { provider: 'AWS', serviceAccountName: 'puller' };
    const refusal = `grant the verb use on serviceaccounts/puller in the namespace ${namespace}`;
    await expect(author.client.create(track({ cloudIdentity }))).rejects.toThrow(refusal);
    const puller = await person(['gittrack-author'], [DEPLOYER, mayUse('serviceaccounts', 'puller')]);
    const live = await puller.client.create(track({ cloudIdentity }));
    await expect(author.client.patch(live, { spec: { subPath: 'other' } })).rejects.toThrow(refusal);
    await author.client.patch(live, { spec: { suspend: true } });
  });

  test("of a cloud identity may be left out only by the cluster's administrator, in a ClusterGitTrack", async () => {
    const cloudIdentity = { provider: 'AWS' };
    await expect(cluster.client.create(track({ cloudIdentity }))).rejects.toThrow(/required on a GitTrack/);
    const { client, user } = await person(['gittrack-cluster-editor'], [], { everywhere: true });
    const own = {
      namespace: undefined,
      serviceAccountName: user.split(':').at(-1),
      serviceAccountNamespace: namespace,
    };
    await expect(client.create(track({ ...own, cloudIdentity }))).rejects.toThrow(
      /controller's own cloud identity/,
    );
    const theirs = {
      ...cloudIdentity,
      serviceAccountName: own.serviceAccountName,
      serviceAccountNamespace: 'default',
    };
    await expect(client.create(track({ ...own, cloudIdentity: theirs }))).rejects.toThrow(
      /namespace default/,
    );
    await cluster.client.create(track({ ...own, cloudIdentity }));
  });

  test('may be left out only by an administrator, or with the right to the default account', async () => {
    const wildcard = await person(['admin'], [{ ...rule(['*']), apiGroups: ['faros.pusher.com'] }]);
    for (const { client } of [owner, wildcard])
      await expect(client.create(withNone())).rejects.toThrow(
        /use on defaultaccounts.policy.faros.pusher.com/,
      );
    await (await person(['cluster-admin'])).client.create(withNone());
    await (await person(['gittrack-author'], [mayUse('defaultaccounts')])).client.create(withNone());
    await expect(owner.client.patch(await stored(), { spec: { serviceAccountName: null } })).rejects.toThrow(
      /no serviceAccountName/,
    );
  });

  test('and the Secrets of a ClusterGitTrack are judged in their own namespaces', async () => {
    const { client, user } = await person(['gittrack-cluster-editor'], [], { everywhere: true });
    const own = { namespace: undefined, serviceAccountName: user.split(':').at(-1) };
    const create = (fields) =>
      client.create(track({ ...own, serviceAccountNamespace: namespace, ...fields }));
    await create({});
    await expect(create({ serviceAccountNamespace: 'kube-system' })).rejects.toThrow(/namespace kube-system/);
    await expect(create({ deployKey: { ...deployKey, secretNamespace: 'default' } })).rejects.toThrow(
      /secrets\/git in the namespace default/,
    );
    await expect(
      create({ serviceAccountName: undefined, serviceAccountNamespace: undefined }),
    ).rejects.toThrow(/administrator of the whole cluster/);
  });
});

describe('Secrets and ConfigMaps', () => {
  const from = (...names: string[]) => names.map((name) => ({ kind: 'Secret', name }));
  const FIELDS = {
    deployKey: (secretName) => ({ deployKey: { ...deployKey, secretName } }),
    'helm.chart': (secretName) => ({
      helm: { chart: { repository: cluster.git.url, name: 'a', secretName } },
    }),
    'helm.valuesFrom': (name) => ({ helm: { valuesFrom: from('git', name) } }),
    'substitute.from': (name) => ({ substitute: { from: from('git', name) } }),
    cluster: (secretName) => ({ cluster: { secretName } }),
    decryption: (secretName) => ({ decryption: { secretName } }),
    verify: (secretName) => ({ verify: { secretName } }),
    'verify.trustedRootSecretName': (trustedRootSecretName) => ({ verify: { trustedRootSecretName } }),
    logins: (secretName) => ({ logins: [{ host: 'example.com', secretName }] }),
    'generate.pullRequests': (secretName) => ({
      generate: { pullRequests: { type: 'Gitea', secretName }, template: {} },
    }),
    notify: (secretName) => ({ notify: [{ type: 'Slack', secretName }] }),
  };

  test('and accounts are named by no other field of the spec than those that are tested here', () => {
    // A new field shows by its name, its description or its kinds. Add it to the policy, and then to FIELDS.
    const fieldsIn = (schema, path: string[]): string[] => {
      const { properties, items, additionalProperties } = schema;
      if (properties)
        return Object.keys(properties).flatMap((key) => fieldsIn(properties[key], [...path, key]));
      if (items ?? additionalProperties) return fieldsIn(items ?? additionalProperties, path);
      const words = [path.at(-1), schema.description, schema.enum].join();
      return /secret|configmap|account|kubeconfig/i.test(words) || path.some((key) => /Refs?$/.test(key))
        ? [path.join('.')]
        : [];
    };
    const fields = fieldsIn(openApiSchema(clusterGitTrackSpec), []);
    const part = /\.(secretName(space)?|kind|name(space)?|key|optional)$/;
    expect(new Set(fields.map((field) => field.replace(part, '')))).toEqual(
      new Set([
        ...Object.keys(FIELDS),
        'serviceAccountName',
        'serviceAccountNamespace',
        'cloudIdentity.serviceAccountName',
        'cloudIdentity.serviceAccountNamespace',
        // These name no Secret. hub.test.ts and generators.test.ts show which ones they reach.
        'cluster.copySecrets',
        'generate.clusters',
      ]),
    );
  });

  test.for(Object.keys(FIELDS))('in %s must be ones that the author may use', async (field) => {
    await owner.client.create(track(FIELDS[field]('git')));
    await expect(owner.client.create(track(FIELDS[field]('bank')))).rejects.toThrow(
      `grant the verb use on secrets/bank in the namespace ${namespace}`,
    );
  });

  test('may be used by whoever may read them', async () => {
    const fields = { substitute: { from: [{ kind: 'ConfigMap', name: 'git' }] } };
    await expect(owner.client.create(track(fields))).rejects.toThrow('configmaps/git');
    const reader = await person(['gittrack-author'], [DEPLOYER, rule(['configmaps'], ['get'])]);
    await reader.client.create(track(fields));
  });

  test('are checked by name up to ten, and beyond that need the right to all', async () => {
    const names = Array.from({ length: 64 }, (_, index) => `secret-${index}`);
    const naming = (list: string[]) =>
      track({ substitute: { from: from(...list) }, helm: { valuesFrom: from(...list) } });
    const { client } = await person(['gittrack-author'], [DEPLOYER, mayUse('secrets', ...names)]);
    await client.create(naming(names.slice(0, 10)));
    await expect(client.create(naming([...names.slice(0, 9), 'bank']))).rejects.toThrow('secrets/bank');
    await expect(client.create(naming([...names.slice(0, 10), 'bank']))).rejects.toThrow('more than 10');
    const wide = await person(['gittrack-author'], [DEPLOYER, mayUse('secrets'), mayUse('configmaps')]);
    const most = naming(names);
    most.spec.substitute.from = names.map((name) => ({ kind: 'ConfigMap', name }));
    await wide.client.create(most);
  });
});

describe('a stored track', () => {
  test.for([
    ['the URL', { spec: { repository: 'http://127.0.0.1/other' } }],
    ['the reference', { spec: { reference: 'other' } }],
    ['the folder', { spec: { subPath: null } }],
    ['the chart', { spec: { helm: { chart: { repository: 'http://127.0.0.1', name: 'other' } } } }],
    ['a patch', { spec: { kustomize: { patches: [{ patch: '' }] } } }],
    ['the template', { spec: { generate: { list: [], template: {} } } }],
    ['the shard', { metadata: { labels: { 'faros.pusher.com/shard': 'blue' } } }],
    ['the pin, to an unknown commit', annotated('pin', B)],
  ])('is not redirected through %s by someone who lacks its Secret or account', async ([, change]) => {
    const live = await stored({ deployKey, subPath: 'app' });
    await expect(author.client.patch(live, change)).rejects.toThrow('secrets/git');
    await expect(editor.client.patch(await stored({ subPath: 'app' }), change)).rejects.toThrow(
      'serviceaccounts/deployer',
    );
    await owner.client.patch(live, change);
  });

  test("gets no earlier spec's Secrets through a pin with another commit", async () => {
    for (const space of [' ', '\u00a0'])
      await expect(owner.client.patch(await stored(), annotated('pin', `${B}${space}old`))).rejects.toThrow(
        'leave the recipe out',
      );
  });

  test('can be suspended, synced, rolled back, tightened and deleted by them', async () => {
    const { client, user } = await person(['gittrack-author']);
    const live = await stored({ deployKey, serviceAccountName: undefined });
    for (const change of [
      { spec: { suspend: true, interval: '1h' }, metadata: { labels: { team: 'shop' } } },
      annotated('reconcile-requested-at', 'now'),
      annotated('pin', `${A} old (by ${user})`),
      { spec: { approval: 'Manual', validation: 'All', prune: 'Never' } },
      annotated('pin', null),
      annotated('end-rollback', 'id'),
    ])
      await client.patch(live, change);
    await client.delete(await stored({ deployKey }));
  });
});

describe('approving', () => {
  const window = (kind: string, duration = '1h') => ({ kind, schedule: '0 9 * * *', duration });
  const windows = [window('Allow'), window('Allow', '2h'), window('Deny')];
  const gated = () => stored({ approval: 'Manual', validation: 'All', windows, prune: 'Never' });
  const APPROVALS = [
    ['approve a change', () => annotated('approve-sync', 'id')],
    ['approve a prune', () => annotated('approve-prune', 'id')],
    ['approve the deletion of data', () => annotated('delete-data', 'id/now')],
    ['force a sync', (user) => annotated('reconcile-requested-at', `now (forced by ${user})`)],
  ];
  const WEAKENINGS = [
    ['remove approval', { spec: { approval: null } }],
    ['remove validation', { spec: { validation: 'None' } }],
    ['widen spec.windows', { spec: { windows: windows.slice(0, 2) } }],
    ['widen spec.windows', { spec: { windows: windows.slice(2) } }],
    ['widen spec.windows', { spec: { windows: [...windows, window('Allow', '9h')] } }],
    ['let spec.prune delete more', { spec: { prune: 'Guarded' } }],
    ['run the delete hooks of a track that has a gate', annotated('run-delete-hooks', 'uid/now')],
    ['pin a track that has a gate', annotated('pin', `${A} old`)],
    [
      'delete a track that has a gate, or give it an owner',
      { metadata: { ownerReferences: controlledBy(configMap({ name: 'gone', uid: 'gone' })) } },
    ],
  ];

  test.for(APPROVALS)('an editor and an approver may %s, and an author may not', async ([what, change]) => {
    const live = await gated();
    await expect(author.client.patch(live, change(author.user))).rejects.toThrow(
      `you may not ${what}: grant the verb approve on gittracks.faros.pusher.com in the namespace ${namespace}`,
    );
    await approver.client.patch(live, change(approver.user));
    await author.client.patch(live, { spec: { suspend: true } });
    await editor.client.patch(await gated(), change(editor.user));
  });

  test.for(WEAKENINGS)('only an editor may %s', async ([what, change]) => {
    const live = await gated();
    await expect(author.client.patch(live, change)).rejects.toThrow(`you may not ${what}`);
    await expect(approver.client.patch(live, change)).rejects.toThrow('change nothing else');
    await editor.client.patch(live, change);
  });

  test('an author may narrow the windows, and change what a gate then holds', async () => {
    const spec = { windows: [...windows.slice(1), window('Deny', '5h')], subPath: 'next' };
    await author.client.patch(await gated(), { spec });
  });

  test('an author cannot start anew, with no gate or with prune: Always', async () => {
    const live = await gated();
    await expect(author.client.delete(live)).rejects.toThrow('may not delete a track that has a gate');
    await expect(author.client.create(track({ prune: 'Always' }))).rejects.toThrow('delete more');
    await editor.client.delete(live);
    for (const name of ['generic-garbage-collector', 'namespace-controller'])
      await (await person([`system:controller:${name}`])).client.delete(await gated());
  });

  test.for([
    { spec: { suspend: true } },
    { spec: { subPath: 'other' } },
    { metadata: { labels: { a: 'b' } } },
    { metadata: { finalizers: ['example.com/hold'] } },
    annotated('run-delete-hooks', 'uid/now'),
  ])('an approver may not write %j', async (change) => {
    await expect(approver.client.patch(await stored(), change)).rejects.toThrow('change nothing else');
  });

  test('a role with patch alone can still suspend, but not run the delete hooks', async () => {
    const { client } = await person([], [rule(['gittracks'], ['get', 'patch'])]);
    await client.patch(await gated(), { spec: { suspend: true } });
    const request = annotated('run-delete-hooks', 'uid/now');
    await expect(client.patch(await stored(), request)).rejects.toThrow('grant the verb delete');
    await author.client.patch(await stored(), request);
  });

  test.for([
    ['approve-sync', 'id', 'by'],
    ['approve-prune', 'id', 'by'],
    ['pin', `${A} old`, 'by'],
    ['changed-by', '2', 'by'],
    ['reconcile-requested-at', 'now', 'forced by'],
  ])('%s names nobody but its writer, except in a backup that is restored', async ([key, value, word]) => {
    const live = await gated();
    const [own, other] = [editor.user, 'ada'].map((user) => ` (${word} ${user})`);
    for (const { client } of [editor, cluster])
      for (const suffix of [other, other + own, own + other])
        await expect(client.patch(live, annotated(key, value + suffix))).rejects.toThrow(
          'names someone else',
        );
    await editor.client.patch(live, annotated(key, value + own));
    const { annotations } = annotated(key, `${A}${other}`).metadata;
    await expect(owner.client.create(track({ annotations }))).rejects.toThrow('names someone else');
    await cluster.client.create(track({ annotations }));
  });
});

test('a child is written only with the right to the default account, and approved only by an approver', async () => {
  const children = rule(['gittrackobjects'], ['get', 'create', 'patch']);
  const [writer, tenant] = [
    await person([], [children]),
    await person([], [children, mayUse('defaultaccounts')]),
  ];
  const child = handWritten(configMap('a'), { namespace });
  await expect(writer.client.create(child)).rejects.toThrow('defaultaccounts');
  await tenant.client.create(child);
  for (const change of [
    { spec: handWritten(configMap('b')).spec },
    { metadata: { ownerReferences: controlledBy(await stored({ prune: 'Always' })) } },
    annotated('released-to', 'uid'),
  ])
    await expect(writer.client.patch(child, change)).rejects.toThrow('defaultaccounts');
  await writer.client.patch(child, { metadata: { labels: { team: 'shop' } } });
  await expect(tenant.client.patch(child, annotated('deletion-approved', 'uid'))).rejects.toThrow(
    'grant the verb approve',
  );
  await cluster.client.patch(child, annotated('deletion-approved', 'uid'));
});

test("a status is not written by a role with * on gittrack's group", async () => {
  const { client } = await person([], [{ ...rule(['*'], ['*']), apiGroups: ['faros.pusher.com'] }]);
  const narrowed = await person(
    [],
    [{ ...rule(['*'], ['update', 'patch']), apiGroups: ['faros.pusher.com', 'policy.faros.pusher.com'] }],
  );
  const child = await cluster.client.create(handWritten(configMap('status'), { namespace }));
  for (const live of [await stored(), child]) {
    const write = (writer) => writer.patch(live, { status: { conditions: [] } }, { subresource: 'status' });
    await expect(write(client)).rejects.toThrow('update on statuses.policy.faros.pusher.com');
    await write(narrowed.client);
  }
});
