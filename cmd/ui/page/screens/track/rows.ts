// How pressing a resource is, by the worst of its sync, its health and what runs below it.
import { asSentences, wordsOf } from '../../../../../internal/text.ts';
import type { Owned, ResourceRow } from '../../../protocol/views.ts';
import { rankOf, type StateName } from '../../parts/state.tsx';

/** An inner track's health is its display state. */
export const healthOf = ({ inner, health }: ResourceRow): StateName => inner?.displayState ?? health.state;

export const worstOf = (row: ResourceRow): StateName =>
  rankOf(row.sync.state) < rankOf(healthOf(row)) ? row.sync.state : healthOf(row);

export function messageOf({ sync, health, inner }: ResourceRow): string {
  const aboutHealth = inner?.cause ?? (health.state === 'Healthy' ? '' : health.message);
  return sync.message.includes(aboutHealth)
    ? sync.message
    : asSentences([sync.message, aboutHealth].filter(Boolean));
}

export const timingOf = ({ hook, wave }: ResourceRow) =>
  [hook && `${hook} hook`, wave && `wave ${wave}`].filter(Boolean).join(', ');

export const ownedTexts = ({ kind, name, health, owned }: Owned): string[] => [
  kind,
  name,
  health.state,
  health.message,
  ...owned.flatMap(ownedTexts),
];

/** All that the list or the graph shows of a resource, for the search. */
export const textsOf = (row: ResourceRow) => [
  row.kind,
  [row.namespace, row.name].join('/'),
  row.file,
  row.sync.state,
  wordsOf(row.sync.state),
  healthOf(row),
  messageOf(row),
  timingOf(row),
  ...row.owned.flatMap(ownedTexts),
];

export const keyOf = ({ child }: ResourceRow) => `${child.namespace ?? ''}/${child.name}`;

/** Problems first, then inner tracks and workloads, which are what a reader looks for. */
export function inOrder(rows: ResourceRow[]): ResourceRow[] {
  return rows
    .map((row) => {
      const interest = row.inner ? 0 : row.owned.length > 0 ? 1 : 2;
      return { row, order: `${rankOf(worstOf(row))}${interest} ${row.kind} ${row.name}` };
    })
    .sort((a, b) => (a.order < b.order ? -1 : 1))
    .map(({ row }) => row);
}
