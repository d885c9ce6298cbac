// Finds the release that a rendering of charts belongs to, and renders it as that release.
import type { ReleaseStatus } from '../../../../api/v1alpha1/track-status.ts';
import type { ChartFacts, HelmOptions, Rendering } from '../../../../internal/render/types.ts';
import { hasUnrecordedRelease } from '../../model/migration.ts';
import { hasApplied, type Track } from '../../model/model.ts';
import type { ClusterAccess } from '../lookups.ts';
import { isDeployed } from './existing.ts';
import { hiddenByOwnEffects } from './own-effects.ts';
import { firstRelease, nextRelease, recordedRelease } from './release.ts';
import { type Fresh, Stabilizer } from './stabilize.ts';

export interface Released {
  rendering: Rendering;
  release?: ReleaseStatus | undefined;
}

export interface SettleInput {
  cluster: ClusterAccess;
  track: Track;
  revision: string;
  /** A source that went back counts as one. */
  isRollback: boolean;
  helm: HelmOptions;
  secretVersions: string | undefined;
  previous: Released | undefined;
  /** With no reuse of an earlier rendering, and for this cluster unless another is given. */
  renderAs: (isUpgrade: boolean, cluster?: ClusterAccess) => Promise<Rendering>;
}

/** @param first It was rendered with `helm.isUpgrade`, which was a guess. */
export async function settleRelease(
  input: SettleInput,
  first: Rendering,
  charts: ChartFacts,
): Promise<Released> {
  const { cluster, track, revision, isRollback, helm, secretVersions, previous } = input;
  const recorded = recordedRelease(track);
  const wasRecorded = previous?.release !== undefined && previous.release.number === recorded?.number;
  const secretsChanged = wasRecorded && previous.release?.secretVersions !== secretVersions;
  const facts = { track, inventory: cluster.inventory, charts, secretVersions, secretsChanged };

  const renders = new Map<boolean, Promise<Fresh>>();
  async function renderFresh(isUpgrade: boolean): Promise<Fresh> {
    const isGuessed = isUpgrade === (helm.isUpgrade ?? false) || !charts.readsIsUpgrade;
    const rendering = isGuessed ? first : await input.renderAs(isUpgrade);
    const renderIn = (other: ClusterAccess) => input.renderAs(isUpgrade, other);
    return { rendering, hidden: await hiddenByOwnEffects(cluster, track, rendering, renderIn) };
  }
  const isPrevious = (release: ReleaseStatus) =>
    (['number', 'digest', 'secretVersions'] as const).every(
      (field) => previous?.release?.[field] === release[field],
    );

  async function as(release: ReleaseStatus) {
    const rendered = renders.get(release.isUpgrade) ?? renderFresh(release.isUpgrade);
    renders.set(release.isUpgrade, rendered);
    const fresh = await rendered;
    const earlier = {
      manifests: previous?.release?.name === release.name ? previous.rendering.manifests : [],
      isSameRelease: isPrevious(release),
    };
    const stabilizer = new Stabilizer(cluster, track, release, fresh, earlier, isRollback);
    // A render that failed applies nothing, and so begins no release.
    const hasFailed = fresh.rendering.manifests.length === 0 && fresh.rendering.problems.length > 0;
    return { stabilizer, rendering: await stabilizer.stabilized(), release: hasFailed ? undefined : release };
  }
  type Result = Awaited<ReturnType<typeof as>>;
  const changesAnything = ({ stabilizer, rendering }: Result) => stabilizer.changesAnything(rendering);

  const withNewChecksums = async ({ stabilizer, rendering, release }: Result): Promise<Released> => ({
    release,
    rendering: await stabilizer.withNewChecksums(rendering),
  });

  /** A change that no object shows, such as a comment, renews nothing. */
  async function upgradeTo(release: ReleaseStatus): Promise<Released> {
    if (isPrevious(release)) return as({ ...release, isLive: previous?.release?.isLive });
    if (!first.manifests.some(({ secondRun }) => secondRun)) return as(release);
    const kept = await as({ ...release, isLive: true });
    return (await changesAnything(kept)) ? as(release) : kept;
  }

  if (recorded) {
    const next = nextRelease(facts, recorded);
    if (isRollback) return withNewChecksums(await as(next));
    if (next.number !== recorded.number) return upgradeTo(next);
    const result = await as(next);
    // A Secret was written while nobody watched. Only the result tells whether that changed its values.
    const isInDoubt = result.release && recorded.secretVersions !== secretVersions && !wasRecorded;
    return isInDoubt && (await changesAnything(result))
      ? as(nextRelease({ ...facts, secretsChanged: true }, recorded))
      : result;
  }
  if (hasUnrecordedRelease(track, cluster.inventory)) {
    const result = await as(firstRelease(facts, 'unchanged'));
    if (hasApplied(track, revision) || !(await changesAnything(result))) return result;
  }
  const exists = await isDeployed(cluster, track, first.manifests, helm);
  const result = await as(firstRelease(facts, exists ? 'other' : 'nothing'));
  return exists ? withNewChecksums(result) : result;
}
