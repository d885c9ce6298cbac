// Converts an ApplicationSet. Generators are kept only if they make the very tracks that its Applications give.
import { GROUP } from '../../../../api/v1alpha1/keys.ts';
import { objectOf } from '../../../../controllers/core/plan/desired.ts';
import { Unavailable } from '../../../../controllers/gittrack/index.ts';
import { canonicalJson, type JsonObject, objectAt, stringAt } from '../../../../internal/json.ts';
import { readMeta } from '../../../../internal/kube/meta.ts';
import { formatNotice } from '../../../../internal/render/notices.ts';
import { count } from '../../../../internal/text.ts';
import { inParallel } from '../../../shared/cluster.ts';
import { type Converted, convertApplication, jobFor, trackNameOf } from '../application.ts';
import type { Job, Spec, Surroundings } from '../job.ts';
import { Notes } from '../notes.ts';
import { type Application, read, readApplication, type SetSpec, setSpec } from '../schemas.ts';
import { gitSpec } from '../source/source.ts';
import type { Made } from '../track.ts';
import { expand } from './expand.ts';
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
      'spec.strategy has no like here: order the tracks with dependsOn and wait, and check their approval',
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
function anyRepositoryOf(job: Job, apps: Application[], fallback: string | undefined): Spec | undefined {
  const sources = apps.flatMap(({ spec }) => spec.sources ?? spec.source ?? []);
  const source =
    sources.find(({ chart }) => !chart) ?? (fallback === undefined ? undefined : { repoURL: fallback });
  return source && gitSpec({ ...job, notes: new Notes() }, source, 'spec.source');
}

/** @param generated The Applications that it has in the cluster. */
export async function convertSet(
  surroundings: Surroundings,
  object: JsonObject,
  {
    namespace,
    generated,
    repository,
  }: { namespace: string; generated: JsonObject[]; repository: string | undefined },
): Promise<Converted> {
  const project = stringAt(object, 'spec', 'template', 'spec', 'project');
  const { name } = readMeta(object);
  const job = jobFor(surroundings, {
    namespace,
    name,
    annotations: {},
    spec: { project, destination: {} },
    status: undefined,
  });
  const { notes } = job;
  const set = read(setSpec, object.spec, 'spec', notes);
  if (!set) return { tracks: [], notes, declared: [], deployed: [] };
  const prune = reportSettings(job, set);
  if (
    set.generators.some(({ git }) =>
      git?.directories?.some(({ path, exclude }) => !exclude && path.startsWith('*')),
    )
  )
    notes.remark(
      'its glob may match the new folder too: exclude that here and in the generator, before you push it',
    );
  const expanded = generated.length > 0 ? generated : await orReason(expand(job, set));
  const apps = (Array.isArray(expanded) ? expanded : []).flatMap(
    (one) => readApplication(one, namespace, notes) ?? [],
  );
  const fixed = await convertAll(job, apps, false);
  const anyRepository = anyRepositoryOf(job, apps, repository);
  // Its generator has gone on since an earlier take-over, and its Applications have not.
  const isTakenOver = await job.live?.find({
    group: GROUP,
    kind: 'ClusterGitTrack',
    namespace: undefined,
    name: `${trackNameOf(job)}-set`,
  });

  let reason = expanded instanceof Unsupported ? expanded.message : undefined;
  for (const servesAnyFolder of reason ? [] : [true, false]) {
    const made = await orReason(generatorTracks(job, set, { servesAnyFolder, anyRepository, prune }));
    const wanted = await convertAll(job, apps, servesAnyFolder);
    const [fault] = made instanceof Error ? [made.message] : apps.length > 0 ? made.notes.faults : [];
    const why =
      fault ??
      (made instanceof Error || isTakenOver ? undefined : await whyOther(job, made.tracks, wanted.tracks));
    reason ??= why;
    if (why || made instanceof Error) continue;
    notes.add(apps.length > 0 ? wanted.notes : made.notes);
    if (expanded instanceof Unavailable)
      notes.remark(`its Applications were not worked out, as ${expanded.message}`);
    if (
      servesAnyFolder &&
      apps.some(
        ({ spec }) =>
          spec.source && !spec.source.chart && !spec.source.directory?.recurse && !spec.source.helm,
      )
    )
      notes.remark(
        'unlike Argo CD, its tracks read the subfolders of a plain folder too: keep other manifests out of those',
      );
    return { ...wanted, notes, tracks: made.tracks };
  }

  notes.add(fixed.notes);
  const moving = MOVING.exec(canonicalJson(set.generators))?.[1];
  if (expanded instanceof Error)
    notes.fault(
      `its Applications cannot be worked out, because ${reason ?? ''}: convert on the cluster, where they are read`,
    );
  else if (moving)
    notes.fault(
      `gittrack has no ${moving} generator, so the tracks stay as they are now: see generate.branches`,
    );
  else
    notes.remark(
      `it gives no generator, because ${reason ?? ''}. Instead, its Applications give ${count(fixed.tracks.length, 'track')}: add and remove such files by hand`,
    );
  return { ...fixed, notes };
}
