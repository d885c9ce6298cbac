import {
  healthBesidesReady,
  inSyncCount,
  readinessOf,
  stalledStage,
  type Track,
} from '../../controllers/engine/index.ts';
import { afterReason, shortSha } from '../../internal/text.ts';
import { columnWidths, fitted, heading, tableRow } from '../shared/display/layout.ts';
import { readinessStyle } from '../shared/display/states.ts';
import { print, type Span, styled, textOf } from '../shared/display/terminal.ts';

const TITLES = heading('NAMESPACE', 'NAME', 'CLUSTER', 'READY', 'REVISION', 'IN SYNC', 'REASON');

export interface TrackRow {
  track: Track;
  gone: boolean;
  /** How many resources have drifted while the track is suspended. */
  drifted: number;
  /** How many of those its status still counts as in sync. */
  unreported: number;
}

function reasonOf({ track, drifted }: TrackRow): Span {
  const { ready, reason, message } = readinessOf(track);
  const { objectsIgnored } = track.status;
  const health = stalledStage(track.status) ? undefined : healthBesidesReady(track);
  if (health?.state === 'Failed') return styled('red', `${health.reason}: ${health.message}`);
  if (ready === 'True') return objectsIgnored ? `${reason}, with ${objectsIgnored} ignored` : reason;
  if (drifted > 0) return `${reason}, with ${drifted} drifted`;
  return message.startsWith(reason) ? reason : afterReason(reason, message);
}

function rowOf(row: TrackRow): Span[] {
  const { track, gone, unreported } = row;
  const { meta, status } = track;
  const inSync = inSyncCount(track, unreported);
  const readiness = readinessOf(track);
  return [
    meta.namespace ?? '-',
    meta.namespace ? meta.name : `cluster/${meta.name}`,
    track.spec.cluster?.secretName ?? '-',
    gone ? '-' : styled(readinessStyle(readiness), readiness.ready),
    status.revision ? shortSha(status.revision) : '-',
    status.objectsDiscovered === undefined ? '-' : `${inSync}/${status.objectsDiscovered}`,
    gone ? 'Deleted' : reasonOf(row),
  ];
}

/** The table of tracks. As with `kubectl get --watch`, a track gets a new row each time that its row changes. */
export class Overview {
  readonly #shown = new Map<string, string>();
  #widths: number[] = [];
  #withCluster = false;

  constructor(private readonly withNamespace: boolean) {}

  show(changes: TrackRow[]): void {
    const first = this.#shown.size === 0;
    const rows = changes.flatMap((change) => {
      const { track } = change;
      const row = rowOf(change);
      const text = row.map(textOf).join('\t');
      if (this.#shown.get(track.key) === text) return [];
      this.#shown.set(track.key, text);
      return [row];
    });
    if (rows.length === 0) return;
    if (first) this.#withCluster = changes.some(({ track }) => track.spec.cluster);
    const columns = [this.withNamespace, true, this.#withCluster];
    const shown = (row: Span[]) => row.filter((_, index) => columns[index] ?? true);
    const cells = (first ? [TITLES, ...rows] : rows).map(shown);
    // Later rows stay in line if Ready has room for its longest value from the start.
    const widest = shown(['', '', '', 'Unknown']);
    this.#widths = columnWidths([...cells, widest], this.#widths);
    print(cells.map((row) => tableRow(row, fitted(this.#widths))));
  }
}
