// Tells how to remove Argo CD's objects after a take-over.
import { titleOfUnit, type Unit } from '../unit.ts';
import { ARGO_GROUP } from './schemas.ts';

export function removal(units: Unit[]): string[] {
  const isDeclared = ({ parent }: Unit): boolean =>
    parent !== undefined && (!units.includes(parent) || isDeclared(parent));
  const [declared, free] = [units.filter(isDeclared), units.filter((unit) => !isDeclared(unit))];
  return [
    ...declared.map(
      (unit) =>
        `Remove the ${titleOfUnit(unit)} from its parent's files, and do not delete it by hand: Argo CD would make it again, not stopped.`,
    ),
    ...(free.length > 0
      ? [
          'Once you will not go back, delete these with kubectl, and not with argocd. No workload goes with them:',
        ]
      : []),
    ...free.map(
      ({ kind, namespace, name }) =>
        `  kubectl delete ${kind.toLowerCase()}.${ARGO_GROUP} ${name} -n ${namespace}`,
    ),
    'When no Application is left, uninstall Argo CD the way that you installed it. Deleting its CRDs earlier deletes the workloads of those that are not taken over.',
  ];
}
