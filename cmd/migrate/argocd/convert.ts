// Turns Argo CD's Applications and ApplicationSets into tracks.
import { ResourceAnnotation } from '../../../api/v1alpha1/keys.ts';
import { describe } from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { at, type Json, jsonEqual, type JsonObject, listAt, stringAt } from '../../../internal/json.ts';
import { patched } from '../../../internal/merge-patch.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { remembered } from '../../../internal/remember.ts';
import { messageOf } from '../../../internal/text.ts';
import { Notes } from '../notes.ts';
import { type Converter, type MigrateInput, titleOfUnit, type Unit } from '../unit.ts';
import { convertApplication, type Converted, jobFor } from './application.ts';
import type { Content } from './contents.ts';
import type { Found } from './find/found.ts';
import { findInCheckout, settingsInCheckout } from './find/in-checkout.ts';
import { findInCluster, settingsIn } from './find/in-cluster.ts';
import type { Surroundings } from './job.ts';
import { type RightsOf, rightsOfProjects } from './project/rbac.ts';
import { Repositories } from './repositories.ts';
import { addRootAccess } from './root-access.ts';
import { ARGO_GROUP, readApplication } from './schemas.ts';
import { convertSet } from './set/set.ts';
import { stopsFor } from './stops.ts';
import { Settings } from './installation.ts';

/** What goes wrong with one, such as a link that leaves its repository, does not concern the others. */
async function convertFound(surroundings: Surroundings, found: Found): Promise<Converted> {
  const { kind, namespace, object } = found;
  const notes = new Notes();
  try {
    if (kind === 'ApplicationSet') return await convertSet(surroundings, found);
    const app = object.kind ? readApplication(object, namespace, notes) : undefined;
    if (app) return await convertApplication({ ...jobFor(surroundings, app), notes });
  } catch (error) {
    notes.fault(`it cannot be converted: ${messageOf(error)}`);
  }
  return { tracks: [], notes, declared: [], deployed: [], reaches: [] };
}

const sourcesOf = (object: JsonObject) =>
  [at(object, 'spec', 'source') ?? [], listAt(object, 'spec', 'sources')].flat();

/** What can hold a value that a person has set by hand. */
const optionsOf = (object: JsonObject): Json[] =>
  object.kind === 'ApplicationSet'
    ? ['generators', 'template', 'templatePatch'].flatMap((field) => [at(object, 'spec', field) ?? []].flat())
    : sourcesOf(object).flatMap((source) =>
        [['helm'], ['kustomize'], ['plugin'], ['directory', 'jsonnet']].flatMap((path) =>
          [at(source, ...path) ?? []].flat(),
        ),
      );

/** Converts each only once, and after its parent, which shows where it comes from. */
function converterOf(
  surroundings: Surroundings,
  parents: Map<Found, Found | undefined>,
  earlier: (found: Found) => Converted | undefined,
) {
  type Result = Converted & { declarations: Map<string, Content>; passesOnOnlyGit: boolean };
  const results = new Map<Found, Promise<Result>>();
  const convertOnce = (found: Found): Promise<Result> =>
    remembered(results, found, async () => {
      const parent = parents.get(found);
      const above = parent && (await convertOnce(parent));
      const declaration = above?.declarations.get(describe(found));
      const options = optionsOf(found.object);
      const isAsDeclared = declaration && jsonEqual(optionsOf(declaration.object), options);
      const isFromGit = surroundings.isFromGit || Boolean(isAsDeclared && above?.passesOnOnlyGit);
      const converted = earlier(found) ?? (await convertFound({ ...surroundings, isFromGit }, found));
      if (parent && declaration?.isGenerated)
        converted.notes.fault(
          `the chart of the ${describe(parent)} makes it from its values, and a fixed track would not follow their next change: have that chart print the track`,
        );
      return {
        ...converted,
        declarations: new Map(converted.declared.map((one) => [describe(one.identity), one])),
        passesOnOnlyGit: isFromGit || options.length === 0,
      };
    });
  return convertOnce;
}

/** From the top down to itself. Where Applications declare each other, the circle is cut above the first one asked for. */
function lineOf(found: Found, parents: Map<Found, Found | undefined>): Found[] {
  const line = [found];
  for (let top = found; ;) {
    const parent = parents.has(top) ? parents.get(top) : top.parent;
    const isCircle = parent !== undefined && line.includes(parent);
    parents.set(top, isCircle ? undefined : parent);
    if (!parent || isCircle) return line;
    line.unshift((top = parent));
  }
}

/** The root track applies the tracks in the waves in which their parents applied the Applications. */
function waveOf(line: Found[]): string | undefined {
  const waves = line.map(({ object }) =>
    stringAt(object, 'metadata', 'annotations', 'argocd.argoproj.io/sync-wave'),
  );
  return waves.findLast((wave) => /^-?\d{1,9}$/.test(wave ?? ''));
}

function unitOf(
  { live }: MigrateInput,
  found: Found,
  line: Found[],
  { tracks, notes, deployed, reaches }: Converted,
  rightsOf: RightsOf,
): Unit {
  const { kind, namespace, name, object, generated, fault } = found;
  if (fault) notes.fault(fault);
  if ([object, ...generated].some((one) => at(one, 'metadata', 'deletionTimestamp')))
    notes.fault('it is being deleted: wait for that to end');
  const wave = waveOf(line);
  const byCluster = groupBy(reaches, ({ cluster = '' }) => cluster).flatMap((same) =>
    [...new Set(same.flatMap((reach) => rightsOf(reach, notes)))].map((manifest) => ({
      manifest,
      wave: Number(wave ?? 0),
      cluster: same[0].cluster,
    })),
  );
  const metadata = wave === undefined ? {} : { annotations: { [ResourceAnnotation.wave]: wave } };
  return {
    kind,
    namespace,
    name,
    converted: notes.converted,
    notes: notes.list(),
    tracks: tracks.map(({ manifest }) => ({ manifest: patched(manifest, { metadata }, true) })),
    rights: byCluster.filter(({ cluster }) => !cluster),
    remoteRights: byCluster.filter(({ cluster }) => cluster),
    secrets: tracks.flatMap(({ secrets }) => secrets),
    stops: live && stopsFor(live, found),
    deployed,
  };
}

async function convert(input: MigrateInput): Promise<Unit[]> {
  const { live, checkout, namespace, repository, folder } = input;
  const repositories = new Repositories(input);
  const settings = new Settings(live ? await settingsIn(live) : await settingsInCheckout(repositories));
  const surroundings = { live, repositories, settings, target: { repository, folder }, isFromGit: !live };
  // Finding them in a checkout converts them. That stands, unless more settings or another version turn up.
  const first = new Map<Found, { object: JsonObject; size: number; converted: Converted }>();
  const declaredBy = async (found: Found) => {
    const entry = {
      object: found.object,
      size: settings.size,
      converted: await convertFound(surroundings, found),
    };
    first.set(found, entry);
    return entry.converted.declared;
  };
  const earlier = (found: Found) => {
    const entry = first.get(found);
    return entry?.object === found.object && entry.size === settings.size ? entry.converted : undefined;
  };
  const all = live
    ? await findInCluster(live)
    : await findInCheckout(repositories, checkout?.subPath ?? '', settings, declaredBy);

  const parents = new Map<Found, Found | undefined>();
  const lines = all
    .map((found) => ({ found, line: lineOf(found, parents) }))
    .filter(({ found }) => namespace === undefined || found.namespace === namespace)
    .sort((a, b) => a.line.length - b.line.length || a.found.name.localeCompare(b.found.name));
  const convertOnce = converterOf(surroundings, parents, earlier);
  const results = await inParallel(lines, async (one) => ({
    ...one,
    converted: await convertOnce(one.found),
  }));
  const rightsOf = await rightsOfProjects(
    results.flatMap(({ converted }) => converted.reaches),
    live,
  );
  const units = new Map(
    results.map(({ found, line, converted }) => [found, unitOf(input, found, line, converted, rightsOf)]),
  );
  for (const { found, line } of lines) {
    const [unit, parent] = [units.get(found), line.at(-2)];
    if (unit) unit.parent = parent && units.get(parent);
  }
  await addRootAccess(surroundings, all, [...units.values()]);
  return [...units.values()];
}

function removal(units: Unit[]): string[] {
  const isDeclared = ({ parent }: Unit): boolean =>
    parent !== undefined && (!units.includes(parent) || isDeclared(parent));
  const [declared, free] = [units.filter(isDeclared), units.filter((unit) => !isDeclared(unit))];
  return [
    ...declared.map(
      (unit) =>
        `Remove the ${titleOfUnit(unit)} from its parent's files, and do not delete it by hand: Argo CD would make it again, not stopped.`,
    ),
    ...(free.length > 0
      ? [
          'Once you will not go back, delete these with kubectl, and not with argocd. No workload goes with them:',
        ]
      : []),
    ...free.map(
      ({ kind, namespace, name }) =>
        `  kubectl delete ${kind.toLowerCase()}.${ARGO_GROUP} ${name} -n ${namespace}`,
    ),
    'When no Application is left, uninstall Argo CD the way that you installed it. Deleting its CRDs earlier deletes the workloads of those that are not taken over.',
  ];
}

export const converter: Converter = { convert, removal };
