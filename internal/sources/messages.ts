import type { Commit, GitSettings, Remote } from './remote.ts';
import type { RenderDelta, RenderIndex } from '../render/delta.ts';
import type { RenderOptions } from '../render/types.ts';
import type { Step } from './steps.ts';

/** A commit that has been fetched. */
export interface Fetched {
  remote: Remote;
  sha: string;
}

export type Call =
  | { type: 'fetch'; remote: Remote; reference: string }
  | {
      type: 'render';
      files: Fetched;
      /** By `mountOf`. */
      remotes: [string, Fetched][];
      options: RenderOptions;
      known?: RenderIndex;
    }
  | { type: 'compare'; remote: Remote; before: string; after: string };

export type Result =
  | { type: 'fetch'; commit: Commit }
  | { type: 'render'; delta: RenderDelta }
  | { type: 'compare'; paths: string[] };

export type ToWorker =
  | { type: 'start'; settings: GitSettings; directory: string }
  | { type: 'call'; id: number; call: Call }
  | { type: 'abort'; id: number }
  | { type: 'retain'; keys: Set<string> };

export type FromWorker =
  { id: number; result: Result } | { id: number; error: string } | { id: number; step: Step };
