// The shared dashboard on the platform, for two teams and an approver.
import { fileWriter } from '../../control-plane/servers.ts';
import { CERTIFICATE } from '../../sign-on/https.ts';
import { bind, startSharedDashboard } from '../../sign-on/shared-dashboard.ts';
import { NAMESPACE, type Stage } from '../stage.ts';

const TEAM = ['gittrack-author', 'view'];

/** With no namespace, the roles hold in all. */
const PEOPLE = [
  {
    name: 'ada',
    group: 'store',
    roles: TEAM,
    namespaces: [NAMESPACE, 'store'],
    may: 'sees the shop and the store',
  },
  {
    name: 'bob',
    group: 'payments',
    roles: TEAM,
    namespaces: ['payments'],
    may: 'sees payments, and may not approve',
  },
  {
    name: 'grace',
    group: 'approvers',
    roles: ['gittrack-approver'],
    namespaces: [undefined],
    may: 'approves for all, and sees no pod',
  },
];

/** Returns the lines that invite to it. */
export async function shareDashboard({ plane, previewAddress, defer }: Stage): Promise<string[]> {
  const people = new Map(PEOPLE.map(({ name, group }) => [name, { groups: [group] }]));
  const dashboard = await startSharedDashboard(plane, people, [previewAddress], 1);
  defer(() => dashboard.stop());
  for (const { group, roles, namespaces } of PEOPLE)
    for (const namespace of namespaces)
      for (const role of roles) await bind(plane, 'Group', `oidc:${group}`, role, namespace);
  const certificate = fileWriter(plane.dir)('dashboard.crt', CERTIFICATE.cert);
  return [
    `The shared dashboard: ${dashboard.origin}`,
    `Your browser warns of its certificate: ${certificate}`,
    'Sign in as:',
    ...PEOPLE.map(({ name, may }) => `  ${name.padEnd(6)} ${may}`),
  ];
}
