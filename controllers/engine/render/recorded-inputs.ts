// Compares a track's inputs with those in its status, with no render.
import type { TrackInput } from '../../../api/v1alpha1/track-status.ts';
import { stringAt } from '../../../internal/json.ts';
import { mountOf } from '../../../internal/render/tree/mounts.ts';
import { appliedCommit, type Track } from '../model/model.ts';
import { remoteInputOf } from '../model/revisions/provenance.ts';
import { asRecorded } from '../model/revisions/recipe.ts';
import { originOfInput } from '../model/spec/origin.ts';
import { referencesOf, versionAmong } from '../model/spec/references.ts';
import { chooseImages } from './images/images.ts';
import { type Supplier, Unavailable } from './supplier.ts';

async function hasRecordedImages(supplier: Supplier, track: Track, recorded: TrackInput[]): Promise<boolean> {
  const { images = [], dueAt, isPending } = await chooseImages(supplier, track);
  if (isPending) throw new Unavailable('asking the registries', 'pending');
  if (images instanceof Unavailable || dueAt !== undefined) return false;
  return images.map(({ revision }) => revision).join() === recorded.map(({ revision }) => revision).join();
}

async function isAsRecorded(supplier: Supplier, track: Track, recorded: TrackInput): Promise<boolean> {
  const [input, entry] = [remoteInputOf(recorded), appliedCommit(track)];
  const remotes = entry && asRecorded(track, entry, 'in force')?.recorded?.remotes;
  // A status shows a URL shortened. Only the recipe tells that it is the very one that the files have named.
  if (!input || stringAt(remotes, mountOf(input)) === undefined) return false;
  return (await supplier.snapshot(originOfInput(track, input))).commit.sha === recorded.revision;
}

/** False where that cannot be told. It rejects with Unavailable for an input that is not at hand, if no other differs. */
export async function hasRecordedInputs(supplier: Supplier, track: Track): Promise<boolean> {
  const { inputs = [] } = track.status;
  const images = inputs.filter(({ kind }) => kind === 'Image');
  const answers = await Promise.allSettled([
    hasRecordedImages(supplier, track, images),
    ...referencesOf(track).map(
      async (reference) =>
        (await supplier.referenced(reference))?.version === versionAmong(inputs, reference),
    ),
    ...inputs
      .filter(({ kind }) => !['Image', 'ConfigMap', 'Secret'].includes(kind))
      .map((input) => isAsRecorded(supplier, track, input)),
  ]);
  if (answers.some((answer) => answer.status === 'fulfilled' && !answer.value)) return false;
  for (const answer of answers) if (answer.status === 'rejected') throw answer.reason;
  return true;
}
