import { ALLOWED_REPOSITORIES_ANNOTATION } from '../../../api/v1alpha1/keys.ts';
import { differs, may, type Policy } from './policy.ts';

/** A RoleBinding can grant the right to edit its own Namespace, and a track with no account can declare such a binding. */
export const allowedRepositories: Policy = {
  name: 'gittrack-allowed-repositories',
  kinds: 'Namespace',
  operations: ['UPDATE'],
  variables: {},
  rules: [
    [
      `!${differs('annotations', 'oldAnnotations', `key == '${ALLOWED_REPOSITORIES_ANNOTATION}'`)} ||
       ${may('patch', { group: '', resource: "'namespaces'", namespace: "''", name: 'request.name' })}`,
      `you may not change ${ALLOWED_REPOSITORIES_ANNOTATION} on the Namespace {{ request.name }}: grant the verb patch
       on namespaces with a ClusterRoleBinding`,
    ],
  ],
};
