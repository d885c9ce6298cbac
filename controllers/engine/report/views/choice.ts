// What a preview says of the choice of revision.
import { keyOf } from '../../../../internal/kube/meta.ts';
import { firstFew } from '../../../../internal/text.ts';
import { isFollower, titleOf, type Track } from '../../model/model.ts';
import { asPromoted } from '../../model/promotion/current.ts';
import type { Held, RevisionChoice } from '../../plan/revision/choice.ts';

function closedGates({ pendingSync: { waitsFor, opensAt }, loss, needsWindow }: Held): string[] {
  if (waitsFor === 'Validation') return ['the change does not pass validation, so none of it is applied'];
  const approval = `${loss ?? 'approval is Manual'}, so the change waits for gittrack approve`;
  const window = `the change waits until spec.windows allows it${opensAt ? `, at ${opensAt}` : ''}`;
  return [...(waitsFor === 'Approval' ? [approval] : []), ...(needsWindow ? [window] : [])];
}

/** Why the track would not go ahead with the revision that it was offered. Empty where it would. */
export function whyNotNewest(choice: RevisionChoice): string[] {
  switch (choice.state) {
    case 'invalid':
      return [`the spec is not valid, so nothing changes: ${choice.problem}`];
    case 'suspended':
      return ['the track is suspended, so nothing changes until it is resumed'];
    case 'renamed':
    case 'awaiting hand-over':
      return [
        `it takes the place of ${titleOf(choice.hold.from)}, which ${choice.hold.why}, so the change waits for gittrack resume or approve`,
      ];
    case 'awaiting promotion':
      return ['nothing has been promoted to the track yet'];
    case 'pinned':
      return ['the track is pinned, so the change waits for gittrack resume'];
    case 'rolled back':
      return ['the track is rolled back, so the change that failed waits for gittrack resume'];
    case 'held':
      return closedGates(choice);
    case 'undecided':
      return choice.waitsFor === 'recorded revision'
        ? ['the track is rolled back, and stays so if its Secrets and other objects are those that failed']
        : [];
    case 'newest':
    case 'newest unusable':
      return [];
  }
}

/** Why a follower would not take this revision yet. A working tree has none. */
export function whyNotPromoted(track: Track, revision: string | undefined): string[] {
  const isPromoted = revision !== undefined && asPromoted(track).promotion?.revision === revision;
  if (!isFollower(track) || isPromoted) return [];
  const { tracks, soak } = track.spec.follow ?? {};
  const names = tracks?.map(({ name, namespace }) => keyOf({ name, namespace }));
  const where = names ? firstFew(names) : 'its upstreams';
  return [
    `the track follows others, so the change waits until it has been healthy in ${where}${soak ? ` for ${soak}` : ''}`,
  ];
}
