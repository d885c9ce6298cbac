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
