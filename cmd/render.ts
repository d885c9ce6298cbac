import { existsSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { API_VERSION } from '../api/v1alpha1/keys.ts';
import { isTrackManifest, readTrack, renderTrack } from '../controllers/engine/index.ts';
import { parseJson } from '../internal/json.ts';
import { findDuplicates } from '../internal/render/duplicates.ts';
import { formatNotice } from '../internal/render/notices.ts';
import { findCheckout } from '../internal/render/tree/directory-tree.ts';
import type { Findings } from '../internal/render/types.ts';
import { renderTrackManifest } from './render/track.ts';
import type { ClusterFlags } from './shared/access/cluster.ts';
import { type Format, printObjects } from './shared/display/output.ts';
import { report } from './shared/display/terminal.ts';
import { type FetchFlags, folderOrigin, withRenderEnvironment } from './shared/rendering.ts';

interface RenderFlags extends ClusterFlags, FetchFlags {
  output: Format;
  path?: string;
  offline?: boolean;
}

/** With paths as the user would type them, which an editor can open. */
async function renderFolder(target: string, flags: RenderFlags): Promise<Findings> {
  const { root, subPath } = await findCheckout(target);
  const track = readTrack({ metadata: { name: 'release-name', namespace: 'default' }, spec: { subPath } });
  const { rendering } = await withRenderEnvironment(
    { referenced: () => Promise.resolve(undefined) },
    flags,
    async (environment) =>
      renderTrack(environment, track, await environment.supplier.snapshot(folderOrigin(root))),
  );
  const fromHere = <T extends { file: string }>(found: T): T =>
    existsSync(join(root, found.file.replace(/\/.*/s, '')))
      ? { ...found, file: join(target, relative(join(root, subPath), join(root, found.file))) }
      : found;
  const { manifests, ignored, problems } = rendering;
  if (problems.some(({ isOutside }) => isOutside))
    report([`note: the repository's root was taken to be ${root}`]);
  return {
    manifests: manifests.map(fromHere),
    ignored: ignored.map(fromHere),
    problems: problems.map(fromHere),
  };
}

/** Prints what a folder or a track declares. With any error it prints no object, so a pipe never applies half of them. */
export async function run(target: string, flags: RenderFlags): Promise<number> {
  if (!existsSync(target)) {
    report([`error: ${target} does not exist`]);
    return 1;
  }
  let found = await renderFolder(target, flags);
  const [track, second] =
    statSync(target).isFile() && found.problems.length === 0 ? found.manifests.filter(isTrackManifest) : [];
  if (track && !second) found = await renderTrackManifest(track, found.manifests, flags);
  else if (flags.path && found.problems.length === 0)
    throw new Error(
      `--path goes with a file that holds one track: a GitTrack or ClusterGitTrack of ${API_VERSION}`,
    );

  const errors = [...found.problems, ...findDuplicates(found.manifests)];
  for (const notice of found.ignored) report([`ignored: ${formatNotice(notice)}`]);
  for (const notice of errors) report([`error: ${formatNotice(notice)}`]);
  if (errors.length > 0) return 1;
  printObjects(
    found.manifests.map((manifest) => parseJson(manifest.json)),
    flags.output,
  );
  return 0;
}
