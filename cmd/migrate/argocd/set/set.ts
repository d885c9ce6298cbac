// Converts an ApplicationSet. Generators are kept only if they make the very tracks that its Applications give.
import { GROUP } from '../../../../api/v1alpha1/keys.ts';
import { objectOf, Unavailable } from '../../../../controllers/engine/index.ts';
import { at, canonicalJson, jsonEqual, objectAt, stringAt } from '../../../../internal/json.ts';
import { readMeta } from '../../../../internal/kube/meta.ts';
import { inParallel } from '../../../../internal/parallel.ts';
import { formatNotice } from '../../../../internal/render/notices.ts';
import { count } from '../../../../internal/text.ts';
import { Notes } from '../../notes.ts';
import { convertApplication, type Converted, jobFor, trackNameOf } from '../application.ts';
import type { Found } from '../find/found.ts';
import { isTarget, type Job, type Spec, type Surroundings } from '../job.ts';
import {
  type Application,
  type Generator,
  read,
  readApplication,
  type SetSpec,
  setSpec,
} from '../schemas.ts';
import { gitSpec } from '../source/source.ts';
import type { Made } from '../track.ts';
import { expand, isFolderAt } from './expand.ts';
import { generatorTracks } from './generator-tracks.ts';
import { Unsupported } from './template.ts';

/** What these give changes outside Git, so fixed tracks soon deploy something else. */
const MOVING = /"(scmProvider|pullRequest|clusterDecisionResource|plugin)":\{/;

async function orReason<T>(work: Promise<T>): Promise<T | Unsupported | Unavailable> {
  return work.catch((error: unknown) => {
    if (error instanceof Unsupported || error instanceof Unavailable) return error;
    throw error;
  });
}

async function convertAll(job: Job, apps: Application[], servesAnyFolder: boolean): Promise<Converted> {
  const all = await inParallel(apps, (app) => convertApplication(jobFor(job, app, { servesAnyFolder })));
  const notes = new Notes();
  for (const [index, one] of all.entries()) {
    const said = (list: 'faults' | 'remarks', text: string) =>
      all.every((other) => other.notes[list].has(text)) ? text : `${apps[index]?.name ?? ''}: ${text}`;
    for (const text of one.notes.faults) notes.fault(said('faults', text));
    for (const text of one.notes.remarks) notes.remark(said('remarks', text));
  }
  return {
    notes,
    tracks: all.flatMap(({ tracks }) => tracks),
    declared: all.flatMap(({ declared }) => declared),
    deployed: all.flatMap(({ deployed }) => deployed),
    reaches: all.flatMap(({ reaches }) => reaches),
  };
}

/** Undefined where the generators make just these tracks, or cannot be tried. */
async function whyOther(
  { repositories }: Job,
  generators: Made[],
  wanted: Made[],
): Promise<string | undefined> {
  const made: string[] = [];
  for (const { manifest } of generators) {
    const spec = objectAt(manifest, 'spec');
    const rendering = await repositories.render(
      objectAt(spec, 'generate').list ? { generate: spec.generate } : spec,
    );
    if (rendering instanceof Unavailable) return undefined;
    const [problem] = rendering.problems;
    if (problem) return `a generator fails on it (${formatNotice(problem)})`;
    made.push(...rendering.manifests.map((one) => canonicalJson(objectOf(one))));
  }
  const other = wanted.find(({ manifest }) => !made.includes(canonicalJson(manifest)));
  if (other) return `no template gives the track ${readMeta(other.manifest).name}`;
  return made.length === wanted.length ? undefined : 'a generator would make other tracks too';
}

function reportSettings(
  { notes }: Job,
  { strategy, syncPolicy, preservedFields, ignoreApplicationDifferences }: SetSpec,
): Spec['prune'] {
  if (strategy?.type === 'RollingSync')
    notes.remark(
      'spec.strategy has no equivalent: order the tracks with dependsOn and wait, and check their approval',
    );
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

/** The generators and all there is to say, or why the set has none. */
async function asGenerators(
  job: Job,
  set: SetSpec,
  apps: Application[],
  prune: Spec['prune'],
): Promise<Converted | string> {
  const anyRepository = anyRepositoryOf(job, apps);
  const name = `${trackNameOf(job)}-set`;
  // After a take-over the generator goes on, and the Applications do not. So they can no longer check it.
  const running = await job.live?.find({ group: GROUP, kind: 'ClusterGitTrack', namespace: undefined, name });

  async function attempt(servesAnyFolder: boolean): Promise<Converted | string> {
    const made = await orReason(generatorTracks(job, set, { servesAnyFolder, anyRepository, prune }));
    if (made instanceof Error) return made.message;
    const wanted = await convertAll(job, apps, servesAnyFolder);
    if (apps.length === 0) wanted.notes.include(made.notes);
    const [fault] = apps.length > 0 ? made.notes.faults : [];
    const isRunning =
      running &&
      (!servesAnyFolder ||
        jsonEqual(at(running, 'spec', 'generate'), at(made.tracks[0]?.manifest, 'spec', 'generate')));
    const why = fault ?? (isRunning ? undefined : await whyOther(job, made.tracks, wanted.tracks));
    const mayBeFlat = ({ spec: { source } }: Application) =>
      source && !(source.chart ?? source.helm ?? source.kustomize ?? source.directory?.recurse);
    if (servesAnyFolder && apps.some(mayBeFlat))
      wanted.notes.remark(
        'unlike Argo CD, its tracks read the subfolders of a plain folder too: keep other manifests out of those',
      );
    return (
      why ?? { ...wanted, tracks: made.tracks, reaches: apps.length > 0 ? wanted.reaches : made.reaches }
    );
  }
  const first = await attempt(true);
  const second = typeof first === 'string' ? await attempt(false) : first;
  return typeof second === 'string' ? first : second;
}

export async function convertSet(
  surroundings: Surroundings,
  { namespace, name, object, generated }: Found,
): Promise<Converted> {
  const spec = { project: stringAt(object, 'spec', 'template', 'spec', 'project'), destination: {} };
  const moving = MOVING.exec(canonicalJson(at(object, 'spec', 'generators') ?? []))?.[1];
  const mayHaveMore = generated.length > 0 && (moving ?? at(object, 'spec', 'ignoreApplicationDifferences'));
  const job = jobFor(
    { ...surroundings, isFromGit: surroundings.isFromGit && !mayHaveMore },
    { namespace, name, annotations: {}, spec, status: undefined },
  );
  const { notes } = job;
  const written = read(setSpec, object.spec, 'spec', notes);
  if (!written) return { tracks: [], notes, declared: [], deployed: [], reaches: [] };
  const set = { ...written, generators: written.generators.map((one) => withoutTarget(job, one)) };
  const prune = reportSettings(job, set);
  const expanded = generated.length > 0 ? generated : await orReason(expand(job, set));
  const apps = (Array.isArray(expanded) ? expanded : []).flatMap(
    (one) => readApplication(one, namespace, notes) ?? [],
  );

  const generators =
    expanded instanceof Unsupported ? expanded.message : await asGenerators(job, set, apps, prune);
  const converted = typeof generators === 'string' ? await convertAll(job, apps, false) : generators;
  notes.include(converted.notes);
  if (typeof generators !== 'string') {
    if (expanded instanceof Unavailable)
      notes.remark(`its Applications were not worked out, as ${expanded.message}`);
  } else if (moving)
    notes.fault(
      moving === 'pullRequest'
        ? `its pullRequest generator is not converted, because ${generators}: write a track with generate.pullRequests`
        : `gittrack has no ${moving} generator, so no track would come or go: see generate.branches, or keep fixed tracks`,
    );
  else if (expanded instanceof Error)
    notes.fault(
      `its Applications cannot be worked out, because ${generators}: convert on the cluster, where they are read`,
    );
  else
    notes.remark(
      `it gives no generator, because ${generators}. Instead, its Applications give ${count(converted.tracks.length, 'track')}: add and remove such files by hand`,
    );
  return { ...converted, notes };
}
