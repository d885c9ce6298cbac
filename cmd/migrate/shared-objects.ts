// Argo CD and Flux let several units deploy one object. Of their tracks, all but one would fail.
import { describe, type Identity, idOf } from '../../controllers/engine/index.ts';
import { groupBy } from '../../internal/group-by.ts';
import { remembered } from '../../internal/remember.ts';
import { firstFew } from '../../internal/text.ts';
import type { Notes } from './notes.ts';

export interface Deployer {
  title: string;
  notes: Notes;
  /** Unset for this one. */
  cluster: string | undefined;
  /** Copies with the same `json` are equal. */
  objects: { identity: Identity; json?: string }[];
  /** Has its track leave out the objects with these ids. False where it cannot. */
  leaveOut?: (ids: Set<string>) => Promise<boolean>;
}

/** Leaves equal copies to the first that deploys them. Otherwise neither is converted, or a track would fight the old tool. */
export async function settleSharedObjects(deployers: Deployer[]): Promise<void> {
  const owners = new Map<string, { owner: Deployer; json: string | undefined }>();
  for (const deployer of deployers) {
    const { title, notes, cluster = '', objects, leaveOut } = deployer;
    const shared = objects.flatMap(({ identity, json }) => {
      const first = remembered(owners, `${cluster} ${idOf(identity)}`, () => ({ owner: deployer, json }));
      const isEqual = json !== undefined && json === first.json;
      return first.owner === deployer ? [] : { identity, owner: first.owner, isEqual };
    });
    if (shared.length === 0) continue;
    const ids = new Set(shared.map(({ identity }) => idOf(identity)));
    const isSettled = shared.every(({ isEqual }) => isEqual) && (await leaveOut?.(ids));
    for (const same of groupBy(shared, ({ owner }) => owner.title)) {
      const [{ owner }] = same;
      const about = `the ${owner.title} and the ${title} each deploy ${firstFew(same.map(({ identity }) => describe(identity)))}`;
      if (isSettled)
        notes.remark(`${about}, so a patch leaves that to the first: remove it from this one's files`);
      else
        for (const one of [owner.notes, notes])
          one.fault(`${about}, and an object can have only one track: remove it from one of them`);
    }
  }
}
