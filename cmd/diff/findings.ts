import { hiddenFieldsOf, hiddenValuesOf } from '../../controllers/core/model/hidden-fields.ts';
import type { Identity } from '../../controllers/core/model/identity.ts';
import type { Child } from '../../controllers/core/model/model.ts';
import { objectOf } from '../../controllers/core/plan/desired.ts';
import type { JsonObject } from '../../internal/json.ts';
import { valuesAt } from '../../internal/render/manifests/hidden.ts';
import type { Manifest } from '../../internal/render/types.ts';

export interface Change {
  action: 'create' | 'update' | 'recreate' | 'adopt' | 'hand over' | 'release' | 'prune' | 'hold' | 'run';
  identity: Identity;
  file: string | undefined;
  note?: string | undefined;
  /** With a Secret's values still in them. */
  before?: JsonObject | undefined;
  after?: JsonObject | undefined;
  /** What else must not be shown, since it came from a Secret or an encrypted file. */
  hidden?: { pointers: string[]; values: string[] };
}

export interface Findings {
  changes: Change[];
  errors: string[];
  notes: string[];
}

/** The child knows where the last values are, and the manifest where the next go. */
export function hiddenIn(child: Child | undefined, manifest?: Manifest): Change['hidden'] {
  const next = manifest?.hidden ? valuesAt(objectOf(manifest), manifest.hidden) : [];
  return {
    pointers: [...hiddenFieldsOf(child), ...(manifest?.hidden ?? [])],
    values: [...(child ? hiddenValuesOf(child) : []), ...next],
  };
}
