// Asks the controller's own choice of revision whether the previewed one would go ahead.
import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import {
  type Child,
  DONE,
  fingerprintOf,
  foreseeChoice,
  holdAmong,
  innerTrackOf,
  rootBlockerOf,
  type Track,
  waitsForDependency,
  whyNotNewest,
  whyNotPromoted,
} from '../../../controllers/engine/index.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import type { Findings } from '../findings.ts';
import type { Planned } from './planned.ts';

/** The cluster does not show yet that Git removes an input, which would make it a lost one. */
function withoutInputs(track: Track, outgoing: Child[]): Track {
  const inputs = track.status.inputs?.filter(
    ({ kind, name }) => !outgoing.some(({ identity }) => identity?.kind === kind && keyOf(identity) === name),
  );
  return { ...track, status: { ...track.status, inputs } };
}

export function addChoice(
  { input, declared, plan }: Omit<Planned, 'planWith'>,
  [...outgoing]: Iterable<Child>,
  found: Findings,
): void {
  const { track, files, inventory } = input;
  const going = outgoing.flatMap((child) => innerTrackOf(child, inventory)?.track ?? []);
  const choice = foreseeChoice(withoutInputs(track, outgoing), {
    inventory,
    inheritedHold: holdAmong(going, track, declared, inventory),
    refusals: found.errors,
    now: files.recipe ? undefined : Date.now(),
    newest: {
      is: 'rendered',
      commit: { sha: files.revision ?? '', subject: '', author: '', time: 0 },
      recipe: { id: '' },
      fingerprint: fingerprintOf(track, declared, files.source, input),
      source: files.source,
      fetch: DONE,
      declared,
      plan: () => plan,
    },
  });
  const reasons = [...whyNotPromoted(track, files.revision), ...whyNotNewest(choice)];
  if (found.changes.length > 0 || choice.state === 'suspended' || choice.state === 'renamed')
    found.notes.push(...reasons);
  if (choice.state === 'renamed' && !choice.hold.suspend)
    found.notes.push(
      'it also gets the objects that only the earlier revision declares, so those need no approval',
    );
  // A dependency that only lacks this commit gets it with the same fetch.
  const blocker = rootBlockerOf(track, inventory);
  // Of a track that the user may not list, only the controller can tell.
  const blocked = blocker?.isUnseen
    ? waitsForDependency(track)
      ? conditionOf(track.status, 'Ready')?.message
      : undefined
    : blocker && plan.dependencyWait?.message;
  found.outlook = { choice, wait: reasons[0] ?? blocked };
}
