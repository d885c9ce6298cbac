import { expect, test } from 'vitest';
import { healthOf } from '../../internal/health/health.ts';

function resource(type: string, status, spec = {}, annotations = {}) {
  const [group, kind] = type.split('/');
  return { apiVersion: `${group}/v1`, kind, metadata: { generation: 4, annotations }, spec, status };
}

/** Each entry is `Type=Status`, with `:Reason` and `:message` if it has them. */
const conditions = (...entries: string[]) => ({
  conditions: entries.map((entry) => {
    const [type, status, reason, message] = entry.split(/[=:]/);
    return { type, status, reason, message };
  }),
});
const at = (observedGeneration: number, holder) => ({
  conditions: holder.conditions.map((entry) => ({ ...entry, observedGeneration })),
});
const widget = (status, spec = {}) => resource('example.com/Widget', status, spec);
const rollout = (status, ...rest) => resource('argoproj.io/Rollout', status, ...rest);
const route = (...parents) =>
  resource('gateway.networking.k8s.io/HTTPRoute', { parents }, { parentRefs: [{ name: 'edge' }] });
const UNSEEN = 'its controller has not seen the latest spec';

test.for(
  Object.entries({
    'a Rollout': rollout({ observedGeneration: '4', phase: 'Healthy' }),
    'a route that has left a parent': route(
      at(3, conditions('Accepted=False')),
      at(4, conditions('Accepted=True')),
    ),
    'an idle ScaledObject': resource(
      'keda.sh/ScaledObject',
      conditions('Ready=True', 'Active=False', 'Fallback=False'),
    ),
    'a Kafka with a deprecated field': resource(
      'kafka.strimzi.io/Kafka',
      conditions('Warning=True', 'Ready=True'),
    ),
    'a search cluster of one node': widget({ phase: 'Ready', health: 'yellow' }),
    'a phase in a sentence': widget({ phase: 'Cluster in healthy state' }),
    'a running service': widget({
      phase: 'Running',
      ...conditions('Degraded=False:NoError', 'Progressing=False'),
    }),
    'a failure that is past': widget({ lastBackupStatus: 'Failed', history: [conditions('Ready=False')] }),
    'a fault that a later entry ends': widget(conditions('Available=False', 'Available=True')),
    'a workload scaled to zero': widget(conditions('Available=False'), { replicas: 0 }),
    'Ready beside a part that is off': widget(conditions('Ready=True', 'BackupReady=False')),
    'Ready as a boolean': widget({ conditions: [{ type: 'Ready', status: true }] }),
    'a built-in kind': resource(
      'autoscaling/HorizontalPodAutoscaler',
      conditions('ScalingActive=False:FailedGetMetric'),
    ),
  }),
)('%s is Healthy', ([, object]) => expect(healthOf(object)).toEqual({ state: 'Healthy', message: '' }));

test.for([
  [UNSEEN, rollout({ observedGeneration: '3', phase: 'Healthy' })],
  [UNSEEN, rollout({ observedGeneration: '3', phase: 'Degraded' })],
  [UNSEEN, rollout(undefined)],
  [
    UNSEEN,
    rollout(
      { observedGeneration: '4', workloadObservedGeneration: '1', phase: 'Healthy' },
      { workloadRef: { name: 'web' } },
      { 'rollout.argoproj.io/workload-generation': '2' },
    ),
  ],
  [UNSEEN, widget({ observedGeneration: '3' })],
  [UNSEEN, widget({ conditions: [{ type: 'Ready', status: 'True', observedGeneration: '3' }] })],
  [UNSEEN, route(at(3, conditions('Accepted=True')))],
  ['phase is Paused: CanaryPauseStep', rollout({ phase: 'Paused', message: 'CanaryPauseStep' })],
  ['phase is Running', resource('argoproj.io/Workflow', { phase: 'Running' })],
  ['no Gateway has accepted it', route()],
  [
    'parents[1]: ResolvedRefs is False (RefNotPermitted)',
    route(conditions('Accepted=True'), conditions('Accepted=True', 'ResolvedRefs=False:RefNotPermitted')),
  ],
  [
    'Programmed is False (AddressNotAssigned)',
    resource(
      'gateway.networking.k8s.io/Gateway',
      conditions('Accepted=True', 'Programmed=False:AddressNotAssigned'),
    ),
  ],
  [
    'Synced is False (ReconcileError): access denied',
    resource(
      's3.aws.upbound.io/Bucket',
      conditions('Ready=True', 'Synced=False:ReconcileError:access denied'),
    ),
  ],
  [
    'Synced is False (ReconcileError): quota exceeded',
    widget(conditions('Ready=False:Creating', 'Synced=False:ReconcileError:quota exceeded')),
  ],
  [
    'not ready (BuildFailed)',
    widget(conditions('Reconciling=True:ProgressingWithRetry', 'Ready=False:BuildFailed')),
  ],
  [
    'NotReady is True (TooFewBrokers)',
    resource('kafka.strimzi.io/Kafka', conditions('NotReady=True:TooFewBrokers')),
  ],
  [
    'Synced is False: the key is unknown',
    resource('bitnami.com/SealedSecret', conditions('Synced=False::the key is unknown')),
  ],
  [
    'Available is Degraded (SomePodsNotReady)',
    resource('monitoring.coreos.com/Alertmanager', conditions('Available=Degraded:SomePodsNotReady')),
  ],
  ['Degraded is True (DiskFull)', widget(conditions('Ready=True', 'Degraded=True:DiskFull'))],
  ['Published is False (UploadFailed)', widget(conditions('Published=False:UploadFailed'))],
  ['health is red', widget({ phase: 'Ready', health: 'red' })],
  ['state is PROVISIONING', widget({ state: 'PROVISIONING' })],
  ['proxy.state is Failed (NoRoute)', widget({ proxy: { state: 'Failed', reason: 'NoRoute' } })],
  ['it reports an error: the driver is gone', widget({ error: { message: 'the driver is gone' } })],
  ['not ready', widget({ healthy: false })],
  ['1 of 3 pods ready', widget({ replicas: 3, readyReplicas: 1 })],
  ['currentState is Waiting for pods', resource('minio.min.io/Tenant', { currentState: 'Waiting for pods' })],
] as const)('Progressing %$: %s', ([message, object]) =>
  expect(healthOf(object)).toEqual({ state: 'Progressing', message }),
);

test.for([
  [
    'phase is Degraded: RolloutAborted: the analysis failed',
    rollout({ observedGeneration: '4', phase: 'Degraded', message: 'RolloutAborted: the analysis failed' }),
  ],
  ['phase is CreateFailed (NoQuota)', widget({ phase: 'CreateFailed', reason: 'NoQuota' })],
  ['Failed is True (BadImage)', widget(conditions('Ready=False', 'Failed=True:BadImage'))],
  ['ACK.Terminal is True: the name is taken', widget(conditions('ACK.Terminal=True::the name is taken'))],
  [
    'Progressing is False (ProgressDeadlineExceeded)',
    widget(conditions('Progressing=False:ProgressDeadlineExceeded')),
  ],
  [
    'state is Rejected (domain conflict)',
    resource('gateway.solo.io/VirtualService', { state: 2, reason: 'domain conflict' }),
  ],
] as const)('Failed %$: %s', ([message, object]) =>
  expect(healthOf(object)).toEqual({ state: 'Failed', message }),
);

test.for([
  ['cannot reach postgres://app:swordfish@db/shop at 12:00:01', 'cannot reach (hidden) at (hidden)'],
  ['the value "open sesame" is too short', 'the value (hidden) is too short'],
  ["the value 'open sesame is cut off", 'the value (hidden)'],
  ['refused password: swordfish and Bearer abcdef', 'refused password: (hidden) and Bearer (hidden)'],
  ['bad login xKqPzLmWvB, c3dvcmRmaXNo or s3cret', 'bad login (hidden) or (hidden)'],
])('only the plain words of %s are quoted', ([message, quoted]) => {
  expect(healthOf(widget({ phase: 'Failed', message })).message).toBe(`phase is Failed: ${quoted}`);
  expect(healthOf(widget({ phase: 'Failed', reason: message })).message).toBe(`phase is Failed (${quoted})`);
});

test.for([
  ['a new one', 1, undefined, true, 'Progressing'],
  ['one with only the defaults of its CRD', 1, { revision: 0, conditions: [] }, true, 'Progressing'],
  ['one that has reported', 1, { ready: true }, true, 'Healthy'],
  ['one of a kind with no status', 1, undefined, false, 'Healthy'],
  ['an old one', 20, undefined, true, 'Healthy'],
  ['one from a clock that is far ahead', -3600, undefined, true, 'Healthy'],
] as const)('the wait for a first report: %s', ([, ageSeconds, status, hasStatus, state]) => {
  const metadata = { creationTimestamp: new Date(Date.now() - ageSeconds * 1000).toISOString() };
  expect(healthOf({ ...widget(status), metadata }, { hasStatus }).state).toBe(state);
  expect(healthOf({ apiVersion: 'batch/v1', kind: 'CronJob', metadata }, { hasStatus }).state).toBe(
    'Healthy',
  );
});
