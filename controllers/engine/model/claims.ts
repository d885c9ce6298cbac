// The annotations by which tracks tell each other who wants a child.
import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import { controllerOf } from '../../../internal/kube/meta.ts';
import { asTrackKind, type Child, mayOwn, ownerOf, type Track, type TrackRef } from './model.ts';

/** A track that declares a resource whose child another track owns. */
export interface Claim extends TrackRef {
  /** Whether its manifest protects the resource from deletion. */
  protects: boolean;
}

const PROTECTED = 'protected';

export function claimValue({ kind, meta }: Track, protects: boolean): string {
  return [kind, meta.name, ...(protects ? [PROTECTED] : [])].join('/');
}

export function claimsOn({ meta }: Child): Claim[] {
  const { annotations = {} } = meta;
  const keys = Object.keys(annotations).filter((key) => key.startsWith(ChildAnnotation.claimPrefix));
  return keys.flatMap((key) => {
    const [kindText, name = '', flag] = annotations[key]?.split('/') ?? [];
    const kind = asTrackKind(kindText);
    const uid = key.slice(ChildAnnotation.claimPrefix.length);
    return kind ? { kind, name, uid, protects: flag === PROTECTED } : [];
  });
}

/** The UID of the track that the child was handed to, until some track has adopted it. */
export function handedTo({ meta }: Child): string | undefined {
  return controllerOf(meta) ? undefined : meta.annotations?.[ChildAnnotation.handedTo];
}

export const awaitedBy = ({ meta }: Child) => meta.annotations?.[ChildAnnotation.awaitedBy];

/** The value of the annotation that names the track which last wrote a child. */
export const writerValue = ({ kind, meta }: Track) => `${kind}/${meta.name}`;

export function wasLastWrittenBy({ meta }: Child, track: Track): boolean {
  return meta.annotations?.[ChildAnnotation.track] === writerValue(track) && mayOwn(track, meta.namespace);
}

/** Whether the track owns the child, or was handed it. */
export function belongsTo(child: Child, track: Track): boolean {
  const { uid } = track.meta;
  return mayOwn(track, child.meta.namespace) && (ownerOf(child)?.uid === uid || handedTo(child) === uid);
}
