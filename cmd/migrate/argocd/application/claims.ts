// Finds the objects that several Applications deploy. Argo CD only warns of those, but an object has one track.
import { describe, type Identity, idOf } from '../../../../controllers/engine/index.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { firstFew } from '../../../../internal/text.ts';
import type { Notes } from '../../notes.ts';
import type { Job } from '../job.ts';
import type { Content } from './contents.ts';

export interface Claim {
  identity: Identity;
  /** Unset for this one. */
  cluster: string | undefined;
  application: string;
}

export const claimsOf = ({ app, cluster }: Job, contents: Content[]): Claim[] =>
  contents
    .filter(({ isHook }) => !isHook)
    .map(({ identity }) => ({
      identity,
      cluster: cluster.secretName,
      application: `${app.namespace}/${app.name}`,
    }));

/** @param isLive The Applications of a checkout may be for several Argo CDs, each in its own cluster. */
export function reportSharedObjects(units: { claims: Claim[]; notes: Notes }[], isLive: boolean): void {
  const byObject = groupBy(
    units.flatMap(({ claims, notes }) => claims.map((claim) => ({ ...claim, notes }))),
    ({ cluster = '', identity }) => `${cluster} ${idOf(identity)}`,
  );
  const shared = byObject
    .map((same) => ({ same, applications: [...new Set(same.map(({ application }) => application))] }))
    .filter(({ applications }) => applications.length > 1);
  for (const objects of groupBy(shared, ({ applications }) => applications.join())) {
    const [{ same, applications }] = objects;
    const names = firstFew(objects.map((one) => describe(one.same[0].identity)));
    const text = `the Applications ${firstFew(applications)} each deploy ${names}, and only one track can: leave that to one of them`;
    for (const { notes } of same) notes[isLive ? 'fault' : 'remark'](text);
  }
}
