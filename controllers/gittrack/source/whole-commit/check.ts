// Keeps a track from combining the files of one commit with the spec or inputs that another commit gave it.
import { posix } from 'node:path';
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { ChildAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { isTouched } from '../../../../internal/render/delta.ts';
import { areTouched } from '../../../../internal/render/tree/paths-read.ts';
import type { Rendering } from '../../../../internal/render/types.ts';
import { instant, msSince } from '../../../../internal/runtime/clock.ts';
import type { Snapshot } from '../../../../internal/sources/types.ts';
import { shortSha } from '../../../../internal/text.ts';
import {
  asToldTo,
  causeIn,
  compareChildren,
  describe,
  followSameReference,
  isExactRevision,
  isFollower,
  isSameChange,
  lastRevisionOf,
  type OpenStep,
  originAt,
  Principal,
  referencesOf,
  renderedFrom,
  staysBehind,
  titleOf,
  type Track,
  Unavailable,
  versionAmong,
} from '../../../engine/index.ts';
import type { Inputs } from '../fetch/inputs.ts';
import { renderOtherTrack } from '../render/other-track.ts';
import type { RenderedRevision, SourceContext } from '../render/renderings.ts';
import { Comparison, type Mismatch } from './comparison.ts';
import { type Given, givenInput, givenSpec } from './given.ts';
import { halfWrittenIn } from './other-references.ts';

export interface CheckContext extends SourceContext {
  /** What another track last rendered, so that reading its folder costs only what changed. */
  renderingOf: (trackKey: string) => Rendering | undefined;
  /** Makes the track fetch, in whichever process it runs. */
  askToFetch: (track: Track, sha: string) => void;
}

/** `step` is unset while the answer itself is on its way. */
export interface Incomplete {
  step: OpenStep | undefined;
  forMs: number;
}

interface Question {
  principal: Principal;
  track: Track;
  revision: RenderedRevision;
  askedAt: number;
}

export class WholeCommitCheck {
  /** The last commit, spec and inputs that were asked about, and the tracks that were asked to fetch for them. */
  #last: { subject: string; since: number; isWhole: boolean; asked: Set<string> } | undefined;
  #renderings = new Map<string, Rendering>();

  constructor(
    private readonly context: CheckContext,
    private readonly inputs: Inputs,
  ) {}

  /** Undefined when the revision may be applied. It rejects when a clone cannot be read. */
  async check(question: Question): Promise<Incomplete | undefined> {
    const { track, revision } = question;
    const { sha } = revision.snapshot.commit;
    const subject = renderedFrom(track, sha, revision.source.inputs);
    if (this.#last?.subject !== subject)
      this.#last = { subject, since: instant(), isWhole: false, asked: new Set() };
    const last = this.#last;
    // What the track has applied already combines nothing anew.
    const isApplied = isSameChange(track.status.history?.[0]?.fingerprint, revision.fingerprint);
    const found = last.isWhole || isApplied ? undefined : await this.#findOrPend(question);
    if (!found) {
      last.isWhole = true;
      this.inputs.stop();
      return undefined;
    }
    const forMs = msSince(last.since);
    if (found === 'pending') return { step: undefined, forMs };
    // Either of the two may be the one that is behind.
    for (const one of track.recorded || track.promotion || !followSameReference(track, found.giver)
      ? []
      : [track, found.giver]) {
      if (last.asked.has(one.key) || (one !== track && one.status.revision === sha)) continue;
      last.asked.add(one.key);
      this.context.askToFetch(one, sha);
    }
    return { step: this.#stepFor(track, sha, found), forMs };
  }

  /** Whether news of another track or its children may end a wait. */
  get isWaiting(): boolean {
    return this.#last?.isWhole === false;
  }

  stop(): void {
    this.inputs.stop();
    this.#renderings.clear();
    this.#last = undefined;
  }

  #findOrPend(question: Question): Promise<Mismatch | 'pending' | undefined> {
    return this.#find(question).catch((error: unknown) => {
      if (error instanceof Unavailable) return 'pending';
      throw error;
    });
  }

  async #find(question: Question): Promise<Mismatch | undefined> {
    const { track, revision } = question;
    const givens = await this.#givensOf(question);
    const halfWritten = await halfWrittenIn(this.context, question, givens, revision.source.inputs);
    if (halfWritten) return halfWritten;
    const mismatch = await this.#mismatchAt(revision.snapshot, givens, question);
    if (!mismatch) return undefined;

    // A track that stays at another commit gives what that one declares. It serves if this track's files are the same there.
    const { giver, child } = mismatch;
    if (!track.recorded && !staysBehind(giver) && !isFollower(giver) && !giver.spec.suspend) return mismatch;
    for (const sha of new Set([giver.status.revision, child?.meta.annotations?.[ChildAnnotation.revision]])) {
      const other = await this.#untouchedAt(
        sha,
        (paths) => isTouched(revision.declared.rendering, paths),
        question,
      );
      if (other && !(await this.#mismatchAt(other, givens, question))) return undefined;
    }
    return mismatch;
  }

  /** An earlier revision has its own spec. */
  async #givensOf({ principal, track, revision }: Question): Promise<Given[]> {
    const inputs = referencesOf(track).map(async (reference) => {
      const now = await this.inputs.for(principal).referenced(reference);
      if (now && now.version !== versionAmong(revision.source.inputs, reference))
        throw new Unavailable('it has changed again', 'pending');
      return givenInput(reference, now?.data);
    });
    return [...(track.recorded ? [] : [givenSpec(track)]), ...(await Promise.all(inputs))];
  }

  async #mismatchAt(snapshot: Snapshot, givens: Given[], question: Question): Promise<Mismatch | undefined> {
    const { client, caches, scope, sources, renderingOf } = this.context;
    const { track, askedAt } = question;
    const { inputs } = this;
    const earlier = this.#renderings;
    const renderings = (this.#renderings = new Map<string, Rendering>());
    const changes = new Map<string, string[] | undefined>();
    const comparison = new Comparison({
      sha: snapshot.commit.sha,
      client,
      scope,
      inventory: caches.inventory,
      referenced: (other, reference) => inputs.for(Principal.ofTrack(other, scope)).referenced(reference),
      render: async (other, declared) => {
        const previous = renderingOf(other.key) ?? earlier.get(other.key);
        const request = { track, other, snapshot, previous, askedAt, declared };
        const rendering = await renderOtherTrack(this.context, inputs, request);
        if (!rendering) throw new Unavailable(`reading the files of ${titleOf(other)}`, 'pending');
        renderings.set(other.key, rendering);
        return rendering;
      },
      leavesAlone: async ({ key, status: { revision: sha = '', paths } }) => {
        if (sha === snapshot.commit.sha) return true;
        const rendering = renderingOf(key);
        if (!changes.has(sha))
          changes.set(
            sha,
            await sources.changedPaths({ ...snapshot.commit, sha }, snapshot).catch(() => undefined),
          );
        const changed = changes.get(sha);
        if (!changed) return false;
        // After a restart, the tracks that look unchanged are rendered last.
        return !(rendering ? isTouched(rendering, changed) : areTouched(paths ?? ['.'], changed));
      },
    });
    for (const mismatch of await comparison.mismatchesOf(track, givens))
      if (!(await this.#isExcused(mismatch, question))) return mismatch;
    return undefined;
  }

  async #isExcused({ is, given, giver }: Mismatch, question: Question): Promise<boolean> {
    const { track, revision } = question;
    // Other folders are rendered with today's specs, which say little of what an earlier commit lacks.
    if (track.recorded) return is !== 'declared';
    if (is === 'unreadable') {
      // A folder that was broken before is no reason to stop a commit that leaves it alone.
      const known = [this.#renderings.get(giver.key), this.context.renderingOf(giver.key)];
      const rendering = known.find((one) => one?.memo);
      const folder = posix.join('/', giver.spec.subPath ?? '', '/');
      const touches = (paths: string[]) =>
        rendering ? isTouched(rendering, paths) : paths.some((path) => `/${path}/`.startsWith(folder));
      return (await this.#untouchedAt(lastRevisionOf(track), touches, question)) !== undefined;
    }
    // A track goes on while its deletion is held, which may be for long, but must not forestall the approval.
    const isHeld = conditionOf(giver.status, 'Ready')?.reason === 'PruneHeld';
    if (is !== 'dropped' || given.reference || !isHeld) return false;
    return compareChildren(track, revision.declared, this.context.caches.inventory).dropped.length === 0;
  }

  /** That commit, unless `touches` holds of the paths in which it differs from the one in question. */
  async #untouchedAt(
    sha: string | undefined,
    touches: (paths: string[]) => boolean,
    { principal, track, revision: { snapshot } }: Question,
  ): Promise<Snapshot | undefined> {
    if (sha === snapshot.commit.sha) return snapshot;
    if (sha === undefined || !isExactRevision(sha)) return undefined;
    const origin = originAt(track, sha);
    const other = await this.inputs
      .for(principal)
      .snapshot(origin)
      .catch((error: unknown) => {
        if (error instanceof Unavailable && error.state !== 'pending') return undefined;
        throw error;
      });
    const changed =
      other && (await this.context.sources.changedPaths(other.commit, snapshot).catch(() => undefined));
    return changed && !touches(changed) ? other : undefined;
  }

  #stepFor(track: Track, sha: string, { is, given, giver }: Mismatch): OpenStep {
    const object = describe(given.identity);
    const step = (message: string): OpenStep => ({ state: 'waiting', reason: 'WaitingForTrack', message });
    if (track.recorded)
      return step(`${titleOf(giver)} has applied ${object} from another commit. Roll that track back too`);
    if (track.promotion && giver.status.revision !== sha)
      return step(
        `${shortSha(sha)} is not applied, because ${titleOf(giver)} has ${object} from another commit. It waits until a commit with the same is promoted`,
      );
    const { text } = asToldTo(track, giver.key, causeIn(giver, this.context.caches.inventory));
    if (is === 'dropped' && !given.reference) {
      const which = object === titleOf(track) ? 'this track' : object;
      return step(
        `${shortSha(sha)} is not applied, because ${titleOf(giver)} no longer declares ${which}: ${text}`,
      );
    }
    const done =
      is === 'dropped'
        ? `deleted ${object}, which that commit drops`
        : `applied ${object} from the same commit`;
    return {
      ...step(`${shortSha(sha)} waits until ${titleOf(giver)} has ${done}: ${text}`),
      awaitedObject: { track: giver.key, object },
    };
  }
}
