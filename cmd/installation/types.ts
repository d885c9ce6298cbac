import type { ResourceType } from '../../internal/kube/objects.ts';

const type = (apiVersion: string, plural: string, namespaced: boolean): ResourceType => ({
  apiVersion,
  plural,
  namespaced,
});

export const CRDS = type('apiextensions.k8s.io/v1', 'customresourcedefinitions', false);
export const DEPLOYMENTS = type('apps/v1', 'deployments', true);
export const PODS = type('v1', 'pods', true);
