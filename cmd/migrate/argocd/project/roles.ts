// Gives the groups of an AppProject's roles their rights on its tracks, as the shared dashboard names them.
import { listAt, stringAt } from '../../../../internal/json.ts';
import { memoized, remembered } from '../../../../internal/remember.ts';
import { Installation } from '../installation/installation.ts';
import type { Job } from '../job.ts';
import type { Project } from './limits.ts';

const PREFIX = 'oidc:';
/** By the action on Applications. */
const ROLES = new Map([
  ['get', 'gittrack-viewer'],
  ['sync', 'gittrack-approver'],
]);

export interface Viewers {
  /** A ClusterRole of gittrack's. */
  role: string;
  groups: string[];
}

const projectsByNamespace = memoized(({ projects }: Installation) => {
  const names = new Map<string | undefined, Set<string | undefined>>();
  for (const project of projects)
    for (const destination of listAt(project, 'spec', 'destinations'))
      remembered(names, stringAt(destination, 'namespace'), () => new Set()).add(
        stringAt(project, 'metadata', 'name'),
      );
  return names;
});

/**
 * A binding covers every track of a namespace. So it fits only a rule for all of a project that has one to itself.
 * @param namespace Set where the project's tracks are GitTracks.
 */
export function bindingsOfRoles(
  { argo, notes }: Job,
  name: string,
  { roles = [] }: Project,
  namespace: string | undefined,
): Viewers[] {
  if (roles.length === 0) return [];
  if (!namespace || projectsByNamespace(argo).get(namespace)?.size !== 1) {
    notes.remark(
      `the roles of the AppProject ${name} are not converted, as a binding would cover other projects' tracks: use Kubernetes' RBAC`,
    );
    return [];
  }
  const fields = roles.map(({ name: role = '', policies = [], groups = [] }) => ({
    groups,
    rules: policies.map((line) => {
      const [, subject, resource, action, object, effect] = line.split(',').map((one) => one.trim());
      const isForAll = subject === `proj:${name}:${role}` && object === `${name}/*`;
      return {
        action,
        isDenial: effect !== 'allow',
        isWhole: isForAll && /^(applications|\*)$/.test(resource ?? ''),
      };
    }),
  }));
  // A denial holds for a person, whichever of their groups it is for.
  const hasDenial = fields.some(({ rules }) => rules.some(({ isDenial }) => isDenial));
  const bindings = [...(hasDenial ? [] : ROLES)].flatMap(([wanted, role]) => {
    const groups = fields
      .filter(({ rules }) =>
        rules.some(({ action, isWhole }) => isWhole && (action === wanted || action === '*')),
      )
      .flatMap((one) => one.groups.map((group) => PREFIX + group));
    return groups.length > 0 ? { role, groups: [...new Set(groups)] } : [];
  });
  notes.remark(
    bindings.length > 0
      ? `of the roles of the AppProject ${name}, only get and sync on all its Applications are converted. They are bindings for groups with the prefix ${PREFIX}, and cover every track in ${namespace}`
      : `the roles of the AppProject ${name} are not converted, as they deny something, or give no group all its Applications: use Kubernetes' RBAC`,
  );
  return bindings;
}
