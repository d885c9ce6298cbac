import type { RenderDelta, RenderIndex } from '../../render/delta.ts';
import type { AskCloud, ClusterAnswer, RenderOptions } from '../../render/types.ts';
import type { Retained } from '../remote-key.ts';
import type { Commit, EarlierTip, GitSettings, Remote, Signers, UrlLimit } from '../remote.ts';
import type { Step } from '../steps.ts';

/** A commit that has been fetched. */
export interface Fetched {
  remote: Remote;
  sha: string;
}

export type Call =
  | { type: 'fetch'; remote: Remote; reference: string; signers: Signers | undefined }
  | {
      type: 'render';
      files: Fetched;
      /** By `mountOf`. */
      remotes: [string, Fetched][];
      options: RenderOptions;
      known?: RenderIndex;
      /** Whether the caller answers helm's questions to the cluster. */
      hasCluster: boolean;
      /** Whether it logs in for a cloud's key service. */
      hasCloud: boolean;
      limit: UrlLimit | undefined;
    }
  | { type: 'list' | 'read'; files: Fetched; path: string }
  | { type: 'ancestry'; commit: Fetched; tip: EarlierTip }
  | { type: 'compare'; remote: Remote; before: string; after: string };

export type Result =
  | { type: 'fetch'; commit: Commit }
  | { type: 'unverified' | 'unauthorized'; message: string }
  | { type: 'render'; delta: RenderDelta }
  | { type: 'list'; paths: string[] | undefined }
  | { type: 'read'; text: string | undefined }
  | { type: 'ancestry'; isBehind: boolean }
  | { type: 'compare'; paths: string[] };

export type ToWorker =
  | { type: 'start'; settings: GitSettings; directory: string }
  | { type: 'call'; id: number; call: Call }
  | { type: 'abort'; id: number }
  | { type: 'answer'; question: number; answer: ClusterAnswer }
  | { type: 'login'; question: number; login: Awaited<ReturnType<AskCloud>> }
  | { type: 'retain'; keys: Retained }
  | { type: 'stop' };

export type FromWorker =
  | { id: number; result: Result }
  | { id: number; error: string; isDamage: boolean; isTooLarge: boolean }
  | { id: number; step: Step }
  | { id: number; question: number; path: string }
  | { id: number; question: number; keyService: string };
