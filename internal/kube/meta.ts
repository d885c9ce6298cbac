import * as z from 'zod';
import { isObject, type JsonObject, objectAt } from '../json.ts';

const ownerReference = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  name: z.string(),
  uid: z.string(),
  controller: z.boolean().optional(),
  blockOwnerDeletion: z.boolean().optional(),
});
export type OwnerReference = z.infer<typeof ownerReference>;

// `z.record` would copy each map, and run two schemas for each entry of each event.
const strings = z
  .custom<Record<string, string>>(
    (map) => isObject(map) && Object.values(map).every((value) => typeof value === 'string'),
  )
  .optional();

const meta = z.object({
  name: z.string(),
  namespace: z.string().optional(),
  uid: z.string().default(''),
  resourceVersion: z.string().default(''),
  generation: z.number().default(0),
  creationTimestamp: z.string().nullish(),
  deletionTimestamp: z.string().optional(),
  labels: strings,
  annotations: strings,
  finalizers: z.array(z.string()).optional(),
  ownerReferences: z.array(ownerReference).optional(),
});
export type Meta = z.infer<typeof meta>;

export function readMeta(object: JsonObject): Meta {
  return meta.parse(object.metadata);
}

/** `namespace/name`, or the name alone for the cluster scope. */
export function keyOf({ namespace, name }: { namespace?: string | undefined; name: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function controllerOf({ ownerReferences }: Meta): OwnerReference | undefined {
  return ownerReferences?.find((reference) => reference.controller);
}

export function isOwnedBy({ ownerReferences }: Meta, uid: string): boolean {
  return ownerReferences?.some((reference) => reference.uid === uid) ?? false;
}

export function ownersWithout({ ownerReferences = [] }: Meta, uid: string): OwnerReference[] {
  return ownerReferences.filter((reference) => reference.uid !== uid);
}

export function hasFinalizer({ finalizers }: Meta, finalizer: string): boolean {
  return finalizers?.includes(finalizer) ?? false;
}

/** The group of an apiVersion: empty for `v1`. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0));
}

/** A CRD's group has a dot, and one under k8s.io is not among these. */
const BUILT_IN =
  /^([^.]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

export const isBuiltInGroup = (group: string) => BUILT_IN.test(group);

export function withMetadata(object: JsonObject, metadata: JsonObject): JsonObject {
  return { ...object, metadata: { ...objectAt(object, 'metadata'), ...metadata } };
}
