import type { Identity, RenderEnvironment, SourceFields, Track } from '../../../controllers/engine/index.ts';
import type { JsonObject } from '../../../internal/json.ts';
import type { Catalog } from '../../../internal/kube/discovery.ts';
import { findings } from '../../../internal/render/notices.ts';
import type { Manifest, Rendering } from '../../../internal/render/types.ts';
import type { Snapshot } from '../../../internal/sources/types.ts';

/** All that it takes to render a track with no cluster. */
export interface Recipe {
  environment: RenderEnvironment;
  track: Track;
  snapshot: Snapshot;
  /** The APIs that its charts see. */
  catalog: Catalog;
  /** What the track has declared so far, from which some of those APIs may be. */
  own?: Rendering | undefined;
}

/** What one track declares at one revision. */
export interface Files {
  /** Undefined for a working tree. */
  revision: string | undefined;
  rendering: Rendering;
  source: SourceFields;
  snapshot?: Snapshot;
  /** Why it cannot be rendered here. The rendering is then empty. */
  failure?: string | undefined;
  /** The files that declare something, or may. After a failure too, as far as they are known. */
  readFrom: ReadonlySet<string>;
  /** The objects that cannot even be named without the key. They are not in the rendering. */
  unnamed: Manifest[];
  /** The objects in which a chart would replace generated values. The rendering has the earlier ones. */
  regenerated: { identity: Identity; before: JsonObject; after: JsonObject }[];
  notes: string[];
  /** Set where it was rendered with no cluster. It can then be compared only with another such rendering. */
  recipe?: Recipe;
  /** That other one, where it was rendered for this comparison. */
  earlier?: Files | undefined;
}

export const NO_FILES: Files = {
  revision: undefined,
  rendering: { ...findings(), pathMissing: false, remotes: [] },
  source: {},
  readFrom: new Set(),
  unnamed: [],
  regenerated: [],
  notes: [],
};
