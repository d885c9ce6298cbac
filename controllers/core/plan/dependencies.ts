import { keyOf } from '../../../internal/kube/meta.ts';
import { shortSha } from '../../../internal/text.ts';
import { isReady, type Track } from '../model/model.ts';
import { followSameReference } from '../model/origin.ts';
import type { OpenStep } from '../status/steps.ts';

export function dependencyKeys({ meta, spec }: Track): string[] {
  return (spec.dependsOn ?? []).map(({ name, namespace }) =>
    keyOf({ namespace: meta.namespace ?? namespace, name }),
  );
}

function cycleThrough(track: Track, tracks: ReadonlyMap<string, Track>): string[] | undefined {
  const paths = new Map([[track.key, [track.key]]]);
  for (const [key, path] of paths) {
    const current = tracks.get(key);
    for (const next of current ? dependencyKeys(current) : []) {
      if (next === track.key) return [...path, next];
      if (!paths.has(next)) paths.set(next, [...path, next]);
    }
  }
  return undefined;
}

/** Why the track may not apply this revision yet. */
export function waitForDependencies(
  track: Track,
  revision: string,
  tracks: ReadonlyMap<string, Track>,
): OpenStep | undefined {
  const cycle = cycleThrough(track, tracks);
  if (cycle) {
    const message = `spec.dependsOn forms a cycle, which must be broken: ${cycle.join(' → ')}`;
    return { state: 'failed', reason: 'DependencyCycle', message };
  }
  for (const key of dependencyKeys(track)) {
    const other = tracks.get(key);
    const waiting = (why: string): OpenStep => ({
      state: 'waiting',
      reason: 'DependencyNotReady',
      message: `Waiting for the dependency ${key}, which ${why}`,
    });
    if (!other || other.meta.deletionTimestamp) return waiting('does not exist');
    if (!isReady(other)) return waiting('is not Ready');
    // Otherwise a commit that changes both would find the dependency still Ready from the commit before.
    if (followSameReference(track, other) && other.status.revision !== revision) {
      return waiting(`has not applied ${shortSha(revision)}`);
    }
  }
  return undefined;
}
