import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { healthOf } from '../../internal/health/health.ts';

const maker =
  (apiVersion, kind, defaultSpec = {}, defaultStatus = {}) =>
  (status = {}, spec = {}) => ({
    apiVersion,
    kind,
    metadata: { generation: 2 },
    spec: { ...defaultSpec, ...spec },
    status: { ...defaultStatus, ...status },
  });
const rolledOut = {
  observedGeneration: 2,
  replicas: 3,
  updatedReplicas: 3,
  readyReplicas: 3,
  availableReplicas: 3,
};
const deployment = maker('apps/v1', 'Deployment', { replicas: 3 }, rolledOut);
const statefulSet = maker('apps/v1', 'StatefulSet', { replicas: 3 }, rolledOut);
const daemonSet = maker(
  'apps/v1',
  'DaemonSet',
  {},
  { observedGeneration: 2, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 3 },
);
const replicaSet = maker('apps/v1', 'ReplicaSet', { replicas: 3 }, { ...rolledOut, fullyLabeledReplicas: 3 });
const replicationController = (...parts) => ({
  ...replicaSet(...parts),
  apiVersion: 'v1',
  kind: 'ReplicationController',
});
const budget = maker('policy/v1', 'PodDisruptionBudget');
const job = maker('batch/v1', 'Job');
const pod = maker('v1', 'Pod');
const claim = maker('v1', 'PersistentVolumeClaim');
const service = maker('v1', 'Service', { type: 'LoadBalancer' });
const definition = maker('apiextensions.k8s.io/v1', 'CustomResourceDefinition');
const apiService = maker('apiregistration.k8s.io/v1', 'APIService');
const widget = maker('example.com/v1', 'Widget');
const makers = [
  deployment,
  statefulSet,
  daemonSet,
  replicaSet,
  job,
  pod,
  claim,
  service,
  definition,
  apiService,
  widget,
];

/** Each entry is `Type=Status` or `Type=Status:Reason`. */
const conditions = (...entries) => ({
  conditions: entries.map((entry) => {
    const [type, status, reason] = entry.split(/[=:]/);
    return { type, status, reason, message: 'attempt 7 at 12:00:01' };
  }),
});
const waiting = (name, reason) => ({ name, state: { waiting: { reason } } });
const pending = (...containerStatuses) => pod({ phase: 'Pending', containerStatuses });
const onDelete = { updateStrategy: { type: 'OnDelete' } };
const partition = (index) => ({ updateStrategy: { rollingUpdate: { partition: index } } });
const timedOut = { availableReplicas: 1, ...conditions('Progressing=False:ProgressDeadlineExceeded') };
const UNSEEN = 'its controller has not seen the latest spec';

describe('Healthy', () => {
  test.each(
    Object.entries({
      'a Deployment that is rolled out': deployment(),
      'a Deployment scaled to zero': {
        ...deployment({}, { replicas: 0 }),
        status: { observedGeneration: 2 },
      },
      'a StatefulSet that is rolled out': statefulSet(),
      'a StatefulSet updated down to its partition': statefulSet({ updatedReplicas: 1 }, partition(2)),
      'a StatefulSet with a partition beyond its size': statefulSet({ updatedReplicas: 0 }, partition(9)),
      'an OnDelete StatefulSet with old pods': statefulSet({ updatedReplicas: 0 }, onDelete),
      'a DaemonSet that is rolled out': daemonSet(),
      'a DaemonSet that matches no node': { ...daemonSet(), status: { observedGeneration: 2 } },
      'an OnDelete DaemonSet with old pods': daemonSet({ updatedNumberScheduled: 0 }, onDelete),
      'a ReplicaSet with all its pods': replicaSet(),
      'a ReplicaSet scaled to zero': {
        ...replicaSet({}, { replicas: 0 }),
        status: { observedGeneration: 2 },
      },
      'a ReplicationController with all its pods': replicationController(),
      'a disruption budget that allows none': budget({
        observedGeneration: 2,
        ...conditions('DisruptionAllowed=False'),
      }),
      'a CronJob whose Job runs': maker('batch/v1', 'CronJob')({ active: [{ name: 'a' }] }),
      'a Secret': { apiVersion: 'v1', kind: 'Secret' },
      'a complete Job': job(conditions('Complete=True')),
      'a ready Pod': pod({ phase: 'Running', ...conditions('Ready=True') }),
      'a Pod that succeeded': pod({ phase: 'Succeeded', ...conditions('Ready=False') }),
      'a bound claim': claim({ phase: 'Bound' }),
      'a ClusterIP Service': service({}, { type: 'ClusterIP' }),
      'a load balancer with an address': service({
        loadBalancer: { ingress: [{ hostname: 'lb.example.com' }] },
      }),
      'an established CRD': definition(conditions('NamesAccepted=True', 'Established=True')),
      'an available APIService': apiService(conditions('Available=True')),
      'a ConfigMap': { apiVersion: 'v1', kind: 'ConfigMap' },
      'a ready custom resource': widget(conditions('Ready=True', 'Stalled=False', 'Reconciling=False')),
      'an observedGeneration that is no number': widget({ observedGeneration: '1a2b' }),
      'a Job of another group': maker('example.com/v1', 'Job')(),
    }),
  )('%s', (_name, object) => {
    expect(healthOf(object)).toEqual({ state: 'Healthy', message: '' });
  });
});

describe('Progressing', () => {
  test.each([
    ['a new Deployment', { ...deployment({}, { replicas: 0 }), status: {} }, UNSEEN],
    [
      'a Deployment whose failure is of an earlier spec',
      deployment({ ...timedOut, observedGeneration: 1 }),
      UNSEEN,
    ],
    ['a Deployment in mid-update', deployment({ updatedReplicas: 1 }), '1 of 3 pods updated'],
    ['a Deployment with an old pod', deployment({ replicas: 4 }), '1 old pod still to stop'],
    ['a Deployment short of pods', deployment({ availableReplicas: 2 }), '2 of 3 pods available'],
    [
      'a paused Deployment',
      deployment({ updatedReplicas: 0 }, { paused: true }),
      'paused: 0 of 3 pods updated',
    ],
    [
      'a Deployment over quota',
      deployment({ updatedReplicas: 0, ...conditions('ReplicaFailure=True:FailedCreate') }),
      '0 of 3 pods updated (FailedCreate)',
    ],
    ['a changed StatefulSet', statefulSet({ observedGeneration: 1 }), UNSEEN],
    ['a StatefulSet in mid-update', statefulSet({ updatedReplicas: 1 }, partition(1)), '1 of 2 pods updated'],
    ['a StatefulSet scaling down', statefulSet({}, { replicas: 1 }), '2 old pods still to stop'],
    ['an OnDelete StatefulSet', statefulSet({ readyReplicas: 2 }, onDelete), '2 of 3 pods ready'],
    ['a new DaemonSet', { ...daemonSet(), status: { desiredNumberScheduled: 0 } }, UNSEEN],
    ['a DaemonSet in mid-update', daemonSet({ updatedNumberScheduled: 2 }), '2 of 3 pods updated'],
    ['an OnDelete DaemonSet', daemonSet({ numberAvailable: 1 }, onDelete), '1 of 3 pods available'],
    ['a new ReplicaSet', { ...replicaSet(), status: { replicas: 0 } }, UNSEEN],
    [
      'a ReplicaSet with no pods',
      { ...replicaSet(), status: { observedGeneration: 2 } },
      '0 of 3 pods available',
    ],
    ['a ReplicaSet scaling down', replicaSet({}, { replicas: 2 }), '1 old pod still to stop'],
    [
      'a ReplicaSet that adopted a pod',
      replicaSet({ fullyLabeledReplicas: 2 }),
      '2 of 3 pods labelled as the template says',
    ],
    [
      'a ReplicaSet over quota',
      replicaSet({ availableReplicas: 1, ...conditions('ReplicaFailure=True:FailedCreate') }),
      '1 of 3 pods available (FailedCreate)',
    ],
    [
      'a ReplicaSet that cannot delete',
      replicaSet(conditions('ReplicaFailure=True:FailedDelete')),
      'cannot create or delete a pod (FailedDelete)',
    ],
    ['a ReplicationController', replicationController({ availableReplicas: 0 }), '0 of 3 pods available'],
    ['a changed disruption budget', budget({ observedGeneration: 1 }), UNSEEN],
    ['a CRD being installed', definition(conditions('Established=False:Installing')), 'not established'],
    ['a new Job', job(), 'not started'],
    ['a Job between attempts', job({ startTime: '2024-01-01T00:00:00Z', failed: 2 }), 'running'],
    [
      'a Job about to succeed',
      job({ startTime: '2024-01-01T00:00:00Z', succeeded: 1, ...conditions('SuccessCriteriaMet=True') }),
      'running',
    ],
    [
      'a Job about to fail',
      job({ startTime: '2024-01-01T00:00:00Z', ...conditions('FailureTarget=True', 'Failed=False') }),
      'running',
    ],
    ['a suspended Job', job({}, { suspend: true }), 'suspended'],
    ['a starting Pod', pending(waiting('web', 'ContainerCreating')), 'not running'],
    [
      'a Pod that fails its probe',
      pod({ phase: 'Running', ...conditions('Ready=False') }),
      'running but not ready',
    ],
    [
      'a Pod with no node',
      pod(conditions('PodScheduled=False:Unschedulable')),
      'not scheduled (Unschedulable)',
    ],
    ['a Pod whose pull failed', pending(waiting('web', 'ErrImagePull')), 'container web: ImagePullBackOff'],
    ['a Pod between pulls', pending(waiting('web', 'ImagePullBackOff')), 'container web: ImagePullBackOff'],
    ['a pending claim', claim({ phase: 'Pending' }), 'not bound to a volume'],
    ['a new load balancer', service({ loadBalancer: {} }), 'the load balancer has no address'],
    ['a new CRD', definition({ conditions: null }), 'not established'],
    [
      'an APIService',
      apiService(conditions('Available=False:MissingEndpoints')),
      'not available (MissingEndpoints)',
    ],
    ['a stale status', widget({ observedGeneration: 1, ...conditions('Stalled=True') }), UNSEEN],
    [
      'a stale condition',
      widget({ conditions: [{ type: 'Ready', status: 'True', observedGeneration: 1 }] }),
      UNSEEN,
    ],
    [
      'Reconciling',
      widget(conditions('Ready=True', 'Reconciling=True:Upgrading')),
      'reconciling (Upgrading)',
    ],
    ['Ready=False', widget(conditions('Ready=False:Issuing')), 'not ready (Issuing)'],
    ['Ready=Unknown', widget(conditions('Ready=Unknown')), 'not ready: attempt (hidden) at (hidden)'],
    [
      'anything being deleted',
      { ...widget(), metadata: { deletionTimestamp: '2024-01-01T00:00:00Z' } },
      'being deleted',
    ],
  ])('%s', (_name, object, message) => {
    expect(healthOf(object)).toEqual({ state: 'Progressing', message });
  });
});

describe('Failed', () => {
  test.each([
    [
      'a Deployment past its deadline',
      deployment(timedOut),
      'progress deadline exceeded: 1 of 3 pods available',
    ],
    ['a Job', job(conditions('Failed=True:BackoffLimitExceeded')), 'failed (BackoffLimitExceeded)'],
    ['a Pod', pod({ phase: 'Failed', reason: 'Evicted' }), 'failed (Evicted)'],
    [
      'a crash loop, ahead of a lesser wait',
      pending(waiting('a', 'ImagePullBackOff'), waiting('b', 'CrashLoopBackOff')),
      'container b: CrashLoopBackOff',
    ],
    [
      'an init container',
      pod({ initContainerStatuses: [waiting('init', 'CrashLoopBackOff')] }),
      'container init: CrashLoopBackOff',
    ],
    ['a lost claim', claim({ phase: 'Lost' }), 'its volume is lost'],
    [
      'a CRD',
      definition(conditions('NamesAccepted=False:KindConflict')),
      'its names are not accepted (KindConflict)',
    ],
    [
      'a refused CRD',
      definition(conditions('Established=False:NotAccepted')),
      'not established (NotAccepted)',
    ],
    ['Stalled', widget(conditions('Reconciling=True', 'Stalled=True:InvalidSpec')), 'stalled (InvalidSpec)'],
  ])('%s', (_name, object, message) => {
    expect(healthOf(object)).toEqual({ state: 'Failed', message });
  });
});

test('a status of any shape gives one short line, which is empty exactly when Healthy', () => {
  const junk = fc.jsonValue({ maxDepth: 1 });
  const entry = fc.record({
    type: fc.constantFrom('Ready', 'Stalled', 'Failed', 'Available', 'NamesAccepted', 'PodScheduled'),
    status: fc.constantFrom('True', 'False', true),
    reason: fc.oneof(junk, fc.constant('line\n\u001b[2J'.repeat(50))),
  });
  const status = fc.record(
    {
      conditions: fc.oneof(junk, fc.array(fc.oneof(junk, entry))),
      phase: junk,
      replicas: junk,
      containerStatuses: junk,
    },
    { requiredKeys: ['conditions'] },
  );
  fc.assert(
    fc.property(fc.constantFrom(...makers), status, (make, fields) => {
      const { state, message } = healthOf(make(fields));
      expect(message).toMatch(/^\P{Cc}{0,200}$/u);
      expect(message === '').toBe(state === 'Healthy');
    }),
    { seed: 1, numRuns: 500 },
  );
});
