// The list of units, for people.
import { groupBy } from '../../internal/group-by.ts';
import { wrap } from '../shared/display/layout.ts';
import { type Line, styled } from '../shared/display/terminal.ts';
import { titleOfUnit, type Unit } from './unit.ts';

/** A note that this many units have is printed once, below the list. */
const MANY = 3;

export function listOfUnits(units: Unit[]): Line[] {
  const shared = groupBy(
    units.flatMap(({ notes }) => notes),
    (note) => note,
  ).filter((same) => same.length >= MANY);
  const marks = new Map(shared.map(([note], index) => [note, `[${index + 1}]`]));
  return [
    ...units.flatMap((unit): Line[] => [
      [
        unit.converted ? styled('green', 'converted    ') : styled('red', 'not converted'),
        `  ${[titleOfUnit(unit), ...unit.notes.flatMap((note) => marks.get(note) ?? [])].join(' ')}`,
      ],
      ...unit.notes.flatMap((note) => (marks.has(note) ? [] : wrap('  - ', note))),
    ]),
    ...(marks.size > 0 ? [''] : []),
    ...[...marks].flatMap(([note, mark]) => wrap(`${mark} `, note)),
    '',
    `Converted ${units.filter(({ converted }) => converted).length} of ${units.length}.`,
  ];
}
