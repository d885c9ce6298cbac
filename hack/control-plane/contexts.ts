import type { Access } from './client.ts';

export type NamedAccess = Access & { name: string; namespace?: string | undefined };

/** A kubeconfig with a context for each. The first is the current one. */
export function kubeconfigText(contexts: NamedAccess[]): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: contexts.map(({ name, server, ca }) => ({
      name,
      cluster: { server, 'certificate-authority-data': btoa(ca) },
    })),
    users: contexts.map(({ name, token }) => ({ name, user: { token } })),
    contexts: contexts.map(({ name, namespace }) => ({
      name,
      context: { cluster: name, user: name, namespace },
    })),
    'current-context': contexts[0]?.name,
  });
}
