import type { JsonObject } from '../../../../internal/json.ts';

/** An ApplicationSet, or an Application that none has generated. */
export interface Found {
  kind: string;
  namespace: string;
  name: string;
  object: JsonObject;
  /** The Applications that an ApplicationSet has in the cluster. */
  generated: JsonObject[];
  /** The one that declares it. In the cluster, this may lead in a circle. */
  parent?: Found | undefined;
  /** The name of the Application that declares it, which a parent that is an ApplicationSet has generated. */
  declaredIn?: string | undefined;
  /** What is wrong with its files. */
  fault?: string | undefined;
}
