// Says how to remove Flux after a take-over.
import { groupKind } from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import type { Unit } from '../unit.ts';
import { OPERATOR } from './read/objects.ts';

export function removal(units: Unit[]): string[] {
  const stopped = units.flatMap(({ stops = [] }) => stops.map(({ identity }) => identity));
  const commands = groupBy(stopped, ({ kind, namespace }) => `${kind} ${namespace ?? ''}`).map(
    (group) =>
      `  kubectl delete ${groupKind(group[0]).toLowerCase()} -n ${group[0].namespace ?? ''} ${[...new Set(group.map(({ name }) => name))].join(' ')}`,
  );
  return [
    'Do not resume these objects. Once you will not go back, and no parent that still runs declares them, delete them. That deletes nothing else:',
    ...commands,
    'When nothing is left to Flux, remove it. Keep its namespace, whose Secrets the tracks may use:',
    '  flux uninstall --keep-namespace',
    ...(stopped.some(({ group }) => group === OPERATOR)
      ? ['Then remove the Flux Operator, once no ResourceSet is left that is not disabled.']
      : []),
  ];
}
