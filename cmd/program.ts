import manifest from '../package.json' with { type: 'json' };

export const VERSION = manifest.version;

/** The build puts every chunk directly in dist/, beside the worker. */
export const SOURCE_WORKER = new URL('source-worker.js', import.meta.url);

/** The dashboard's built page. */
export const PAGE_FOLDER = new URL('page/', import.meta.url);

/** Where the shipped manifests put the controller. */
