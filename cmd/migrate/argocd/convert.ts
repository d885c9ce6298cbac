// Turns Argo CD's Applications and ApplicationSets into tracks.
import { inParallel } from '../../../internal/parallel.ts';
import type { Converter, MigrateInput, Unit } from '../unit.ts';
import { Conversions } from './conversions.ts';
import { withParents } from './find/found.ts';
import { findInCheckout, settingsInCheckout } from './find/in-checkout.ts';
import { findInCluster, settingsIn } from './find/in-cluster.ts';
import { Settings } from './installation/installation.ts';
import { removal } from './removal.ts';
import { Repositories } from './repositories.ts';
import { addRootAccess } from './root-access.ts';
import { unitsOf } from './units.ts';

async function convert(input: MigrateInput): Promise<Unit[]> {
  const { live, checkout, namespace, repository, folder } = input;
  const repositories = new Repositories(input);
  const settings = new Settings(live ? await settingsIn(live) : await settingsInCheckout(repositories));
  const surroundings = { live, repositories, settings, target: { repository, folder }, isFromGit: !live };
  const conversions = new Conversions(surroundings);
  const all = live
    ? await findInCluster(live)
    : await findInCheckout(repositories, checkout?.subPath ?? '', settings, (found) =>
        conversions.declaredBy(found),
      );

  const wanted = withParents(all).filter(({ found }) => found.namespace === (namespace ?? found.namespace));
  const converted = await inParallel(wanted, async ({ found, above }) => ({
    found,
    above,
    converted: await conversions.of(found, above),
  }));
  const units = await unitsOf(live, converted);
  await addRootAccess(surroundings, all, units);
  return units;
}

export const converter: Converter = { convert, removal };
