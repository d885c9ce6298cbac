import type { Drift } from '../../../api/v1alpha1/child.ts';
import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import {
  answerOf,
  type Child,
  describeDrift,
  isOrphan,
  ownerOf,
  policyToRemember,
  Problem,
  type Resource,
  type Track,
} from '../../engine/index.ts';
import type { Handle } from '../../shared/loop/handle.ts';
import { Fights } from './fights.ts';

/** What one child remembers of other people's changes, and of what is to be done about them. */
export class DriftHistory {
  #last: Drift | undefined;
  #fights: Fights | undefined;
  /** Of the track as this process last saw it. */
  #trackWas: 'running' | 'suspended' | undefined;

  constructor(private readonly handle: Handle<Child>) {
    this.#last = handle.current.status.lastDrift;
  }

  get last(): Drift | undefined {
    return this.#last;
  }

  /** The reverts since the manifest last changed. */
  get fights(): Pick<Fights, 'delay' | 'unsettledMs'> | undefined {
    return this.#fights;
  }

  /** @param drifted The resource as the cache showed it. */
  noteUndone(drifted: Resource | undefined, drift: Drift, action: 'revert' | 'relink'): void {
    (this.#fights ??= new Fights()).noteRevert(drifted, drift);
    if (action === 'revert') this.#last = drift;
  }

  noteNewManifest(): void {
    this.#fights = undefined;
  }

  /** Under the Report policy. Drift that is being reported already keeps its time, also across a restart. */
  leave(drift: Drift, active: Problem | undefined): Problem {
    const cause = ownerOf(this.handle.current)
      ? "the track's driftPolicy is Report"
      : 'the child has no track, and its last one may not have reverted it';
    const message = `${describeDrift(drift)} is left alone, because ${cause}`;
    if ((active?.message ?? answerOf(this.handle.current)?.message) !== message)
      this.#last = { ...drift, reverted: false };
    return new Problem('DriftDetected', message);
  }

  /**
   * Keeps the track's policy on the child, so that an orphan delete reverts no hotfix. A suspension writes nothing, so
   * whether the track was suspended goes there only when it is lost.
   */
  async rememberPolicy(track: Track | undefined): Promise<void> {
    const child = this.handle.current;
    const stored = child.meta.annotations?.[ChildAnnotation.driftPolicy] ?? null;
    if (track) this.seeTrack(track);
    const wanted = track ? policyToRemember(track) : this.#policyWithoutTrack(stored);
    if (wanted !== stored) await this.handle.annotate(ChildAnnotation.driftPolicy, wanted);
  }

  seeTrack({ spec }: Track): void {
    this.#trackWas = spec.suspend ? 'suspended' : 'running';
  }

  #policyWithoutTrack(stored: string | null): string | null {
    if (this.#trackWas === 'suspended') return 'Report';
    return stored ?? (this.#trackWas && isOrphan(this.handle.current) ? 'Revert' : null);
  }
}
