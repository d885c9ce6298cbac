// Finds the release that a rendering of charts belongs to, and renders it as that release.
import type { ReleaseStatus } from '../../../../api/v1alpha1/track-status.ts';
import type { ChartFacts, HelmOptions, Rendering } from '../../../../internal/render/types.ts';
import { isInstalled } from '../../../core/model/hooks.ts';
import type { Track } from '../../../core/model/model.ts';
import { firstRelease, nextRelease, recordedRelease } from '../../../core/release/release.ts';
import { hasApplied } from '../../../core/status/conditions.ts';
import type { ClusterAccess } from '../render/lookups.ts';
import { isDeployed } from './existing.ts';
import { Stabilizer } from './stabilize.ts';

export interface Released {
  rendering: Rendering;
  release?: ReleaseStatus | undefined;
}

export interface SettleInput {
  cluster: ClusterAccess;
  track: Track;
  revision: string;
  helm: HelmOptions;
  secretVersions: string | undefined;
  previous: Released | undefined;
  /** With no reuse of an earlier rendering. */
  renderAs: (isUpgrade: boolean) => Promise<Rendering>;
}

/** @param first It was rendered with `helm.isUpgrade`, which was a guess. */
export async function settleRelease(
  input: SettleInput,
  first: Rendering,
  charts: ChartFacts,
): Promise<Released> {
  const { cluster, track, revision, helm, secretVersions, previous } = input;
  const recorded = recordedRelease(track);
  const wasRecorded = previous?.release !== undefined && previous.release.number === recorded?.number;
  const secretsChanged = wasRecorded && previous.release?.secretVersions !== secretVersions;
  const facts = { track, inventory: cluster.inventory, charts, secretVersions, secretsChanged };

  async function as(release: ReleaseStatus) {
    const isGuessed = release.isUpgrade === (helm.isUpgrade ?? false) || !charts.readsIsUpgrade;
    const fresh = isGuessed ? first : await input.renderAs(release.isUpgrade);
    const isPrevious = (['number', 'digest', 'secretVersions'] as const).every(
      (field) => previous?.release?.[field] === release[field],
    );
    const stabilizer = new Stabilizer(
      cluster,
      track,
      release,
      fresh,
      isPrevious ? previous?.rendering.manifests : [],
    );
    // A render that failed applies nothing, and so begins no release.
    const hasFailed = fresh.manifests.length === 0 && fresh.problems.length > 0;
    return { stabilizer, rendering: await stabilizer.stabilized(), release: hasFailed ? undefined : release };
  }
  const changesAnything = ({ stabilizer, rendering }: Awaited<ReturnType<typeof as>>) =>
    stabilizer.changesAnything(rendering);

  if (recorded) {
    const result = await as(nextRelease(facts, recorded));
    // A Secret was written while nobody watched. Only the result tells whether that changed its values.
    const isInDoubt =
      result.release?.number === recorded.number &&
      recorded.secretVersions !== secretVersions &&
      !wasRecorded;
    return isInDoubt && (await changesAnything(result))
      ? as(nextRelease({ ...facts, secretsChanged: true }, recorded))
      : result;
  }
  if (!track.status.release && isInstalled(track, cluster.inventory)) {
    const result = await as(firstRelease(facts, 'unchanged'));
    if (hasApplied(track, revision) || !(await changesAnything(result))) return result;
  }
  const exists = await isDeployed(cluster, track, first.manifests, helm);
  const result = await as(firstRelease(facts, exists ? 'other' : 'nothing'));
  if (!exists || !(await result.stabilizer.changesData(result.rendering))) return result;
  return {
    ...result,
    rendering: await result.stabilizer.stabilized({ certificates: true, podAnnotations: false }),
  };
}
