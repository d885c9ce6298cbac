// What the command line may use of the track reconciler.
export { RangeWentBack } from './source/render/direction.ts';
export { readRemote, readTrustedKeys, SECRETS } from './source/fetch/remote.ts';
export { renderNeighbour, renderTrack, type RenderEnvironment } from './source/render/render-track.ts';
export { liveReader, readReferenced, Unavailable, type Supplier } from './source/supplier.ts';
