// For a controller that cannot list all tracks: only the repository can show that an object has moved to one of them.
import type { RenderOptions } from '../../../internal/render/types.ts';
import type { Snapshot, Sources } from '../../../internal/sources/types.ts';
import { hasApplied, lastRevisionOf, type Neighbourhood, type Track } from '../../engine/index.ts';

const MANIFEST_OR_FOLDER = /(^|\/)[^./]+$|\.(ya?ml|json)$/i;
const BUILD_FILE = /(^|\/)(kustomization\.ya?ml|Kustomization|Chart\.yaml)$/;

/** The commit before the one that drops the children. Undefined where the track has moved on from that. */
export function baseOfChanges(track: Track, sha: string): string | undefined {
  const hasPassed = hasApplied(track, sha) || track.unrecorded?.last?.sha === sha;
  return hasPassed || track.status.pendingPrune ? undefined : lastRevisionOf(track);
}

/** What the files that changed since `base` declare, then and now. Where that is not known, all files count. */
export async function readChangedFiles(
  sources: Sources,
  snapshot: Snapshot,
  base: string | undefined,
  options: RenderOptions,
): Promise<Neighbourhood['changedFiles']> {
  const { helm } = options;
  const { releaseName, namespace, kubeVersion, apiVersions } = helm;
  const release = { releaseName, namespace, kubeVersion, apiVersions };
  const commit = { ...snapshot.commit, sha: base ?? '' };
  const paths = base && (await sources.changedPaths(commit, snapshot).catch(() => undefined));
  if (!paths) {
    const all = await sources.render(snapshot, { subPath: '', renderer: 'Plain', helm: release });
    // Each kustomization and chart in the repository is a problem for such a render, and no sign of anything.
    const problems = all.problems.filter(({ source, file }) => source ?? file === '');
    return [{ now: { ...all, problems }, before: undefined }];
  }
  const folders = paths
    .filter((path) => MANIFEST_OR_FOLDER.test(path))
    .map((path) => path.replace(BUILD_FILE, ''));
  const changed: Neighbourhood['changedFiles'] = [];
  for (const subPath of new Set(folders)) {
    const renderAt = (at: Snapshot) => sources.render(at, { subPath, helm: release });
    const now = await renderAt(snapshot);
    // After a force push the server may never send the earlier files. Without them, all that the path declares counts.
    const before = await renderAt({ ...snapshot, commit }).catch(() => undefined);
    changed.push({ now, before });
  }
  return changed;
}
