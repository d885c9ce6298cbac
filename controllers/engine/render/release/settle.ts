// Finds the release that a rendering of charts belongs to, and renders it as that release.
import type { ReleaseStatus } from '../../../../api/v1alpha1/track-status.ts';
import type { ChartFacts, HelmOptions, Rendering } from '../../../../internal/render/types.ts';
import { digest } from '../../../../internal/text.ts';
import { isInstalled } from '../../model/hooks.ts';
import { hasUnrecordedRelease } from '../../model/migration.ts';
import { hasApplied, type Track } from '../../model/model.ts';
import type { ClusterAccess } from '../lookups.ts';
import { deployedRevision, isDeployed } from './existing.ts';
import { hiddenByOwnEffects } from './own-effects.ts';
import { firstRelease, nextRelease, recordedRelease, type ReleaseOptions } from './release.ts';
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
  /** Stands for the files, options and variables. */
  sourceId: string;
  /** With no reuse of an earlier rendering. */
  renderAs: (release: ReleaseOptions, cluster: ClusterAccess) => Promise<Rendering>;
}

interface Settled extends Released {
  stabilizer: Stabilizer;
}

/** @param first It was rendered with `helm.isUpgrade` and `helm.revision`, which were guesses. */
export async function settleRelease(
  input: SettleInput,
  first: Rendering,
  charts: ChartFacts,
): Promise<Released> {
  const { cluster, track, helm } = input;
  const at = (number: number) => settleAt(number, input, first, charts);
  if (!charts.readsRevision) return at(helm.revision ?? 1);

  // As under Helm, an upgrade has the next `.Release.Revision`, and a rollback returns to the objects of an earlier one.
  const recorded = recordedRelease(track);
  const source = digest(input.sourceId + (input.secretVersions ?? '')).slice(0, 16);
  const last = recorded
    ? (helm.revision ?? 1)
    : await deployedRevision(cluster, track, first.manifests, helm);
  const highest = Math.max(last, recorded?.revision?.highest ?? 1);
  const same = await at(last);
  const isKnown = track.recorded?.releaseRevision !== undefined || recorded?.revision?.source === source;
  const number = !isKnown && (await isAnUpgrade(same, input)) ? highest + 1 : last;
  const { rendering, release } = number === last ? same : await at(number);
  const revision = { number, highest: Math.max(highest, number), source };
  return { rendering, release: release && { ...release, revision } };
}

async function isAnUpgrade({ stabilizer, rendering, release }: Settled, { track, cluster }: SettleInput) {
  if (!release || !(release.isUpgrade || isInstalled(track, cluster.inventory))) return false;
  const isNext = release.number !== (recordedRelease(track) ?? release).number;
  return isNext ? stabilizer.changesAnything(rendering) : stabilizer.showsChange(rendering);
}

/** @param number The `.Release.Revision`. */
async function settleAt(
  number: number,
  input: SettleInput,
  first: Rendering,
  charts: ChartFacts,
): Promise<Settled> {
  const { cluster, track, revision, isRollback, helm, secretVersions, previous } = input;
  const recorded = recordedRelease(track);
  const wasRecorded = previous?.release !== undefined && previous.release.number === recorded?.number;
  const secretsChanged = wasRecorded && previous.release?.secretVersions !== secretVersions;
  const facts = { track, inventory: cluster.inventory, charts, secretVersions, secretsChanged };

  const renders = new Map<boolean, Promise<Fresh>>();
  async function renderFresh(isUpgrade: boolean): Promise<Fresh> {
    const isGuessed =
      (isUpgrade === (helm.isUpgrade ?? false) || !charts.readsIsUpgrade) && number === (helm.revision ?? 1);
    const renderIn = (other: ClusterAccess) => input.renderAs({ isUpgrade, revision: number }, other);
    const rendering = isGuessed ? first : await renderIn(cluster);
    return { rendering, hidden: await hiddenByOwnEffects(cluster, track, rendering, renderIn) };
  }
  const isPrevious = (release: ReleaseStatus) =>
    (['number', 'digest', 'secretVersions'] as const).every(
      (field) => previous?.release?.[field] === release[field],
    );

  async function as(release: ReleaseStatus): Promise<Settled> {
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

  const changesAnything = ({ stabilizer, rendering }: Settled) => stabilizer.changesAnything(rendering);

  const withNewChecksums = async ({ stabilizer, rendering, release }: Settled): Promise<Settled> => ({
    stabilizer,
    release,
    rendering: await stabilizer.withNewChecksums(rendering),
  });

  /** A change that no object shows, such as a comment, renews nothing. */
  async function upgradeTo(release: ReleaseStatus): Promise<Settled> {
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
