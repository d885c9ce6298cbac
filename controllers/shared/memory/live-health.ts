import type { ChildHealth } from '../../../api/v1alpha1/child.ts';
import { jsonEqual } from '../../../internal/json.ts';
import { answerOf, type Child, isFailing } from '../../engine/index.ts';

const essenceOf = (health: ChildHealth | undefined) => (isFailing(health) ? health : health?.state);

/** Passes each resource's health from its child to its track, so that a rollout that goes well needs no write for that. */
export class LiveHealths {
  readonly listeners: ((child: Child) => void)[] = [];
  readonly #byUid = new Map<string, { generation: number; health: ChildHealth }>();

  /** Undefined until this process has checked the resource against the child's present spec. */
  readonly of = ({ meta }: Child): ChildHealth | undefined => {
    const known = this.#byUid.get(meta.uid);
    return known?.generation === meta.generation ? known.health : undefined;
  };

  note(child: Child, health: ChildHealth): void {
    const isNews = !jsonEqual(essenceOf(this.of(child)), essenceOf(health));
    this.#byUid.set(child.meta.uid, { generation: child.meta.generation, health });
    // A first answer wakes the track by itself.
    if (isNews && answerOf(child)) for (const listener of this.listeners) listener(child);
  }

  forget({ meta }: Child): void {
    this.#byUid.delete(meta.uid);
  }
}
