// What an apply works with. A write and its dry run take the same steps, and differ only in their `Requests`.
import type { ChildSpec } from '../../../api/v1alpha1/child.ts';
import { FIELD_MANAGER } from '../../../api/v1alpha1/keys.ts';
import { canonicalJson, type JsonObject, stringAt } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { collectionPath, type ResourceType } from '../../../internal/kube/objects.ts';
import type { Child } from '../model/model.ts';
import type { Target } from '../model/resource/target.ts';
import type { Wanted } from './intent.ts';

/** What an apply sends about one resource. Each write takes the resource as it was last seen, and returns it as it is then. */
export interface Requests {
  isAutoscaled(): Promise<boolean>;
  /** Undefined where there is no dry run. */
  dryRunApply(live: JsonObject, intent: JsonObject): Promise<JsonObject | undefined>;
  dryRunCreate(object: JsonObject): Promise<JsonObject | undefined>;
  /** A JSON merge patch. */
  patch(live: JsonObject, change: JsonObject): Promise<JsonObject>;
  apply(live: JsonObject, intent: JsonObject, dryRunResult: JsonObject | undefined): Promise<JsonObject>;
  /** Deletes the resource, and creates it anew. */
  replace(live: JsonObject): Promise<JsonObject>;
}

export interface Apply {
  target: Wanted & Pick<Target, 'strategy' | 'protection' | 'data'>;
  /** Unset in the dry run of an object that is yet to get one. */
  child: Child | undefined;
  hook: ChildSpec['hook'];
  /** The manifest is the one that was last applied, so any difference is someone else's doing. */
  isUnchanged: boolean;
  requests: Requests;
}

export function dryRunCreate(writer: Client, type: ResourceType, object: JsonObject): Promise<JsonObject> {
  return writer.send({
    method: 'POST',
    path: collectionPath(type, stringAt(object, 'metadata', 'namespace')),
    query: { dryRun: 'All', fieldManager: FIELD_MANAGER, fieldValidation: 'Strict' },
    body: canonicalJson(object),
  });
}
