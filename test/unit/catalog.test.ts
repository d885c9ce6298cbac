import { expect, test } from 'vitest';
import { Catalog } from '../../internal/kube/discovery.ts';

test('an API that does not answer stays among the versions that a chart sees', () => {
  const pods = { apiVersion: 'v1', kind: 'Pod', plural: 'pods', namespaced: true, shortNames: [] };
  expect(new Catalog([pods], ['metrics.k8s.io/v1beta1'], 'v1.34.3').apiVersions).toEqual([
    'metrics.k8s.io/v1beta1',
    'v1',
    'v1/Pod',
  ]);
});

test.each([
  ['v1', 'Configmap', 'did you mean ConfigMap?'],
  ['v1', 'ConfigMaps', 'did you mean ConfigMap?'],
  ['v1', 'Confgmap', 'check the spelling of kind and apiVersion'],
  ['apps/v1', 'ConfigMap', 'the cluster serves it in v1'],
  ['example.com/v1', 'Widget', 'install its CRD'],
])('an unknown %s %s is told: %s', (apiVersion, kind, advice) => {
  const served = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    plural: 'configmaps',
    namespaced: true,
    shortNames: [],
  };
  expect(new Catalog([served], [], 'v1.34.3').whyUnknown(apiVersion, kind)).toBe(
    `unknown kind ${kind} in ${apiVersion}: ${advice}`,
  );
});
