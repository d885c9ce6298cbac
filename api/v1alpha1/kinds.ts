import type * as z from 'zod';
import { childSpec, childStatus } from './child.ts';
import { API_VERSION } from './keys.ts';
import { trackStatus } from './track-status.ts';
import { clusterGitTrackSpec, gitTrackSpec } from './track.ts';

export type TrackKind = 'GitTrack' | 'ClusterGitTrack';
export type ChildKind = 'GitTrackObject' | 'ClusterGitTrackObject';

interface Column {
  name: string;
  type: 'string' | 'integer' | 'date';
  jsonPath: string;
  /** 1 shows the column only with `-o wide`. */
  priority?: 1;
}

export interface KindDefinition {
  apiVersion: string;
  plural: string;
  namespaced: boolean;
  shortName: string;
  description: string;
  spec: z.ZodType;
  status: z.ZodType;
  columns: Column[];
}

const conditionPath = (type: string, field: string) => `.status.conditions[?(@.type=="${type}")].${field}`;
const age: Column = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };

const track = {
  apiVersion: API_VERSION,
  status: trackStatus,
  columns: [
    { name: 'Repository', type: 'string', jsonPath: '.spec.repository', priority: 1 },
    { name: 'Reference', type: 'string', jsonPath: '.spec.reference' },
    { name: 'Ready', type: 'string', jsonPath: conditionPath('Ready', 'status') },
    { name: 'Revision', type: 'string', jsonPath: '.status.revision' },
    { name: 'Children Created', type: 'integer', jsonPath: '.status.objectsApplied' },
    { name: 'Resources Discovered', type: 'integer', jsonPath: '.status.objectsDiscovered' },
    { name: 'Resources Ignored', type: 'integer', jsonPath: '.status.objectsIgnored' },
    { name: 'Children In Sync', type: 'integer', jsonPath: '.status.objectsInSync' },
    age,
    { name: 'Message', type: 'string', jsonPath: conditionPath('Ready', 'message'), priority: 1 },
  ],
} satisfies Partial<KindDefinition>;

/** Each has one writer. Tracking its fields one by one would cost the API server time at every write of a child. */
const ATOMIC = { 'x-kubernetes-map-type': 'atomic' };

const child = {
  apiVersion: API_VERSION,
  spec: childSpec.meta(ATOMIC),
  status: childStatus.meta(ATOMIC),
  columns: [
    { name: 'In Sync', type: 'string', jsonPath: conditionPath('ObjectInSync', 'status') },
    age,
    { name: 'Message', type: 'string', jsonPath: conditionPath('ObjectInSync', 'message'), priority: 1 },
  ],
} satisfies Partial<KindDefinition>;

export const KINDS: Record<TrackKind | ChildKind, KindDefinition> = {
  GitTrack: {
    ...track,
    plural: 'gittracks',
    namespaced: true,
    shortName: 'gt',
    description: 'Syncs a folder of a Git repository into its own namespace.',
    spec: gitTrackSpec,
  },
  ClusterGitTrack: {
    ...track,
    plural: 'clustergittracks',
    namespaced: false,
    shortName: 'cgt',
    description: 'Syncs a folder of a Git repository into any namespace and the cluster scope.',
    spec: clusterGitTrackSpec,
  },
  GitTrackObject: {
    ...child,
    plural: 'gittrackobjects',
    namespaced: true,
    shortName: 'gto',
    description: 'Keeps one namespaced resource as its manifest declares it, and owns it.',
  },
  ClusterGitTrackObject: {
    ...child,
    plural: 'clustergittrackobjects',
    namespaced: false,
    shortName: 'cgto',
    description: 'Keeps one cluster-scoped resource as its manifest declares it, and owns it.',
  },
};
