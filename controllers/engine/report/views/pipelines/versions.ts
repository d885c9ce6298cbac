// What a track of a pipeline runs, what comes next, and what that waits for.
import type { AwaitedPromotion, Promotable } from '../../../../../api/v1alpha1/promotion.ts';
import type { PendingSync } from '../../../../../api/v1alpha1/revisions.ts';
import { shortSha } from '../../../../../internal/text.ts';
import type { Track } from '../../../model/model.ts';
import { currentOf } from '../../../model/promotion/current.ts';
import { describePromotable, versionIn } from '../../../model/promotion/promotable.ts';
import { imagesAmong } from '../../../model/revisions/images.ts';
import { pinOf } from '../../../model/revisions/pin.ts';
import { waitsForDependency } from '../../../plan/dependencies.ts';
import { approvalsOf } from '../approvals.ts';

export type Upcoming = {
  /** Unset where nothing newer is in sight. */
  version: string | undefined;
  waitsFor:
    AwaitedPromotion['waitsFor'] | PendingSync['waitsFor'] | 'Resume' | 'Dependency' | 'Image' | 'Start';
  /** It follows the version, or stands alone. */
  text: string;
  /** When an upstream took it. */
  since?: string | undefined;
  /** When the wait ends by itself. */
  until?: string | undefined;
  /** Names it for `promote`, where that can go past the wait. */
  promoteAs?: string | undefined;
};

const versionText = (commit: string, chart: string | undefined, images: string | undefined) =>
  [commit, chart && chart !== commit && `chart ${chart}`, images].filter(Boolean).join(', ');

/** The commit, with the versions of the track's chart and images. */
export function runningVersionOf({ status }: Track): string | undefined {
  const { revision = status.revision, chart, images } = status.history?.[0] ?? {};
  const tag = revision === status.revision ? status.tag : undefined;
  return revision ? versionText(tag ?? shortSha(revision), chart, images) : undefined;
}

function versionOf({ spec }: Track, { revision, tag, inputs }: Omit<Promotable, 'takenAt'>): string {
  const chart = inputs?.find(
    ({ kind, reference }) => kind === 'Chart' && reference?.split(':')[0] === spec.helm?.chart?.name,
  );
  return versionText(tag ?? shortSha(revision), chart && versionIn(chart.revision), imagesAmong(inputs));
}

const GATES = {
  Approval: 'waits for approval',
  Window: 'waits for a window',
  Validation: 'does not pass validation',
};

function ownWait(track: Track): Pick<Upcoming, 'waitsFor' | 'text' | 'until'> {
  const { pendingSync, rollback } = track.status;
  if (track.spec.suspend || pinOf(track) || (rollback && !pendingSync))
    return { waitsFor: 'Resume', text: 'waits until the track is resumed' };
  if (pendingSync && !approvalsOf(track).isChangeApproved) {
    const { waitsFor, opensAt } = pendingSync;
    return { waitsFor, text: GATES[waitsFor], until: waitsFor === 'Window' ? opensAt : undefined };
  }
  return waitsForDependency(track)
    ? { waitsFor: 'Dependency', text: 'waits for a dependency' }
    : { waitsFor: 'Start', text: 'has not begun yet' };
}

/** What the track may have, and its own gates hold. */
function heldByItself(track: Track): Upcoming[] {
  const { pendingSync, follow: { offered } = {}, images = [] } = track.status;
  const held = offered ?? (pendingSync && { revision: pendingSync.revision });
  if (!held) return [];
  // An offer lacks the images that the track has not run yet, or chooses by itself.
  const chosen = images.flatMap(({ name, chosen }) =>
    chosen ? { kind: 'Image', name, revision: chosen } : [],
  );
  const others = offered?.inputs?.filter(({ kind }) => kind !== 'Image' || chosen.length === 0) ?? [];
  const version = versionOf(track, { ...held, inputs: [...others, ...chosen] });
  return [{ version, ...ownWait(track), since: offered?.takenAt }];
}

/** Several revisions share a commit where only an image or a chart has changed. */
function nameForPromotion(next: Promotable, current: Promotable | undefined): string {
  const isNew = ({ revision }: { revision: string }) =>
    !current?.inputs?.some((old) => old.revision === revision);
  const changed = next.revision === current?.revision ? next.inputs?.find(isNew) : undefined;
  if (!changed) return next.revision;
  // A tag such as `latest` stands for each of its digests.
  const version = versionIn(changed.revision);
  return current?.inputs?.some((old) => versionIn(old.revision) === version) ? changed.revision : version;
}

function heldByUpstreams(track: Track): Upcoming[] {
  const { waiting } = track.status.follow ?? {};
  if (!waiting) return [];
  const { waitsFor, message, next, until } = waiting;
  if (!next) return [{ version: undefined, waitsFor, text: message }];
  const current = currentOf(track);
  const name = `${describePromotable(next, current)} `;
  const words = message.startsWith(name) ? message.slice(name.length) : `is held. ${message}`;
  return [
    {
      version: versionOf(track, next),
      waitsFor,
      text: waitsFor === 'Soak' && waiting.track ? `soaks in ${waiting.track}` : words,
      since: next.takenAt,
      until,
      promoteAs: track.spec.suspend || pinOf(track) ? undefined : nameForPromotion(next, current),
    },
  ];
}

const heldImages = ({ status }: Track): Upcoming[] =>
  (status.images ?? []).flatMap(({ chosen, message }) =>
    chosen && message ? { version: undefined, waitsFor: 'Image', text: message } : [],
  );

/** The nearest first. */
export const upcomingFor = (track: Track): Upcoming[] => [
  ...heldByItself(track),
  ...heldByUpstreams(track),
  ...heldImages(track),
];
