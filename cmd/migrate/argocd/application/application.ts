// Turns one Application into a track for each of its sources.
import type { Identity } from '../../../../controllers/engine/index.ts';
import { validName } from '../../../../internal/render/generator/parameters.ts';
import { count } from '../../../../internal/text.ts';
import { Notes } from '../../notes.ts';
import { valuesOfSecrets } from '../../secret-values.ts';
import type { Deployer } from '../../shared-objects.ts';
import { type Content, deployedBy, isOfArgo } from './contents.ts';
import { destinationOf } from '../installation/destination.ts';
import { imagesOf } from './images.ts';
import { type NamespaceUse, namespaceUsesOf } from './namespace.ts';
import type { Job, Style, Surroundings } from '../job.ts';
import { projectOf, reportRefusals, rightsFor, windowsOf } from '../project/project.ts';
import type { Reach } from '../project/rbac.ts';
import { reportMoves, reportOnContents, review, type ReviewedSource } from './review.ts';
import { type Application, isApplicationOrSet, type Source } from '../schemas.ts';
import { convertSource } from '../source/source.ts';
import { ignoreFieldsOf, syncSpec } from './sync-policy.ts';
import { type Made, makeTrack } from './track.ts';
import { mayDecryptUnits } from './unrendered-files.ts';

export interface Converted {
  tracks: Made[];
  notes: Notes;
  /** Those of Argo CD's own objects that its files declare. */
  declared: Content[];
  /** Whether the options of those may be encrypted in its files. */
  mayDecrypt?: boolean;
  deployed: Identity[];
  reaches: Reach[];
  namespaces: NamespaceUse[];
  deployers: Omit<Deployer, 'notes'>[];
}

export const noTracks = (notes: Notes): Converted => ({
  tracks: [],
  notes,
  declared: [],
  deployed: [],
  reaches: [],
  namespaces: [],
  deployers: [],
});

export function jobFor(surroundings: Surroundings, app: Application, style: Style = {}): Job {
  const argo = surroundings.settings.installationFor(app.namespace, app.spec.project || 'default');
  const cluster = destinationOf(argo, app.spec.destination);
  return { ...surroundings, ...style, app, argo, cluster, notes: new Notes(), logins: new Map() };
}

export const trackNameOf = ({ app, argo }: Job) =>
  app.namespace === argo.namespace ? app.name : `${app.namespace}-${app.name}`;

/** A source with only a `ref` deploys nothing. */
async function convertSources(job: Job, known: Content[]): Promise<ReviewedSource[]> {
  const { source, sources = [], sourceHydrator } = job.app.spec;
  if (sourceHydrator)
    job.notes.fault(
      'spec.sourceHydrator has no equivalent: write a track on its drySource, which gittrack renders itself',
    );
  else if (!source && sources.length === 0) job.notes.fault('it has no spec.source: add one');
  const all: [Source, string][] =
    sources.length > 0
      ? sources.map((one, index) => [one, `spec.sources[${index}]`])
      : source
        ? [[source, 'spec.source']]
        : [];
  const reviewed: ReviewedSource[] = [];
  for (const [index, [one, field]] of all.entries())
    if (!one.ref || one.path || one.chart)
      reviewed.push(await review(job, await convertSource(job, one, index, field), known));
  return reviewed;
}

const CHARTS_OF_ARGO = ['argo-cd', 'argocd-apps'];

const isOnlyArgo = (contents: Content[] = []) => contents.length > 0 && contents.every(isOfArgo);

export async function convertApplication(job: Job): Promise<Converted> {
  const { app, notes } = job;
  const known = await deployedBy(job);
  // Whatever is wrong with the sources of one that needs no track does not matter.
  const all = await convertSources(isOnlyArgo(known) ? { ...job, notes: new Notes() } : job, known);
  const declared = job.cluster.secretName ? [] : all.flatMap(({ declared }) => declared);
  if (
    job.cluster.secretName &&
    [...known, ...all.flatMap((one) => one.declared)].some(({ identity }) => isApplicationOrSet(identity))
  )
    notes.fault(
      'it declares Applications for the Argo CD of another cluster: run migrate in that cluster, and then remove them here',
    );
  const generated = declared.filter(({ isGenerated }) => isGenerated).length;
  if (generated > 0)
    notes.fault(
      `its chart makes ${count(generated, 'Application')} from its values, which fixed tracks would not follow: have its templates print tracks like those in to-finish/`,
    );
  const deployed = known.filter((content) => !isOfArgo(content)).map(({ identity }) => identity);
  let mayDecrypt = false;
  for (const { files, spec } of known.some(({ identity }) => isApplicationOrSet(identity)) ? all : [])
    mayDecrypt ||= files !== undefined && (await mayDecryptUnits(files, spec));
  const sources = all.filter(
    ({ source, contents }) =>
      !isOnlyArgo(known) && !(contents ? isOnlyArgo(contents) : CHARTS_OF_ARGO.includes(source.chart ?? '')),
  );
  if (generated === 0 && declared.some(({ identity }) => isApplicationOrSet(identity)))
    notes.remark(
      'its files and values will not reach the tracks of the Applications in them: change those tracks from now on',
    );
  if (sources.length === 0) {
    if (notes.converted) notes.remark("it deploys only Argo CD's own objects, so it needs no track");
    return { ...noTracks(notes), declared, mayDecrypt, deployed };
  }

  const isRendered = sources.every(({ contents }) => contents);
  const contents = isRendered ? sources.flatMap(({ contents = [] }) => contents) : known;
  reportOnContents(job, contents);
  reportMoves(job, known, contents);
  const project = projectOf(job);
  if (project) reportRefusals(job, project, app.spec.sources ?? sources.map(({ source }) => source));
  const reach = isRendered || known.length > 0 ? contents.filter((content) => !isOfArgo(content)) : undefined;
  const hasLogin = job.logins.size > 0 || sources.some(({ spec }) => spec.cloudIdentity);
  const rights = rightsFor(job, project, reach, hasLogin);
  const shared = {
    defaultNamespace: app.spec.destination.namespace || undefined,
    ...syncSpec(job),
    ...job.step?.spec,
    windows: project && windowsOf(job, project),
    ignoreFields: ignoreFieldsOf(job),
  };
  const secretValues = valuesOfSecrets(contents.map(({ object }) => object));
  const tracks: Made[] = [];
  for (const [index, { type, spec, patches }] of sources.entries()) {
    const whole = trackNameOf(job) + (index > 0 ? `-${index + 1}` : '');
    const name = job.isGenerated ? validName(whole, 63) : whole;
    const kustomize =
      patches.length > 0
        ? { ...spec.kustomize, patches: [...(spec.kustomize?.patches ?? []), ...patches] }
        : spec.kustomize;
    // Image Updater changes only charts and kustomizations.
    const images = type === 'Directory' ? undefined : imagesOf(job);
    tracks.push(await makeTrack(job, name, { ...spec, kustomize, ...shared, images }, rights, secretValues));
  }
  const namespaces = namespaceUsesOf(job, project, contents);
  const reaches = rights.reach ? [rights.reach] : [];
  const objects = (reach ?? []).filter(({ isHook }) => !isHook).map(({ identity }) => ({ identity }));
  const title = `Application ${app.namespace}/${app.name}`;
  const deployers = [{ title, cluster: job.cluster.secretName, objects }];
  return { tracks, notes, declared, mayDecrypt, deployed, reaches, namespaces, deployers };
}
