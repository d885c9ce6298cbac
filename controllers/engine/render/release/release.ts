// Decides whether a rendering of charts belongs to the release that the status records, or begins the next.
import type { ReleaseStatus } from '../../../../api/v1alpha1/track-status.ts';
import type { ChartFacts, HelmOptions } from '../../../../internal/render/types.ts';
import { digest } from '../../../../internal/text.ts';
import { isInstalled } from '../../model/hooks.ts';
import { Inventory } from '../../model/inventory.ts';
import type { Track } from '../../model/model.ts';
import type { Provenance } from '../../model/revisions/provenance.ts';

export interface ReleaseInput {
  track: Track;
  inventory: Inventory;
  charts: ChartFacts;
  secretVersions: string | undefined;
  /** Whether a Secret of helm.valuesFrom is known to have other values than it had for the recorded release. */
  secretsChanged: boolean;
}

const releaseNameOf = ({ meta, spec }: Track) => spec.helm?.releaseName ?? meta.name;

/** A release of another name has other objects, so nothing of it carries over. */
export function recordedRelease(track: Track): ReleaseStatus | undefined {
  const { release } = track.status;
  return release?.name === releaseNameOf(track) ? release : undefined;
}

export type ReleaseOptions = Required<Pick<HelmOptions, 'isUpgrade' | 'revision'>>;

/** What a render begins with. Only its result tells whether another release is due. */
export function lastReleaseOptions(track: Track): ReleaseOptions {
  const { isUpgrade = false, revision } = recordedRelease(track) ?? {};
  return { isUpgrade, revision: track.recorded?.releaseRevision ?? revision?.number ?? 1 };
}

export function secretVersionsOf({ objects }: Provenance): string | undefined {
  const secrets = objects.filter(
    ({ reference: { kind, field } }) => kind === 'Secret' && field.startsWith('spec.helm'),
  );
  return secrets.length > 0 ? digest(secrets.map(({ version }) => version).join()).slice(0, 10) : undefined;
}

/** For a track that has a recorded release. */
export function nextRelease(
  { track, inventory, charts, secretVersions, secretsChanged }: ReleaseInput,
  recorded: ReleaseStatus,
): ReleaseStatus {
  if (recorded.digest === charts.digest && !secretsChanged) return { ...recorded, secretVersions };
  const isUpgrade = recorded.isUpgrade || isInstalled(track, inventory);
  return {
    name: recorded.name,
    number: recorded.number + 1,
    digest: charts.digest,
    secretVersions,
    isUpgrade,
  };
}

/**
 * For a track that has none. What exists already keeps its generated values.
 * @param existing `unchanged` is what the track has applied from this very commit, as an install and with no record.
 */
export function firstRelease(
  { track, charts, secretVersions }: ReleaseInput,
  existing: 'nothing' | 'unchanged' | 'other',
): ReleaseStatus {
  return {
    name: releaseNameOf(track),
    number: (track.status.release?.number ?? 0) + 1,
    digest: charts.digest,
    secretVersions,
    isUpgrade: existing === 'other',
    isLive: existing !== 'nothing' || undefined,
  };
}
