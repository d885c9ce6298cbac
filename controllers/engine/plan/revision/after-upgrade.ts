// 0.3.0 renders some charts and patches otherwise than 0.2.0 did, and an upgrade must delete nothing by itself.
import { ResourceAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { stringAt } from '../../../../internal/json.ts';
import { firstFew } from '../../../../internal/text.ts';
import { type Desired, objectOf } from '../../model/declared/desired.ts';
import { wasRenderedByEarlierRules } from '../../model/migration.ts';
import { inForceOf, resourceName, type Track } from '../../model/model.ts';
import { objectsPartOf } from '../../model/revisions/fingerprint.ts';
import { changesResource } from '../children.ts';
import type { RenderedCandidate } from './choice.ts';

const mayBeRecreated = ({ manifest }: Desired) =>
  stringAt(objectOf(manifest), 'metadata', 'annotations', ResourceAnnotation.updateStrategy) === 'recreate';

/** Why the first change after the upgrade needs an approval. All of it waits, or an object that moves would run twice. */
export function lostByUpgrade(track: Track, { fingerprint, plan }: RenderedCandidate): string | undefined {
  const before = inForceOf(track)?.fingerprint;
  if (!wasRenderedByEarlierRules(track) || !before || objectsPartOf(before) === objectsPartOf(fingerprint))
    return undefined;
  const { writes, dropped } = plan().children;
  const replaced = writes.flatMap((write) =>
    'child' in write && changesResource(write) && mayBeRecreated(write.desired) ? write.child : [],
  );
  const lost = [...dropped, ...replaced].filter(({ spec }) => !spec.hook).map(resourceName);
  return lost.length > 0
    ? `the upgrade of gittrack may be why it drops or recreates ${firstFew(lost)}`
    : undefined;
}
