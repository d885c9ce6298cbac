// The sentences for a real server's refusals are in the integration tests. These are the awkward cases.
import { expect, test } from 'vitest';
import { asProblem } from '../../controllers/engine/model/resource/problem.ts';
import { explainRefusal } from '../../controllers/engine/model/refusals/explain.ts';
import { webhooksFor } from '../../controllers/engine/model/refusals/webhooks.ts';
import { ApiError } from '../../internal/kube/errors.ts';
import { secret } from '../support/manifests.ts';

const calling = (detail) =>
  `Internal error occurred: failed calling webhook "a.example.com": failed to call webhook: Post "https://a.svc:443/?timeout=10s": ${detail}`;

test.for([
  ['something new', 'something new'],
  [
    'Widget.example.com "x" is invalid: [spec.size: Required value, <nil>: Invalid value: null: some validation rules were not checked because the object was invalid; correct the existing errors to complete validation]',
    'spec.size is required',
  ],
  [
    'Service "x" is invalid: [spec.a: Duplicate value: "b, c: Required value", spec.type: Unsupported value: "x": supported values: "A", "B"]',
    'spec.a has the duplicate value "b, c: Required value"; spec.type: Unsupported value: "x": supported values: "A", "B"',
  ],
  [
    'Service "x" is invalid: spec.a: Invalid value: "b: field is immutable": must be short',
    'spec.a has the invalid value "b: field is immutable": must be short',
  ],
  [
    'pods "x" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true (container "a" must set securityContext.runAsNonRoot=true), host namespaces (hostPID=true)',
    `forbidden by the namespace's PodSecurity "restricted:latest": container "a" must set securityContext.runAsNonRoot=true; host namespaces (hostPID=true)`,
  ],
  [
    calling('dial tcp 10.0.0.7:443: connect: connection refused'),
    'the admission webhook "a.example.com" is unreachable or broken (connect: connection refused): repair it, or remove its configuration',
  ],
  [
    'PersistentVolumeClaim "x" is invalid: spec: Forbidden: spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims\n\u00a0\u00a0core.PersistentVolumeClaimSpec{\n\u00a0\u00a0\tVolumeName: "",\n-\u00a0\tStorageClassName: &"slow",\n+\u00a0\tStorageClassName: &"fast",\n\u00a0\u00a0}\n',
    "the claim's spec is immutable, so storageClassName cannot change: undo the change, or declare a claim with a new name and copy the data there",
  ],
  ['etcdserver: request is too large', 'the object is too large for the cluster to store: split it'],
])('%s', ([message, sentence]) => expect(explainRefusal(message)).toBe(sentence));

function problemOf(error) {
  const target = { identity: { group: '', kind: 'Secret' }, object: secret('db', { password: 'hunter2' }) };
  try {
    return asProblem('ErrorCreatingChild', target)(error);
  } catch (problem) {
    return problem;
  }
}

test.for([
  [
    'admission webhook "a" denied the request: hunter1 was better',
    /^the admission webhook "a" denied the request \(its/,
  ],
  [
    calling('hunter1: context deadline exceeded'),
    /^the admission webhook "a.example.com" did not answer before/,
  ],
  [calling('hunter1'), /^the admission webhook "a.example.com" failed \(its words are hidden/],
  [
    'Secret "db" is invalid: data[a]: Invalid value: "hunter1": too short',
    /invalid value \(hidden\): too short$/,
  ],
])('of a Secret, %s is redacted, and stays whole as the cause', ([message, sentence]) => {
  const problem = problemOf(new ApiError(message, 400));
  expect(problem.message).toMatch(sentence);
  expect(problem.message).not.toContain('hunter');
  expect(problem.cause.message).toBe(message);
});

const expression = (operator, key = 'tier') => ({ matchExpressions: [{ key, operator, values: ['web'] }] });

test.for([
  [{}, true],
  [{ rules: [{ apiGroups: [''], resources: ['*'], operations: ['*'] }] }, false],
  [{ rules: [{ apiGroups: ['*'], resources: ['*/*'], operations: ['UPDATE'] }] }, true],
  [{ rules: [{ apiGroups: ['*'], resources: ['*'], operations: ['DELETE'] }] }, false],
  [{ objectSelector: { matchLabels: { tier: 'web' } } }, false],
  [{ namespaceSelector: expression('In') }, true],
  [{ namespaceSelector: expression('NotIn') }, false],
  [{ namespaceSelector: expression('NotIn', 'other') }, true],
  [{ namespaceSelector: expression('Exists') }, true],
  [{ namespaceSelector: expression('DoesNotExist') }, false],
])('a webhook with %j is called for a Deployment: %s', ([changes, isCalled]) => {
  const rules = [{ apiGroups: ['apps'], resources: ['deployments'], operations: ['CREATE'] }];
  const write = { group: 'apps', plural: 'deployments', labels: {}, namespaceLabels: { tier: 'web' } };
  expect(webhooksFor([{ webhooks: [{ name: 'a', rules, ...changes }] }], write)).toEqual(
    isCalled ? ['a'] : [],
  );
});
