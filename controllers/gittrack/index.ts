// What the command line may use of the track reconciler.
import { readRemote, SECRETS } from './source/remote.ts';
import { renderTrack, unrenderable, type RenderEnvironment } from './source/render-track.ts';
import { readReferenced, REFERENCED_TYPES, Unavailable, type Supplier } from './source/supplier.ts';

export { readRemote, SECRETS } from './source/remote.ts';
export { renderTrack, unrenderable, type RenderEnvironment } from './source/render-track.ts';
export { readReferenced, REFERENCED_TYPES, Unavailable, type Supplier } from './source/supplier.ts';
