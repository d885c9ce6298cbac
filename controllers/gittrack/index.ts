// What the command line may use of the track reconciler.
export { readRemote, SECRETS } from './source/remote.ts';
