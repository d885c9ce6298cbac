// Adds to a hub's report what its inner tracks would do in their own clusters.
import { clusterSecretOf, titleOf, type Track } from '../../../controllers/engine/index.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { redact } from '../../../internal/redact.ts';
import { messageOf } from '../../../internal/text.ts';
import { NoAccess } from '../../shared/access/contexts.ts';
import type { Report } from '../findings.ts';

export async function withTargets(
  hub: Report,
  sent: Track[],
  compare: (track: Track) => Promise<Report>,
): Promise<Report> {
  if (sent.length === 0) return hub;
  async function reportOf(track: Track): Promise<Partial<Report>> {
    const place = (title = titleOf(track)) => `${title} in ${track.spec.cluster?.secretName ?? ''}`;
    const said = (message: string) => `${place()}: ${message}`;
    const placed = <T extends { track?: string }>(entry: T) => ({ ...entry, track: place(entry.track) });
    try {
      const report = await compare(track);
      return {
        comparison: report.comparison,
        tracks: report.tracks.map((title) => place(title)),
        changes: report.changes.map((change) => ({
          ...placed(change),
          through: [clusterSecretOf(track) ?? [], change.through ?? []].flat(),
        })),
        restarts: report.restarts.map(placed),
        notCompared: report.notCompared.map(placed),
        errors: report.errors.map(said),
        notes: report.notes.map(said),
      };
    } catch (error) {
      const reason = redact(messageOf(error), track.hiddenValues ?? []);
      return error instanceof NoAccess
        ? { notCompared: [{ track: place(), reason, isAffected: false }] }
        : { errors: [said(reason)] };
    }
  }
  const all = [hub, ...(await inParallel(sent, reportOf))];
  return {
    ...hub,
    comparison: all.some(({ comparison }) => comparison === 'read-only') ? 'read-only' : hub.comparison,
    tracks: all.flatMap(({ tracks = [] }) => tracks),
    changes: all.flatMap(({ changes = [] }) => changes),
    restarts: all.flatMap(({ restarts = [] }) => restarts),
    notCompared: all.flatMap(({ notCompared = [] }) => notCompared),
    errors: all.flatMap(({ errors = [] }) => errors),
    notes: all.flatMap(({ notes = [] }) => notes),
    outlook: undefined,
  };
}
