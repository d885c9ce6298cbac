import { leaseName } from './installation.ts';
import { GROUP } from './keys.ts';

/**
 * The RBAC rules that a hub's account needs in a target. With `use` on everything, a track there may act as any
 * account, the controller's too. To give it less, narrow those rules.
 */
export const HUB_TRACK_RULES = [
  // `approve` passes on what a person has approved on the hub.
  {
    apiGroups: [GROUP],
    resources: ['gittracks', 'clustergittracks'],
    verbs: ['get', 'list', 'watch', 'create', 'update', 'delete', 'approve'],
  },
  // Before it deletes a track, the hub looks whether another track there wants its objects.
  { apiGroups: [GROUP], resources: ['gittrackobjects', 'clustergittrackobjects'], verbs: ['list'] },
  // The admission policies ask these of a track's author.
  { apiGroups: [''], resources: ['serviceaccounts', 'secrets', 'configmaps'], verbs: ['use'] },
  { apiGroups: [`policy.${GROUP}`], resources: ['defaultaccounts'], verbs: ['use'] },
];

/** The UID of kube-system is the cluster's identity, and the Lease tells whether gittrack runs there. */
export const HUB_IDENTITY_RULES = [
  { apiGroups: [''], resources: ['namespaces'], resourceNames: ['kube-system'], verbs: ['get'] },
  {
    apiGroups: ['coordination.k8s.io'],
    resources: ['leases'],
    resourceNames: [leaseName(undefined)],
    verbs: ['list'],
  },
];

/** For spec.cluster.copySecrets alone. */
export const HUB_SECRET_RULES = [
  { apiGroups: [''], resources: ['secrets'], verbs: ['get', 'create', 'update'] },
];

/** For the shared dashboard alone. RBAC cannot limit it to reading, so it amounts to administering the cluster. */
export const HUB_DASHBOARD_RULES = [
  { apiGroups: [''], resources: ['users', 'groups'], verbs: ['impersonate'] },
];
