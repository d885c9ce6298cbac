// Converts an ApplicationSet. One that follows Git or the clusters stays a generator, or is not converted.
import { CONTROLLER_NAMESPACE } from '../../../../api/v1alpha1/installation.ts';
import { GROUP } from '../../../../api/v1alpha1/keys.ts';
import {
  clusterQueryOf,
  clustersAmong,
  readTrack,
  SECRET,
  Unavailable,
} from '../../../../controllers/engine/index.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import {
  at,
  canonicalJson,
  type Json,
  jsonEqual,
  type JsonObject,
  leaves,
  objectAt,
  stringAt,
} from '../../../../internal/json.ts';
import { readMeta } from '../../../../internal/kube/meta.ts';
import { inParallel } from '../../../../internal/parallel.ts';
import { count, firstFew } from '../../../../internal/text.ts';
import { Notes } from '../../notes.ts';
import {
  convertApplication,
  type Converted,
  jobFor,
  noTracks,
  trackNameOf,
} from '../application/application.ts';
import { destinationOf } from '../installation/destination.ts';
import type { Found } from '../find/found.ts';
import { isTarget, type Job, type Spec, type Step, type Style, type Surroundings } from '../job.ts';
import {
  type Application,
  type Generator,
  IN_CLUSTER,
  read,
  readApplication,
  type SetSpec,
  setSpec,
} from '../schemas.ts';
import { gitSpec } from '../source/source.ts';
import type { Made } from '../application/track.ts';
import { checked } from './exceptions.ts';
import { expand, isFolderAt } from './expand.ts';
import { type Attempt, generatorNameOf, generatorTracks } from './generator-tracks.ts';
import { stepOf, stepsOf } from './rollout.ts';
import { hasPlaceholder, Unsupported } from './template.ts';

const OUTSIDE_GIT = /"(scmProvider|pullRequest|clusterDecisionResource|plugin)":\{/;
const FOLLOWS = /"(git|clusters)":\{/;

async function orReason<T>(work: Promise<T>): Promise<T | Unsupported | Unavailable> {
  return work.catch((error: unknown) => {
    if (error instanceof Unsupported || error instanceof Unavailable) return error;
    throw error;
  });
}

async function convertAll(job: Job, apps: Application[], style: Style, steps: Step[]): Promise<Converted> {
  const all = await inParallel(apps, (app) =>
    convertApplication(jobFor(job, app, { ...style, step: stepOf(steps, app) })),
  );
  const notes = new Notes();
  for (const [list, say] of [
    ['faults', 'fault'],
    ['remarks', 'remark'],
  ] as const) {
    const said = all.flatMap((one, index) =>
      [...one.notes[list]].map((text) => ({ text, name: apps[index]?.name ?? '' })),
    );
    for (const same of groupBy(said, ({ text }) => text))
      notes[say](
        (same.length < all.length ? `${firstFew(same.map(({ name }) => name))}: ` : '') + same[0].text,
      );
  }
  return {
    notes,
    tracks: all.flatMap(({ tracks }) => tracks),
    declared: all.flatMap(({ declared }) => declared),
    deployed: all.flatMap(({ deployed }) => deployed),
    reaches: all.flatMap(({ reaches }) => reaches),
    namespaces: all.flatMap(({ namespaces }) => namespaces),
    deployers: all.flatMap(({ deployers }) => deployers),
    mayDecrypt: all.some(({ mayDecrypt }) => mayDecrypt),
  };
}

function reportSettings(
  { notes }: Job,
  { syncPolicy, preservedFields, ignoreApplicationDifferences }: SetSpec,
): Spec['prune'] {
  if (preservedFields ?? ignoreApplicationDifferences)
    notes.remark(
      'spec.preservedFields and ignoreApplicationDifferences are left out: to change a track by hand, list the field in ignoreFields',
    );
  const { applicationsSync = 'sync', preserveResourcesOnDeletion } = syncPolicy ?? {};
  if (/^create-(only|delete)$/.test(applicationsSync))
    notes.remark(
      `spec.syncPolicy.applicationsSync is ${applicationsSync}, but a change of the template now reaches every track`,
    );
  return preserveResourcesOnDeletion || /^create-(only|update)$/.test(applicationsSync) ? 'Never' : undefined;
}

/** A list reads no file, but its generator must name a repository. */
function anyRepositoryOf(job: Job, apps: Application[]): Spec | undefined {
  const fallback = job.target.repository;
  const sources = apps.flatMap(({ spec }) => spec.sources ?? spec.source ?? []);
  const source =
    sources.find(({ chart }) => !chart) ?? (fallback === undefined ? undefined : { repoURL: fallback });
  return source && gitSpec({ ...job, notes: new Notes() }, source, 'spec.source');
}

/** The new folder is no app, though a glob may match it. */
function withoutTarget(job: Job, generator: Generator): Generator {
  const { git } = generator;
  const { folder } = job.target;
  if (!git?.directories || !isTarget(job, git.repoURL)) return generator;
  const matching = [folder, `${folder}/*`].filter((path) =>
    git.directories?.some((glob) => !glob.exclude && isFolderAt(glob.path, path)),
  );
  if (matching.length > 0)
    job.notes.remark(`Argo CD would deploy ${folder} too: push that only after the take-over`);
  const directories = [...git.directories, ...matching.map((path) => ({ path, exclude: true }))];
  return { ...generator, git: { ...git, directories } };
}

/** A generator passes over a cluster that is not registered, whose Applications a take-over would stop all the same. */
async function unregistered({ live }: Job, generators: Made[], wanted: Made[]): Promise<string[]> {
  const queries = generators.flatMap(({ manifest }) => clusterQueryOf(readTrack(manifest)) ?? []);
  if (!live || queries.length === 0) return [];
  const secrets = (await live.list('', SECRET, { namespace: CONTROLLER_NAMESPACE })).map(readMeta);
  const selected = new Set(queries.flatMap((query) => clustersAmong(secrets, query).map(({ name }) => name)));
  const names = wanted.flatMap(({ manifest }) => stringAt(manifest, 'spec', 'cluster', 'secretName') ?? []);
  return [...new Set(names)].filter((name) => !selected.has(name));
}

type Tried = Converted & { exceptions: string[]; isRunning: boolean };

/** @param running The set's generators that are in the cluster. */
async function attempt(
  job: Job,
  set: SetSpec,
  apps: Application[],
  way: Attempt,
  running: JsonObject[],
): Promise<Tried> {
  const { servesAnyFolder, steps } = way;
  const own = { ...job, notes: new Notes() };
  const made = await generatorTracks(own, set, way);
  const [fault] = apps.length > 0 ? made.notes.faults : [];
  if (fault) throw new Unsupported(fault);
  const wanted = await convertAll(job, apps, { servesAnyFolder, isGenerated: true }, steps);
  const { notes } = wanted;
  notes.include(own.notes);
  const isLocal = !apps.some(({ spec }) => destinationOf(job.argo, spec.destination).secretName);
  const hasUnknownClusters =
    isLocal && made.tracks.some(({ manifest }) => at(manifest, 'spec', 'generate', 'clusters'));
  if (apps.length === 0 || hasUnknownClusters) notes.include(made.notes);
  if (hasUnknownClusters && !job.live && made.reaches.some(({ cluster }) => cluster))
    notes.fault(
      "its project's account must be in clusters that this checkout does not have: convert on the cluster",
    );

  const missing = isLocal ? [] : await unregistered(job, made.tracks, wanted.tracks);
  if (missing.length > 0)
    notes.fault(
      `no generator selects ${firstFew(missing)} yet: register each with its labels, and run this again`,
    );

  const generatorsOf = (tracks: JsonObject[]) =>
    tracks.map((one) => objectAt(one, 'spec', 'generate')).filter(({ template }) => template);
  const isRunning =
    running.length > 0 &&
    jsonEqual(generatorsOf(running), generatorsOf(made.tracks.map(({ manifest }) => manifest)));
  const names = apps.map((app) => trackNameOf({ ...job, app }));
  const excluded = isRunning ? running.flatMap((one) => leaves(at(one, 'spec', 'exclude'))) : undefined;
  const { tracks, exceptions } = await checked(job, made.tracks, wanted.tracks, names, excluded);
  const mayBeFlat = ({ spec: { source } }: Application) =>
    source &&
    !(source.chart ?? source.helm ?? source.kustomize ?? source.plugin ?? source.directory?.recurse);
  if (servesAnyFolder && apps.some(mayBeFlat))
    notes.remark(
      'unlike Argo CD, its tracks read the subfolders of a plain folder too: keep other manifests out of those',
    );
  if (exceptions.length > 0)
    notes.remark(
      `the template does not fit ${firstFew(exceptions)}, which the generator excludes. Each that needs a track has a fixed one: remove that with its files`,
    );
  const reaches =
    apps.length > 0 ? wanted.reaches : made.reaches.filter(({ cluster = '' }) => !hasPlaceholder(cluster));
  const { namespaces } = apps.length > 0 ? wanted : made;
  return { ...wanted, tracks, exceptions, reaches, namespaces, isRunning };
}

async function runningGenerators(job: Job): Promise<JsonObject[]> {
  const found: JsonObject[] = [];
  for (;;) {
    const name = generatorNameOf(job, found.length);
    const track = await job.live?.find({ group: GROUP, kind: 'ClusterGitTrack', namespace: undefined, name });
    if (!track) return found;
    found.push(track);
  }
}

/** The generators and all there is to say, or why the set has none. */
async function asGenerators(
  job: Job,
  set: SetSpec,
  apps: Application[],
  { prune, steps }: Pick<Attempt, 'prune' | 'steps'>,
): Promise<Converted | string> {
  const [anyRepository, running] = [anyRepositoryOf(job, apps), await runningGenerators(job)];
  const hasMatrix = set.generators.some(({ matrix }) => matrix);
  const results: (Tried | Error)[] = [];
  for (const splitsLists of hasMatrix ? [false, true] : [false])
    for (const servesAnyFolder of [true, false]) {
      const result = await orReason(
        attempt(job, set, apps, { servesAnyFolder, splitsLists, steps, anyRepository, prune }, running),
      );
      if (
        !(result instanceof Error) &&
        (running.length > 0 ? result.isRunning : result.exceptions.length === 0)
      )
        return result;
      results.push(result);
    }
  const fitting = results.flatMap((one) => (one instanceof Error ? [] : one));
  const [best] = fitting.sort((a, b) => a.exceptions.length - b.exceptions.length);
  return best ?? results.find((one) => one instanceof Error)?.message ?? '';
}

/** Whether its Applications in the cluster may have values that are neither in Git nor in the set. */
function mayHaveMore(spec: Json | undefined): boolean {
  const isKept = /^create-(only|delete)$/.test(stringAt(spec, 'syncPolicy', 'applicationsSync') ?? '');
  const text = canonicalJson(spec ?? {});
  return (
    isKept ||
    at(spec, 'ignoreApplicationDifferences') !== undefined ||
    OUTSIDE_GIT.test(canonicalJson(at(spec, 'generators') ?? [])) ||
    text.includes('metadata.annotations')
  );
}

export async function convertSet(
  surroundings: Surroundings,
  { namespace, name, object, generated }: Found,
): Promise<Converted> {
  const spec = { project: stringAt(object, 'spec', 'template', 'spec', 'project'), destination: IN_CLUSTER };
  const isFromGit = surroundings.isFromGit && !(generated.length > 0 && mayHaveMore(object.spec));
  const job = jobFor(
    { ...surroundings, isFromGit },
    { namespace, name, annotations: {}, spec, status: undefined },
  );
  const { notes } = job;
  const written = read(setSpec, object.spec, 'spec', notes);
  if (!written) return noTracks(notes);
  const set = { ...written, generators: written.generators.map((one) => withoutTarget(job, one)) };
  const prune = reportSettings(job, set);
  const expanded = generated.length > 0 ? generated : await orReason(expand(job, set));
  const apps = (Array.isArray(expanded) ? expanded : []).flatMap(
    (one) => readApplication(one, namespace, notes) ?? [],
  );

  const text = canonicalJson(at(object, 'spec', 'generators') ?? []);
  const outside = OUTSIDE_GIT.exec(text)?.[1];
  const isList = !outside && !FOLLOWS.test(text);
  const tryWith = (steps: Step[]) =>
    expanded instanceof Unsupported
      ? Promise.resolve(expanded.message)
      : asGenerators(job, set, apps, { prune, steps });
  let steps = stepsOf(job, set, apps);
  let generators = await tryWith(Array.isArray(steps) ? steps : []);
  if (Array.isArray(steps) && steps.length > 0 && typeof generators === 'string' && !isList)
    [steps, generators] = [generators, await tryWith([])];
  if (!Array.isArray(steps))
    notes.remark(
      `spec.strategy is left out, because ${steps}: order the tracks with follow or dependsOn, and check their approval`,
    );

  const converted =
    typeof generators === 'string'
      ? await convertAll(job, apps, {}, Array.isArray(steps) ? steps : [])
      : generators;
  notes.include(converted.notes);
  if (typeof generators !== 'string') {
    if (expanded instanceof Unavailable)
      notes.remark(`its Applications were not worked out, as ${expanded.message}`);
  } else if (outside)
    notes.fault(
      outside === 'pullRequest'
        ? `its pullRequest generator is not converted, because ${generators}: write a track with generate.pullRequests`
        : `gittrack has no ${outside} generator, so no track would come or go: see generate.branches, or keep fixed tracks`,
    );
  else if (!isList)
    notes.fault(
      `it gives no generator, because ${generators}. Fixed tracks would not follow Git or the clusters: write a track with generate`,
    );
  else if (expanded instanceof Error)
    notes.fault(
      `its Applications cannot be worked out, because ${generators}: convert on the cluster, where they are read`,
    );
  else
    notes.remark(
      `its list gives ${count(converted.tracks.length, 'fixed track')} and no generator, because ${generators}`,
    );
  return { ...converted, notes };
}
