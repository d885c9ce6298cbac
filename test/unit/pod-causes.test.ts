import { expect, test } from 'vitest';
import { podTrouble } from '../../internal/health/pod.ts';
import { progressing, UNOBSERVED } from '../../internal/health/rule.ts';
import { workloadOf } from '../../internal/health/stuck.ts';
import { deployment, job, merge } from '../support/manifests.ts';

const LEAK = 'hunter2-hunter2';
const container = {
  name: 'app',
  image: 'example.com/app:2',
  resources: { limits: { memory: '64Mi' } },
  env: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }],
};
const podWith = (status, changes = {}) => ({
  spec: { containers: [{ ...container, ...changes }] },
  status: { phase: 'Running', containerStatuses: [{ name: 'app', ...status }] },
});
const waiting = (reason, message = LEAK) => ({ state: { waiting: { reason, message } } });
const crashed = (terminated) => ({
  ...waiting('CrashLoopBackOff'),
  lastState: { terminated: { message: LEAK, ...terminated } },
});
const unscheduled = (message) => ({
  status: {
    phase: 'Pending',
    conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }],
  },
});
const badConfig = (message) => podWith(waiting('CreateContainerConfigError', message));

test.for([
  ['container app crashed with exit code 3', podWith(crashed({ exitCode: 3 })), '-c app --previous'],
  ['container app crashed with exit code 1', podWith({ state: { terminated: { exitCode: 1 } } }), '-c app'],
  ['container app keeps ending with exit code 0', podWith(crashed({ exitCode: 0 })), '-c app --previous'],
  [
    'container app ran out of memory (OOMKilled, with a limit of 64Mi)',
    podWith(crashed({ exitCode: 137, reason: 'OOMKilled' })),
    '-c app --previous',
  ],
  [
    'container app cannot pull the image example.com/app:2 (ImagePullBackOff)',
    podWith(waiting('ErrImagePull')),
  ],
  ['container app: ImagePullBackOff', podWith(waiting('ErrImagePull'), { image: LEAK.repeat(20) })],
  ['container app needs the Secret db, which does not exist', badConfig('secret "db" not found')],
  [
    'container app needs the key password, which the Secret db does not have',
    badConfig("couldn't find key password in Secret shop/db"),
  ],
  ['container app: CreateContainerConfigError', badConfig(`secret "${LEAK}" not found`)],
  [
    'no node fits (Insufficient cpu, untolerated taint)',
    unscheduled(`0/3 nodes are available: 1 node(s) had untolerated taint {${LEAK}: }, 2 Insufficient cpu.`),
  ],
  ['not scheduled (Unschedulable)', unscheduled(LEAK)],
])('%s', ([message, pod, log]) => {
  const trouble = podTrouble(pod);
  expect([trouble.message, trouble.log]).toEqual([message, log]);
});

test("an image that the workload's template no longer has is not named", () =>
  expect(podTrouble(podWith(waiting('ErrImagePull')), ['other']).message).toBe(
    'container app: ImagePullBackOff',
  ));

test('a selector is passed on whole', () => {
  const matchExpressions = [
    { key: 'a', operator: 'NotIn', values: ['x', 'y'] },
    { key: 'b', operator: 'DoesNotExist' },
  ];
  const { labelSelector } = workloadOf(
    deployment('web', { selector: { matchExpressions } }),
    progressing('x'),
  );
  expect(labelSelector).toBe('app=web,a notin (x,y),!b');
});

test('pods are not read for a Job that is at work, or before a controller has begun', () => {
  const running = (ready) =>
    merge(job('run', { selector: { matchLabels: { a: 'b' } } }), { status: { active: 1, ready } });
  expect(workloadOf(running(1), progressing('running'))).toBeUndefined();
  expect(workloadOf(running(0), progressing('running'))).toBeDefined();
  expect(workloadOf(deployment('web'), UNOBSERVED)).toBeUndefined();
});
