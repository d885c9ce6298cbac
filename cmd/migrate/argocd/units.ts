// Makes units of the conversions, and adds what follows from several of them together.
import { ResourceAnnotation } from '../../../api/v1alpha1/keys.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { at, stringAt } from '../../../internal/json.ts';
import { patched } from '../../../internal/merge-patch.ts';
import type { LiveObjects } from '../live.ts';
import { settleSharedObjects } from '../shared-objects.ts';
import type { Unit } from '../unit.ts';
import type { Converted } from './application/application.ts';
import { namespacesAmong, type NamespacesOf } from './application/namespace.ts';
import type { Found } from './find/found.ts';
import { type RightsOf, rightsOfProjects } from './project/rbac.ts';
import { stopsFor } from './stops.ts';

interface Conversion {
  found: Found;
  /** Its parents, from the top down. */
  above: Found[];
  converted: Converted;
}

/** The root track applies the tracks in the waves in which their parents applied the Applications. */
function waveOf(line: Found[]): string | undefined {
  const waves = line.map(({ object }) =>
    stringAt(object, 'metadata', 'annotations', 'argocd.argoproj.io/sync-wave'),
  );
  return waves.findLast((wave) => /^-?\d{1,9}$/.test(wave ?? ''));
}

function unitOf(
  live: LiveObjects | undefined,
  { found, above, converted }: Conversion,
  rightsOf: RightsOf,
  namespacesOf: NamespacesOf,
): Unit {
  const { tracks, notes, deployed, reaches } = converted;
  const { kind, namespace, name, object, generated, fault } = found;
  if (fault) notes.fault(fault);
  if ([object, ...generated].some((one) => at(one, 'metadata', 'deletionTimestamp')))
    notes.fault('it is being deleted: wait for that to end');
  const wave = waveOf([...above, found]);
  const byCluster = groupBy(reaches, ({ cluster = '' }) => cluster).flatMap((same) =>
    [...new Set(same.flatMap((reach) => rightsOf(reach, notes)))].map((manifest) => ({
      manifest,
      wave: Number(wave ?? 0),
      cluster: same[0].cluster,
    })),
  );
  const namespaces = namespacesOf(converted).map((manifest) => ({ manifest, wave: Number(wave ?? 0) }));
  const metadata = wave === undefined ? {} : { annotations: { [ResourceAnnotation.wave]: wave } };
  return {
    kind,
    namespace,
    name,
    converted: notes.converted,
    notes: notes.list(),
    tracks: tracks.map(({ manifest }) => ({ manifest: patched(manifest, { metadata }, true) })),
    rights: [...namespaces, ...byCluster.filter(({ cluster }) => !cluster)],
    remoteRights: byCluster.filter(({ cluster }) => cluster),
    secrets: tracks.flatMap(({ secrets }) => secrets),
    stops: live && stopsFor(live, found),
    deployed,
  };
}

export async function unitsOf(live: LiveObjects | undefined, all: Conversion[]): Promise<Unit[]> {
  const rightsOf = await rightsOfProjects(
    all.flatMap(({ converted }) => converted.reaches),
    live,
  );
  const conversions = all.map(({ converted }) => converted);
  await settleSharedObjects(
    conversions.flatMap(({ deployers, notes }) => deployers.map((one) => ({ ...one, notes }))),
  );
  const namespacesOf = namespacesAmong(conversions);
  const units = new Map<Found | undefined, Unit>();
  for (const one of all)
    units.set(one.found, {
      ...unitOf(live, one, rightsOf, namespacesOf),
      parent: units.get(one.above.at(-1)),
    });
  return [...units.values()];
}
