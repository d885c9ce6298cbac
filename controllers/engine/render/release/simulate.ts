// A release of charts as the controller would settle it, for a preview that has no cluster.
import type { Manifest, Rendering } from '../../../../internal/render/types.ts';
import type { Track } from '../../model/model.ts';
import type { SimulatedCluster } from './baselines.ts';
import { Stabilizer } from './stabilize.ts';

const APPLIED = { name: '', number: 1, digest: '', isUpgrade: true };

/**
 * `kept` has every generated value that can stay. `renewed` has the same objects as an upgrade leaves them, and is
 * empty where the controller would renew nothing.
 * @param applied What the cluster's children were made from.
 * @param isNext Whether the charts or their values have changed since.
 */
export async function simulateRelease(
  cluster: SimulatedCluster,
  track: Track,
  rendering: Rendering,
  applied: Manifest[],
  isNext: boolean,
): Promise<{ kept: Rendering; renewed: Manifest[] }> {
  const stabilizer = (isLive: boolean) =>
    new Stabilizer(
      cluster,
      { ...track, status: { release: APPLIED } },
      { ...APPLIED, number: APPLIED.number + Number(isNext), isLive },
      { rendering, hidden: [] },
      { manifests: applied, isSameRelease: false },
      false,
    );
  const keeping = stabilizer(true);
  const kept = await keeping.stabilized();
  const renews = isNext && (await keeping.changesAnything(kept));
  return {
    kept: await keeping.withNewChecksums(kept),
    renewed: renews ? (await stabilizer(false).stabilized()).manifests : [],
  };
}
