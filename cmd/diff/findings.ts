import {
  type Child,
  hiddenValuesOf,
  type Identity,
  liveHiddenFieldsOf,
  objectOf,
  type RevisionChoice,
} from '../../controllers/engine/index.ts';
import type { JsonObject } from '../../internal/json.ts';
import { valuesAt } from '../../internal/render/manifests/hidden.ts';
import type { Manifest } from '../../internal/render/types.ts';

/** `unknown` is for an object that Git drops in one place, and may declare in another that cannot be read. */
export const ACTIONS = [
  'create',
  'update',
  'recreate',
  'adopt',
  'hand over',
  'release',
  'prune',
  'hold',
  'unknown',
  'run',
] as const;

export interface Change {
  action: (typeof ACTIONS)[number];
  /** The title of the track that would do it. */
  track?: string;
  /** Set in another cluster: the Secret by which each hub on the way there reaches the next. */
  through?: { namespace: string; name: string }[];
  identity: Identity;
  file: string | undefined;
  note?: string | undefined;
  /** With a Secret's values still in them. */
  before?: JsonObject | undefined;
  after?: JsonObject | undefined;
  /** Unset, `before` is the live object. */
  beforeFrom?: 'applied' | 'base' | undefined;
  /** What else must not be shown, since it came from a Secret or an encrypted file. */
  hidden?: { pointers: string[]; values: string[] };
}

export interface Findings {
  changes: Change[];
  errors: string[];
  notes: string[];
  /** The first step of the plan, and why the changes would not begin now. A report has it if it is of one track. */
  outlook?: { choice: RevisionChoice; wait: string | undefined } | undefined;
}

export interface Restart {
  identity: Identity;
  track: string;
  /** In words that follow "because". */
  reason: string;
}

export interface NotCompared {
  track: string;
  reason: string;
  /** False where neither the track's spec nor its files are among what changes. */
  isAffected: boolean;
}

/** All that `diff` has to say. */
export interface Report extends Findings {
  comparison: 'dry run' | 'read-only' | 'revisions';
  /** Undefined for a working tree. */
  revision: string | undefined;
  /** The commit that stands in for the cluster. */
  base?: string;
  /** The titles of the tracks that were looked at. */
  tracks: string[];
  restarts: Restart[];
  notCompared: NotCompared[];
  /** `values` are JSON pointers. */
  encryptedFiles: { file: string; state: 'added' | 'changed' | 'removed'; values: string[] }[];
}

/** The child knows where the last values are, and the manifest where the next go. */
export function hiddenIn(child: Child | undefined, manifest?: Manifest): Change['hidden'] {
  const next = manifest?.hidden ? valuesAt(objectOf(manifest), manifest.hidden) : [];
  return {
    pointers: [...liveHiddenFieldsOf(child), ...(manifest?.hidden ?? [])],
    values: [...(child ? hiddenValuesOf(child) : []), ...next],
  };
}
