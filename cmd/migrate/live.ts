// Reads the old tool's objects as they were before a take-over changed them, so that a second run converts the same.
import * as z from 'zod';
import { GROUP } from '../../api/v1alpha1/keys.ts';
import { type Identity, servedKindOf } from '../../controllers/engine/index.ts';
import { type JsonObject, objectAt, parseJson, stringAt } from '../../internal/json.ts';
import { Client } from '../../internal/kube/client.ts';
import { Catalog, type ServedKind } from '../../internal/kube/discovery.ts';
import { keyOf, readMeta } from '../../internal/kube/meta.ts';
import { find, listAll, type Selection } from '../../internal/kube/objects.ts';
import { patched } from '../../internal/merge-patch.ts';

/** Holds the merge patch that undoes the take-over's changes to the object. */
export const UNDO = `${GROUP}/undo-take-over`;

const anything = z.unknown().optional();
/** All that a take-over changes. Whoever may edit the object can write the annotation, and must gain no account or name by it. */
const undoable = z.strictObject({
  metadata: z
    .strictObject({
      annotations: anything,
      finalizers: anything,
      labels: z.strictObject({ owner: anything }).optional(),
    })
    .optional(),
  spec: z
    .strictObject({
      suspend: anything,
      prune: anything,
      deletionPolicy: anything,
      syncPolicy: anything,
      ignoreDifferences: anything,
      ignoreApplicationDifferences: anything,
      template: z.strictObject({ metadata: anything }).nullish(),
    })
    .nullish(),
});

export function undoOf(object: JsonObject): JsonObject {
  try {
    const undo = objectAt(parseJson(stringAt(object, 'metadata', 'annotations', UNDO) ?? '{}'));
    undoable.parse(undo);
    return undo;
  } catch {
    throw new Error(`the annotation ${UNDO} of ${keyOf(readMeta(object))} is damaged: remove it`);
  }
}

export class LiveObjects {
  constructor(
    readonly client: Client,
    readonly catalog: Catalog,
  ) {}

  /** Undefined where the cluster does not serve the kind. */
  typeOf(group: string, kind: string): ServedKind | undefined {
    return servedKindOf(this.catalog, { group, kind });
  }

  async list(group: string, kind: string, selection: Selection = {}): Promise<JsonObject[]> {
    const type = this.typeOf(group, kind);
    return type
      ? (await listAll(this.client, type, selection)).map((object) => patched(object, undoOf(object)))
      : [];
  }

  async find(identity: Identity): Promise<JsonObject | undefined> {
    const type = servedKindOf(this.catalog, identity);
    const object = type && (await find(this.client, type, identity));
    return object && patched(object, undoOf(object));
  }
}
