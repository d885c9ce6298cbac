import type { Catalog, ServedKind } from '../../../internal/kube/discovery.ts';
import { groupOf, isBuiltInGroup } from '../../../internal/kube/meta.ts';
import { instant, msSince } from '../../../internal/runtime/clock.ts';

const nameOf = ({ apiVersion, kind }: ServedKind) => `${groupOf(apiVersion)}/${kind}`;

/**
 * The garbage collector learns of a new kind only every 30 s. A kind is at least as old as this process has known
 * it, so just after a start every custom kind counts as new.
 */
export class NewKinds {
  #firstSeen = new Map<string, number>();

  constructor(private readonly newForMs: number) {}

  see({ kinds }: Catalog): void {
    const now = instant();
    this.#firstSeen = new Map(kinds.map(nameOf).map((name) => [name, this.#firstSeen.get(name) ?? now]));
  }

  includes(type: ServedKind): boolean {
    const age = msSince(this.#firstSeen.get(nameOf(type)) ?? Infinity);
    return !isBuiltInGroup(groupOf(type.apiVersion)) && age < this.newForMs;
  }
}
