// The manifests of tracks that stand in files as they are, and so may be roots.
import {
  checkedTrackIn,
  isTrackManifest,
  readTrack,
  renderOptionsOf,
  specProblem,
  type Track,
  trackIn,
} from '../../../controllers/engine/index.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { formatNotice } from '../../../internal/render/notices.ts';
import type { Manifest } from '../../../internal/render/types.ts';
import type { Snapshot, Sources } from '../../../internal/sources/types.ts';

export interface Candidate {
  track: Track;
  manifest: Manifest;
  /** From the root of the checkout. */
  file: string;
}

export const TRACK_FILES = [':(icase)*.yaml', ':(icase)*.yml', ':(icase)*.json'];
const MOST_FILES = 10_000;

const depthOf = ({ file }: Candidate) => file.split('/').length;

/** `problems` says why a file, or a track in it, cannot be used. A patch or a chart's template is such a file. */
export async function readCandidates(
  sources: Sources,
  snapshot: Snapshot,
  files: string[],
  namespace: string,
) {
  if (files.length > MOST_FILES)
    throw new Error(`more than ${MOST_FILES} files mention a track, which is too many to search`);
  const candidates: Candidate[] = [];
  const problems = new Map<string, string>();
  const renderings = await inParallel(files, (subPath) =>
    sources.render(
      snapshot,
      renderOptionsOf(readTrack({ metadata: { name: 'file' }, spec: { subPath } }), undefined),
    ),
  );
  for (const rendering of renderings) {
    for (const problem of rendering.problems) problems.set(problem.file, formatNotice(problem));
    for (const manifest of rendering.manifests.filter(isTrackManifest)) {
      const track = trackIn(manifest, namespace);
      const message = track && specProblem(track);
      if (message) problems.set(manifest.file, formatNotice({ ...manifest, message }));
      else if (track)
        candidates.push({
          track: checkedTrackIn(manifest, namespace) ?? track,
          manifest,
          file: manifest.file,
        });
    }
  }
  return { candidates: candidates.sort((a, b) => depthOf(a) - depthOf(b)), problems };
}
