import type { Track } from '../../controllers/core/model/model.ts';
import { readinessOf } from '../../controllers/core/views/readiness.ts';
import { shortSha } from '../../internal/text.ts';
import { columnWidths, heading, tableRow } from '../shared/layout.ts';
import { readinessStyle } from '../shared/states.ts';
import { print, styled, textOf, type Span } from '../shared/terminal.ts';

const TITLES = heading('NAMESPACE', 'NAME', 'READY', 'REVISION', 'IN SYNC', 'REASON');

function reasonOf(track: Track): string {
  const { ready, reason, message } = readinessOf(track);
  const { objectsIgnored } = track.status;
  if (ready === 'True') return objectsIgnored ? `${reason}, with ${objectsIgnored} ignored` : reason;
  return message.startsWith(reason) ? reason : `${reason}: ${message}`;
}

function rowOf(track: Track, gone: boolean): Span[] {
  const { meta, status } = track;
  const readiness = readinessOf(track);
  return [
    meta.namespace ?? '-',
    meta.namespace ? meta.name : `cluster/${meta.name}`,
    gone ? '-' : styled(readinessStyle(readiness), readiness.ready),
    status.revision ? shortSha(status.revision) : '-',
    status.objectsDiscovered === undefined ? '-' : `${status.objectsInSync ?? 0}/${status.objectsDiscovered}`,
    gone ? 'Deleted' : reasonOf(track),
  ];
}

/** The table of tracks. As with `kubectl get --watch`, a track gets a new row each time that its row changes. */
export class Overview {
  readonly #shown = new Map<string, string>();
  #widths: number[] = [];

  constructor(private readonly withNamespace: boolean) {}

  show(changes: { track: Track; gone: boolean }[]): void {
    const first = this.#shown.size === 0;
    const rows = changes.flatMap(({ track, gone }) => {
      const row = rowOf(track, gone);
      const text = row.map(textOf).join('\t');
      if (this.#shown.get(track.key) === text) return [];
      this.#shown.set(track.key, text);
      return [row];
    });
    if (rows.length === 0) return;
    const cells = (first ? [TITLES, ...rows] : rows).map((row) => row.slice(this.withNamespace ? 0 : 1));
    // Later rows stay in line if Ready has room for its longest value from the start.
    const widest = ['', '', 'Unknown'].slice(this.withNamespace ? 0 : 1);
    this.#widths = columnWidths([...cells, widest], this.#widths);
    print(cells.map((row) => tableRow(row, this.#widths)));
  }
}
