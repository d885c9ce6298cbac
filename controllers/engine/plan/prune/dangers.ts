// The reasons for which a deletion needs a person's approval.
import type { ChildKind } from '../../../../api/v1alpha1/kinds.ts';
import type { Rendering } from '../../../../internal/render/types.ts';
import { firstFew } from '../../../../internal/text.ts';
import { Inventory } from '../../model/inventory.ts';
import { describeData, guardsData, holdsData } from '../../model/lifetime/data.ts';
import { innerTrackOf } from '../../model/lifetime/descendants.ts';
import { type Child, resourceName, titleOf } from '../../model/model.ts';
import { childKinds } from '../../model/scope.ts';
import { holdOn } from '../revision/holds.ts';
import { evidenceIn } from './evidence.ts';
import type { PruneInput } from './input.ts';
import { wasNeverAdopted } from './new-owners.ts';
import { lostClusterIn, remoteDeletionIn, remoteMoveIn, remoteTracksOf } from './remote-tracks.ts';

export interface DangerInput extends PruneInput {
  /** The dropped children to delete, and their descendants. */
  going: Child[];
  /** What is managed in the Namespaces, and of the CRDs, among those. */
  contents: Child[];
  weight: number;
  total: number;
}

type Danger = (input: DangerInput) => string | undefined;

const FEW = 5;

const emptyPath: Danger = ({ declared, going }) =>
  declared.objects.size === 0 && going.some(({ spec }) => !spec.hook)
    ? 'the path declares nothing'
    : undefined;

/** A chart names its objects after the release, and by default the release after the track. */
function renameAdvice(child: Child, { inventory, track }: DangerInput): string {
  const owner = inventory.trackOf(child);
  const name = owner?.key !== track.key && !owner?.spec.helm?.releaseName && owner?.status.release?.name;
  return name ? `; a renamed track keeps them with spec.helm.releaseName: ${name}` : '';
}

/** `prune: Always` covers only the track's own data, and that of inner tracks which say the same. */
const storedData: Danger = (input) => {
  const { going, track, inventory } = input;
  const data = going.filter(
    (child) => holdsData(child) && (track.spec.prune !== 'Always' || guardsData(child, inventory)),
  );
  const advice = data.map((child) => renameAdvice(child, input)).find(Boolean) ?? '';
  return data.length > 0 ? `it includes ${firstFew(data.map(describeData).sort())}${advice}` : undefined;
};

const largeShare: Danger = ({ weight, total }) =>
  weight > FEW && weight * 2 > total ? `it removes ${weight} of ${total} objects` : undefined;

const declaredContent: Danger = ({ going, contents }) => {
  const dropped = new Set(going);
  const wanted = contents.find((child) => !dropped.has(child));
  return wanted && `it would take ${resourceName(wanted)} with it, which Git has not dropped`;
};

/** A root track may declare itself. */
const theTrackItself: Danger = ({ going, inventory, track }) =>
  going.some((child) => innerTrackOf(child, inventory)?.uid === track.meta.uid)
    ? 'it includes this track itself'
    : undefined;

const ownersOf = (going: Child[], inventory: Inventory) => [
  ...new Set([
    ...going.flatMap((child) => inventory.trackOf(child) ?? []),
    ...remoteTracksOf(going, inventory),
  ]),
];

const innerTrackThatNeverPrunes: Danger = ({ going, inventory }) => {
  const track = ownersOf(going, inventory).find(({ spec }) => spec.prune === 'Never');
  return track && `it includes the objects of ${titleOf(track)}, which has prune: Never`;
};

const innerTrackOnHold: Danger = ({ going, inventory, track, now }) => {
  for (const inner of ownersOf(going, inventory)) {
    const hold = inner.key !== track.key && holdOn(inner, now);
    if (hold) return `it includes the objects of ${titleOf(inner)}, which ${hold}`;
  }
  return undefined;
};

const innerTrackOutOfSight: Danger = ({ going, inventory, scope }) => {
  const hidden = going.find((child) => {
    const inner = innerTrackOf(child, inventory);
    const needed: ChildKind[] = inner?.kind === 'GitTrack' ? [] : ['ClusterGitTrackObject'];
    return inner && ![...needed, 'GitTrackObject' as const].every((kind) => childKinds(scope).includes(kind));
  });
  return hidden && `it includes ${resourceName(hidden)}, whose objects this controller cannot count`;
};

/** The track that declared it cannot be asked, and its policy is not known. */
const neverDeclaredHere: Danger = ({ going, track }) => {
  const child = going.find((child) => wasNeverAdopted(child, track));
  return child && `${resourceName(child)} was handed over by a track that is gone or out of sight`;
};

const moveOutOfSight: Danger = ({ going, neighbourhood }) => {
  const fileFor = (rendering: Rendering | undefined, child: Child) => {
    const evidence = rendering && evidenceIn(rendering, child.meta.namespace, child);
    return evidence?.sign === 'namesake' ? undefined : evidence?.file;
  };
  for (const { now, before } of neighbourhood.changedFiles) {
    const child = going.find((child) => fileFor(now, child) && !fileFor(before, child));
    if (child)
      return `${resourceName(child)} may have moved to ${fileFor(now, child) ?? ''}, for a track that this controller cannot see. If so, that track's next sync takes it over`;
  }
  return undefined;
};

const moveInAnotherCluster: Danger = (input) => remoteMoveIn(input, input.going);

const deletionInAnotherCluster: Danger = (input) => remoteDeletionIn(input, input.going);
const lostCluster: Danger = (input) => lostClusterIn(input, input.going);

/** A force-push or a mirror that lags drops what came later, and nobody has asked for that. */
const sourceWentBack: Danger = ({ wentBack, going }) =>
  wentBack?.holdsPrune && going.some(({ spec }) => !spec.hook) ? wentBack.reason : undefined;

const changeInCluster: Danger = ({ going, clusterChange: { causes } }) =>
  causes.length > 0 && going.some(({ spec }) => !spec.hook)
    ? `it may follow from a change outside Git: ${firstFew(causes)}`
    : undefined;

/** What `prune: Guarded` adds. */
const OF_GUARDED = [emptyPath, deletionInAnotherCluster, largeShare];

/** These are about what someone else still wants, so the track's own policy cannot waive them. */
const OF_ANY_POLICY = [
  sourceWentBack,
  moveOutOfSight,
  moveInAnotherCluster,
  theTrackItself,
  declaredContent,
  innerTrackThatNeverPrunes,
  innerTrackOnHold,
  innerTrackOutOfSight,
  neverDeclaredHere,
  lostCluster,
];

export function dangerIn(input: DangerInput): string | undefined {
  const reasonsOf = (dangers: Danger[]) => dangers.flatMap((danger) => danger(input) ?? []).slice(0, 1);
  const guarded = input.track.spec.prune === 'Always' ? [] : reasonsOf(OF_GUARDED);
  return (
    [
      ...reasonsOf([storedData]),
      ...guarded,
      ...reasonsOf([changeInCluster]),
      ...reasonsOf(OF_ANY_POLICY),
    ].join(', and ') || undefined
  );
}
