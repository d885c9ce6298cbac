export const DEPLOYMENTS = { apiVersion: 'apps/v1', plural: 'deployments', namespaced: true };
export const PODS = { apiVersion: 'v1', plural: 'pods', namespaced: true };
export const EVENTS = { apiVersion: 'v1', plural: 'events', namespaced: true };
