// All that the page can ask for. No request names a path, kind or verb of the API server.
import * as z from 'zod';

const text = z.string().min(1).max(512);
/** It goes into a field selector, where a comma or an equals sign would mean more. */
const name = z.string().regex(/^[a-z0-9][a-z0-9.-]{0,252}$/, 'it is not a Kubernetes name');

/** A ClusterGitTrack has no namespace. */
export const trackRef = z.strictObject({ context: text, namespace: name.optional(), name });
export type TrackRef = z.infer<typeof trackRef>;

/** A resource is named by its child. */
const childRef = z.strictObject({ namespace: name.optional(), name });
export type ChildRef = z.infer<typeof childRef>;

export const query = z.discriminatedUnion('view', [
  z.strictObject({ view: z.literal('overview') }),
  z.strictObject({ view: z.literal('dependencies') }),
  z.strictObject({ view: z.literal('pipelines') }),
  z.strictObject({ view: z.literal('track'), track: trackRef }),
  z.strictObject({ view: z.literal('resource'), track: trackRef, child: childRef }),
  z.strictObject({
    view: z.literal('logs'),
    track: trackRef,
    child: childRef,
    pod: name,
    container: name,
    previous: z.boolean(),
  }),
]);
export type Query = z.infer<typeof query>;
export type QueryFor<Name extends Query['view']> = Extract<Query, { view: Name }>;

export const diffRequest = z.strictObject({ track: trackRef });

export const planRequest = z.strictObject({
  track: trackRef,
  action: z.enum(['sync', 'suspend', 'resume', 'approve', 'approve-prune', 'promote', 'rollback']),
  /** For a rollback: the `pin` of an entry of the history. The default is the last healthy revision. */
  to: text.optional(),
});
export type PlanRequest = z.infer<typeof planRequest>;
export type Action = PlanRequest['action'];

export const confirmRequest = planRequest.extend({ plan: text });
export type ConfirmRequest = z.infer<typeof confirmRequest>;
