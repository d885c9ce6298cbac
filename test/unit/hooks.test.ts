import { expect, test } from 'vitest';
import { timingOf } from '../../controllers/engine/model/hooks.ts';
import { annotated } from '../support/app.ts';
import { childrenOf, decide, declared, openOperations, rendering, trackNamed } from '../support/decisions.ts';
import { helmHookOf, hookOf } from '../support/hooks.ts';
import { crd, deployment, job, service } from '../support/index.ts';

const timing = (annotations) => timingOf(rendering([annotated(job('a'), annotations)]).manifests[0]);
const ARGO = 'argocd.argoproj.io';

test.for([
  [{ [`${ARGO}/sync-wave`]: ' -2' }, { is: 'object', wave: -2 }],
  [
    { [`${ARGO}/sync-wave`]: 'x', 'helm.sh/hook-weight': '3' },
    { is: 'object', wave: 0 },
  ],
  [{ [`${ARGO}/sync-wave`]: '1', 'faros.pusher.com/wave': '2' }, { wave: 2 }],
  [{ 'helm.sh/hook': 'crd-install' }, { is: 'object' }],
  [{ 'helm.sh/hook': 'pre-rollback' }, { hook: { triggers: [{ phase: 'PreSync', event: 'Rollback' }] } }],
  [{ 'helm.sh/hook': 'pre-other' }, { is: 'not run' }],
  [{ 'faros.pusher.com/hook': 'Presink' }, { is: 'invalid' }],
  [
    { 'helm.sh/hook': 'test, post-upgrade', 'helm.sh/hook-weight': '5', [`${ARGO}/sync-wave`]: '1' },
    {
      wave: 5,
      hook: {
        isHelm: true,
        triggers: [{ phase: 'PostSync', event: 'Upgrade' }],
        deleteOn: ['BeforeHookCreation'],
      },
    },
  ],
  [
    {
      [`${ARGO}/hook`]: 'PostSync,PreSync',
      'helm.sh/hook': 'pre-install',
      'helm.sh/hook-delete-policy': 'hook-failed',
    },
    {
      hook: {
        isHelm: false,
        triggers: [{ phase: 'PreSync' }, { phase: 'PostSync' }],
        deleteOn: ['HookFailed'],
      },
    },
  ],
])('%j', ([annotations, expected]) => expect(timing(annotations)).toMatchObject(expected));

test('a track with no wave or hook records nothing and waits for nothing', async () => {
  const { order } = await decide({
    track: trackNamed('a'),
    files: rendering([deployment('web'), service('web')]),
    children: [],
  });
  expect(JSON.parse(JSON.stringify(order.fields))).toEqual({});
  expect(order.wait).toBeUndefined();
});

test('a Job that release 0.1 applied as an object does not run until something changes', async () => {
  const track = trackNamed('a', { status: { revision: 'before' } });
  const objects = [hookOf(job('migrate'), 'PreSync'), service('web')];
  const data = declared(track, rendering(objects)).hooks[0].spec.data;
  const children = [
    ...childrenOf(track, [job('migrate')], { spec: { data } }),
    ...childrenOf(track, [service('web')]),
  ];
  expect(openOperations(await decide({ track, files: rendering(objects), children }))).toEqual([]);
  expect(
    openOperations(await decide({ track, files: rendering([...objects, service('new')]), children })),
  ).toEqual(['update migrate']);
});

test('an install that never reached its post-install hook runs it with the next commit, and no pre-install again', async () => {
  const hooks = [{ name: 'Job shop/after', phase: 'PostSync', state: 'Pending' }];
  const track = trackNamed('a', {
    status: {
      hookRun: {
        id: 'a',
        event: 'Install',
        source: 'old',
        digest: 'old',
        objectsDigest: 'old',
        finished: false,
        hooks,
      },
    },
  });
  const objects = [
    helmHookOf(job('before'), 'pre-install'),
    helmHookOf(job('after'), 'post-install'),
    service('web'),
  ];
  expect(
    openOperations(
      await decide({ track, files: rendering(objects), children: childrenOf(track, [service('web')]) }),
    ),
  ).toEqual(['create after']);
});

test("a hook waits for the chart's CRDs however long the server takes, and the status then says so", async () => {
  const track = trackNamed('a', { metadata: { namespace: undefined }, spec: { defaultNamespace: 'shop' } });
  const definition = crd('Part');
  const files = rendering([definition, helmHookOf(job('migrate'), 'pre-install'), service('web')]);
  files.manifests[0].isChartCrd = true;
  const planWith = (changes) =>
    decide({ track, files, children: childrenOf(track, [definition], changes), hasWaitedLong: true });

  const plan = await planWith({ status: { observedGeneration: -1 } });
  expect(openOperations(plan)).toEqual([]);
  expect(plan.order.wait.barrier).toMatchObject({ reason: expect.stringMatching(/parts/), brief: false });
  expect(openOperations(await planWith({}))).toEqual(['create migrate']);
});

test.for([
  ['waits for no health', {}, {}, ['create after']],
  ['waits until the objects are applied', {}, { status: { observedGeneration: -1 } }, []],
  ['waits for health under `wait`', { wait: true }, {}, []],
])('a post-install hook %s', async ([, spec, changes, expected]) => {
  const track = trackNamed('a', { spec });
  const files = rendering([helmHookOf(job('after'), 'post-install,post-upgrade'), deployment('web')]);
  const children = childrenOf(track, [deployment('web')], changes);
  for (const { status } of children) status.health = { state: 'Progressing', message: '' };
  const plan = await decide({ track: { ...track, status: { revision: 'before' } }, files, children });
  expect(openOperations(plan)).toEqual(expected);
});

test('a Job cannot be both an object and a hook that runs after the objects', () => {
  const errorsWith = (events) =>
    declared(trackNamed('a'), rendering([job('both'), helmHookOf(job('both'), events)])).errors;
  expect(errorsWith('pre-install,pre-delete')).toEqual([]);
  expect(errorsWith('post-install')).toMatchObject([{ message: expect.stringContaining('declared twice') }]);
});
