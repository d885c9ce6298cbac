// Tracks and children as the reconcilers and the command line see them.
import * as z from 'zod';
import { childSpec, type ChildSpec, childStatus, type ChildStatus } from '../../../api/v1alpha1/child.ts';
import { type Condition, conditionOf } from '../../../api/v1alpha1/conditions.ts';
import {
  API_VERSION,
  ChildAnnotation,
  GROUP,
  PUSH_SUFFIX,
  TrackAnnotation,
} from '../../../api/v1alpha1/keys.ts';
import type { ChildKind, TrackKind } from '../../../api/v1alpha1/kinds.ts';
import type { Promotion } from '../../../api/v1alpha1/promotion.ts';
import type { RecordedRevision } from '../../../api/v1alpha1/revisions.ts';
import { trackStatus, type TrackStatus } from '../../../api/v1alpha1/track-status.ts';
import { clusterGitTrackSpec, type TrackSpec } from '../../../api/v1alpha1/track.ts';
import { at, type Json, type JsonObject, objectAt, stringAt } from '../../../internal/json.ts';
import {
  controllerOf,
  groupOf,
  keyOf,
  type Meta,
  type OwnerReference,
  readMeta,
} from '../../../internal/kube/meta.ts';
import type { Commit } from '../../../internal/sources/remote.ts';
import { decodeDataOrEmpty } from './child-data.ts';
import { childKindOf, describe, type Identity, identityOf, idOf, parseResourceRef } from './identity.ts';
import { passedOnValues } from './passed-on-values.ts';

export interface Track {
  kind: TrackKind;
  /** `namespace/name`, or the name of a ClusterGitTrack. */
  key: string;
  meta: Meta;
  spec: TrackSpec;
  status: TrackStatus;
  /** Why the stored spec cannot be read. `spec` is then blank. */
  invalid?: string;
  /** What the track that declares this one has filled into `spec` from a Secret or an encrypted file. */
  hiddenValues?: string[] | undefined;
  /** Set where this stands for the track at a revision that its status records. `spec` is then that of the time. */
  recorded?: Recorded;
  /** Set where this stands for a follower at the revision that it may have, which then counts as its newest. */
  promotion?: Promotion | undefined;
  /** Commits that changed nothing for the track, and that its status lacks. `last` came after `status.revision`. */
  unrecorded?: { last: Commit | undefined; revisions: string[] };
  /** Where the reference has been since `status.revision`, whatever that commit changes for the track. */
  seen?: SeenCommit | undefined;
}

export type SeenCommit = Pick<Commit, 'sha' | 'time'>;

export interface Recorded extends RecordedRevision {
  /** `in force` is what the track goes on with while a newer revision, which is `pending`, waits. */
  role: 'rollback' | 'in force' | 'pending';
  /** The revisions of the remote inputs, by `mountOf`. */
  remotes: Record<string, string>;
  tag?: string | undefined;
  /** The `.Release.Revision` that it had. */
  releaseRevision?: number | undefined;
}

/** Whether the track is planned for an earlier revision than its newest. */
export const isEarlier = ({ recorded }: Track) => recorded !== undefined && recorded.role !== 'pending';

/** Whether the status is about an earlier revision or spec than the newest. */
export const staysBehind = ({ status }: Track) =>
  (status.pendingSync ?? status.rollback ?? status.pinnedTo) !== undefined;

/** Whether the track takes what is promoted, and not what its reference leads to. */
export const isFollower = ({ meta, spec }: Track) =>
  spec.follow !== undefined || meta.annotations?.[TrackAnnotation.followDecision] !== undefined;

/** The key of the track that an entry of `dependsOn` or `follow.tracks` names. */
export const keyOfNamed = (
  { kind, name }: { kind?: string | undefined; name: string },
  namespace?: string,
) => (kind === 'ClusterGitTrack' ? name : keyOf({ namespace, name }));

/** Unlike an upstream, a GitTrack's dependency is never in another namespace. */
export function dependencyKeys({ meta, spec }: Track): string[] {
  return (spec.dependsOn ?? []).map((one) => keyOfNamed(one, meta.namespace ?? one.namespace));
}

/** What a new commit is compared with. */
export const lastRevisionOf = ({ unrecorded, status }: Track) => unrecorded?.last?.sha ?? status.revision;

/** The history's entry for the revision that the track has applied. */
export const appliedCommit = ({ status }: Track) =>
  status.history?.find(({ revision }) => revision === status.revision);

/** What stays in force while a change waits. A gate that is new begins with what the track has applied. */
export const inForceOf = ({ status }: Track) => status.acceptedSync ?? status.history?.[0];

export interface Child {
  kind: ChildKind;
  key: string;
  meta: Meta;
  spec: ChildSpec;
  status: ChildStatus;
  /** Unknown for a hand-written child whose data cannot be read. */
  identity: Identity | undefined;
  id: string | undefined;
}

export type Owner = Track | Child;

const BLANK_SPEC = clusterGitTrackSpec.parse({ repository: '', reference: '' });

/** A field or list item that does not parse, such as one of a later release, costs only itself. */
function readStatus<T>(schema: z.ZodType<T>, stored: Json | undefined): T {
  const status = objectAt(stored);
  const { data, error } = schema.safeParse(status);
  if (!error) return data;
  const [field, index] = error.issues[0]?.path ?? [];
  const value = at(status, String(field));
  const rest = Array.isArray(value) && typeof index === 'number' ? value.toSpliced(index, 1) : undefined;
  return readStatus(schema, { ...status, [String(field)]: rest });
}

export function readTrack(object: JsonObject): Track {
  const meta = readMeta(object);
  const spec = clusterGitTrackSpec.safeParse(object.spec);
  return {
    kind: meta.namespace === undefined ? 'ClusterGitTrack' : 'GitTrack',
    key: keyOf(meta),
    meta,
    spec: spec.data ?? BLANK_SPEC,
    status: readStatus(trackStatus, object.status),
    invalid: spec.error?.issues
      .map((issue) => `${['spec', ...issue.path].join('.')}: ${issue.message}`)
      .join('; '),
    hiddenValues: passedOnValues(object),
  };
}

/** The identity that a child's manifest itself declares. */
export function identityInData(data: string, namespace: string | undefined): Identity | undefined {
  const object = decodeDataOrEmpty(data);
  const [apiVersion, kind] = [stringAt(object, 'apiVersion'), stringAt(object, 'kind')];
  const name = stringAt(object, 'metadata', 'name');
  return apiVersion && kind && name ? identityOf(apiVersion, kind, namespace, name) : undefined;
}

export function readChild(object: JsonObject): Child {
  const meta = readMeta(object);
  const spec = childSpec.safeParse(object.spec).data ?? { name: '', kind: '', data: '' };
  const ref = meta.annotations?.[ChildAnnotation.resource] ?? '';
  const identity = parseResourceRef(ref, meta.namespace) ?? identityInData(spec.data, meta.namespace);
  return {
    kind: childKindOf({ namespace: meta.namespace }),
    key: keyOf(meta),
    meta,
    spec,
    status: readStatus(childStatus, object.status),
    identity,
    id: identity && idOf(identity),
  };
}

export function referenceTo({ kind, meta: { name, uid } }: Owner): OwnerReference {
  return { apiVersion: API_VERSION, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

export interface TrackRef {
  kind: TrackKind;
  name: string;
  uid: string;
}

export const asTrackKind = (kind: string | undefined) =>
  kind === 'GitTrack' || kind === 'ClusterGitTrack' ? kind : undefined;

/** The track that controls the child. */
export function ownerOf(child: Child): TrackRef | undefined {
  const reference = controllerOf(child.meta);
  const kind = asTrackKind(reference?.kind);
  if (!reference || !kind || groupOf(reference.apiVersion) !== GROUP) return undefined;
  return { kind, name: reference.name, uid: reference.uid };
}

/** The kind of track that owns the child or last wrote it. Undefined for a hand-written one. */
export function trackKindOf(child: Child): TrackKind | undefined {
  return ownerOf(child)?.kind ?? asTrackKind(child.meta.annotations?.[ChildAnnotation.track]?.split('/')[0]);
}

export const fileOf = ({ meta }: Child) => meta.annotations?.[ChildAnnotation.file];

/** Whether an owner reference from the namespace to the track would be valid. */
export function mayOwn(track: Track, namespace: string | undefined): boolean {
  return track.kind === 'ClusterGitTrack' || track.meta.namespace === namespace;
}

/** What the child's status says of its current spec. An answer about an older spec does not count. */
export function answerOf({ meta, status }: Child): Condition | undefined {
  return status.observedGeneration === meta.generation ? conditionOf(status, 'ObjectInSync') : undefined;
}

/** With these the manifest was accepted, and something else happened to the resource afterwards. */
const AFTER_ACCEPTANCE: (string | undefined)[] = ['DriftDetected', 'FieldContested', 'JobFailed'];

/** Whether the child has answered that its manifest is not applied. */
export function isRefused(child: Child): boolean {
  const answer = answerOf(child);
  return answer !== undefined && answer.status !== 'True' && !AFTER_ACCEPTANCE.includes(answer.reason);
}

export function isReady({ meta, status }: Track): boolean {
  return status.observedGeneration === meta.generation && conditionOf(status, 'Ready')?.status === 'True';
}

/** How logs and the command line name a track: `shop/web`, or `cluster/web` for a ClusterGitTrack. */
export function trackName({ meta }: Track): string {
  return `${meta.namespace ?? 'cluster'}/${meta.name}`;
}

/** For people: `GitTrack shop/web`. */
export const identityOfTrack = ({ kind, meta }: Track): Identity =>
  identityOf(API_VERSION, kind, meta.namespace, meta.name);

export const trackKindOfKey = (key: string): TrackKind =>
  key.includes('/') ? 'GitTrack' : 'ClusterGitTrack';

export const titleOf = ({ kind, key }: Track) => `${kind} ${key}`;

/** The child's resource for people, or the child itself where that is unknown. */
export function resourceName(child: Child): string {
  return describe(
    child.identity ?? { kind: child.kind, namespace: child.meta.namespace, name: child.meta.name },
  );
}

/** For the start of a kubectl command: `gittrack web -n shop`. */
export function kubectlTarget({ kind, meta }: Owner): string {
  return `${kind.toLowerCase()} ${meta.name}${meta.namespace ? ` -n ${meta.namespace}` : ''}`;
}

/** The track as a gittrack command takes it: `web -n shop`, or `cluster/web`. */
export function asArguments({ meta: { name, namespace } }: Track): string {
  return namespace ? `${name} -n ${namespace}` : `cluster/${name}`;
}

/** Whether the status shows that this revision of this very spec has been applied, or at least attempted. */
export function hasApplied(track: Track, revision: string): boolean {
  const { meta, status, recorded } = track;
  if (recorded)
    return (
      isEarlier(track) && status.revision === revision && status.history?.[0]?.recipe === recorded.recipe
    );
  if (staysBehind(track)) return false;
  const parsed = conditionOf(status, 'FilesParsed')?.status ?? 'Unknown';
  return (
    status.revision === revision && status.observedGeneration === meta.generation && parsed !== 'Unknown'
  );
}

/** Whether a person has asked for a sync since the status was last written. */
export function isNewRequest({ status }: Track, token: string | undefined): boolean {
  return token !== undefined && token !== status.lastHandledReconcileAt && !token.endsWith(PUSH_SUFFIX);
}
