// The files to compare with the cluster: the track's commit, or a working tree.
import type { Track } from '../../controllers/core/model/model.ts';
import { sourceFields, type SourceFields } from '../../controllers/core/status/provenance.ts';
import { type RenderEnvironment, renderNeighbour, renderTrack } from '../../controllers/gittrack/index.ts';
import type { Rendering } from '../../internal/render/types.ts';
import { snapshotOf } from '../shared/rendering.ts';

export interface Files {
  /** Undefined for a working tree. */
  revision: string | undefined;
  rendering: Rendering;
  source: SourceFields;
  /** For the other tracks. */
  renderAs: (track: Track) => Promise<Rendering>;
}

export async function filesOf(environment: RenderEnvironment, track: Track, path?: string): Promise<Files> {
  const snapshot = await snapshotOf(environment, track, path);
  const { rendering, ...provenance } = await renderTrack(environment, track, snapshot);
  return {
    revision: path === undefined ? snapshot.commit.sha : undefined,
    rendering,
    source: sourceFields(track, snapshot.commit, provenance),
    // Here no input is ever pending.
    renderAs: async (other) => (await renderNeighbour(environment, other, snapshot)) ?? rendering,
  };
}
