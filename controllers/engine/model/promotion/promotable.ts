// What is promoted: a commit, and each remote input that both tracks name.
import { timestamp } from '../../../../api/v1alpha1/conditions.ts';
import type { Promotable, PromotedInput } from '../../../../api/v1alpha1/promotion.ts';
import type { TrackInput } from '../../../../api/v1alpha1/track-status.ts';
import { canonicalJson } from '../../../../internal/json.ts';
import type { RemoteInput } from '../../../../internal/render/types.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import type { Commit } from '../../../../internal/sources/remote.ts';
import { digest, firstFew, printable, shortSha, truncate } from '../../../../internal/text.ts';
import { isInRange } from '../../../../internal/versions.ts';

/** These say what exists now, or are the follower's own. */
const NEVER_PROMOTED = ['Branches', 'PullRequests', 'Clusters', 'ConfigMap', 'Secret'];

export const promotableInputs = (inputs: TrackInput[] = []): PromotedInput[] =>
  inputs.filter(({ kind }) => !NEVER_PROMOTED.includes(kind));

export const unlessEmpty = (inputs: PromotedInput[]) => (inputs.length > 0 ? inputs : undefined);

export function promotableOf(commit: Commit, inputs: PromotedInput[], now: number): Promotable {
  return {
    revision: commit.sha,
    tag: commit.tag,
    subject: truncate(printable(commit.subject), 100) || undefined,
    // A commit may claim any year, and one from the future would outrank all that follow it.
    committedAt: commit.time > 0 ? timestamp(new Date(Math.min(commit.time, now))) : undefined,
    inputs: unlessEmpty(inputs),
    takenAt: new Date(now).toISOString(),
  };
}

/** Without what a status records of its fate. */
export function barePromotable(one: Promotable): Promotable {
  const { revision, tag, subject, committedAt, inputs, takenAt } = one;
  return { revision, tag, subject, committedAt, inputs, takenAt };
}

const nameOf = ({ kind, name, reference }: PromotedInput) => JSON.stringify([kind, name, reference]);

/** Equal for the same commit with the same inputs. */
export const idOfPromotable = ({ revision, inputs = [] }: Pick<Promotable, 'revision' | 'inputs'>) =>
  digest(canonicalJson([revision, inputs.map((input) => nameOf(input) + input.revision).sort()])).slice(
    0,
    16,
  );

/** The same commit, and the same revision of each input that both name. */
export function agree(a: Promotable, b: Promotable): boolean {
  const differs = (ours: PromotedInput) =>
    b.inputs?.some((theirs) => theirs.revision !== ours.revision && nameOf(theirs) === nameOf(ours));
  return a.revision === b.revision && !a.inputs?.some(differs);
}

/** Where both name an input, the first has the say. */
export function withInputsOf<T extends Promotable>(first: T, { inputs = [] }: Pick<Promotable, 'inputs'>): T {
  const known = new Set(first.inputs?.map(nameOf));
  const more = inputs.filter((input) => !known.has(nameOf(input)));
  return { ...first, inputs: unlessEmpty([...(first.inputs ?? []), ...more]) };
}

export const versionIn = (revision: string) => revision.replace(/@.*/s, '');

/** Whether a track that names an input as `own` does could have resolved it to the promoted revision. */
export function fits(promoted: PromotedInput, own: Omit<PromotedInput, 'revision'>): boolean {
  if (promoted.kind.toLowerCase() !== own.kind.toLowerCase() || promoted.name !== own.name) return false;
  if (promoted.reference === own.reference) return true;
  const [chart, range = ''] = own.reference?.split(/:(.*)/s) ?? [];
  const isSameChart = promoted.kind === 'Chart' && promoted.reference?.split(':')[0] === chart;
  return isSameChart && isInRange(range, versionIn(promoted.revision));
}

/** Undefined for an input that no upstream names, which the follower resolves by itself. */
export function promotedRevisionOf(promoted: Promotable | undefined, input: RemoteInput): string | undefined {
  const own = {
    kind: input.type,
    name: truncate(displayUrl(input.url), 300),
    reference: truncate(printable(input.reference), 200) || undefined,
  };
  const fitting = promoted?.inputs?.filter((one) => fits(one, own)) ?? [];
  return (fitting.find(({ reference }) => reference === own.reference) ?? fitting[0])?.revision;
}

/** A follower's status tells nothing of the inputs that only an upstream has. */
export function narrowedTo<T extends Promotable>(promoted: T, own: TrackInput[] = []): T {
  const inputs = promoted.inputs?.filter((input) => own.some((one) => fits(input, one)));
  return { ...promoted, inputs: unlessEmpty(inputs ?? []) };
}

/** For people: the commit, and the inputs that differ from those of `before`. */
export function describePromotable({ revision, tag, inputs = [] }: Promotable, before?: Promotable): string {
  const changed = inputs
    .filter(
      (one) => one.revision !== revision && !before?.inputs?.some((old) => old.revision === one.revision),
    )
    .map(({ kind, name, reference = '', revision }) => {
      const title = kind === 'Chart' ? reference.replace(/:.*/s, '') : name.replace(/.*\//s, '');
      return `${title} ${shortSha(revision)}`;
    });
  return (tag ?? shortSha(revision)) + (changed.length > 0 ? ` with ${firstFew(changed)}` : '');
}
