// Converts one source of an Application: where its files are, and how they are rendered.
import { posix } from 'node:path';
import { Unavailable } from '../../../../controllers/engine/index.ts';
import { at, canonicalJson, type JsonObject, stringAt } from '../../../../internal/json.ts';
import { patched } from '../../../../internal/merge-patch.ts';
import { KUSTOMIZATION_NAMES } from '../../../../internal/render/kustomize/fields.ts';
import { parseObject } from '../../../../internal/render/manifests/yaml.ts';
import { repositoryKey } from '../../../../internal/sources/git/url.ts';
import { messageOf } from '../../../../internal/text.ts';
import { subPathOf } from '../../manifests.ts';
import type { Files } from '../../mentions.ts';
import {
  chartLoginFor,
  cloudIdentityFor,
  deployKeyFor,
  urlWithoutLogin,
} from '../installation/credentials.ts';
import type { Job, Spec } from '../job.ts';
import { read, type Source, source as sourceSchema } from '../schemas.ts';
import { directorySpec } from './directory.ts';
import { helmSpec, releaseNameOf } from './helm.ts';
import { kustomizeSpec } from './kustomize.ts';
import type { Folder } from './place.ts';
import { isDiscovered, withoutPlugin } from './plugin.ts';

export interface ConvertedSource {
  source: Source;
  field: string;
  /** Unset where it is not known. */
  type: Type | undefined;
  spec: Spec;
  files: Files | undefined;
  folder: Folder | undefined;
}

type Type = 'Directory' | 'Helm' | 'Kustomize' | 'Plugin';
const TYPES: Type[] = ['Directory', 'Helm', 'Kustomize', 'Plugin'];

/** Argo CD takes options that are all empty or false for none. */
const isSet = (options: JsonObject | undefined) =>
  Object.values(options ?? {}).some((value) => !/^(""|false|\[\]|\{\})$/.test(canonicalJson(value ?? false)));

function typeAskedFor({ chart, helm, kustomize, directory, plugin }: Source): Type | undefined {
  if (plugin) return 'Plugin';
  if (chart || isSet(helm)) return 'Helm';
  return isSet(kustomize) ? 'Kustomize' : isSet(directory) ? 'Directory' : undefined;
}

function typeOfFolder({ names }: Folder): Type {
  if (KUSTOMIZATION_NAMES.some((name) => names.includes(name))) return 'Kustomize';
  return names.includes('Chart.yaml') ? 'Helm' : 'Directory';
}

function typeInStatus({ app: { status } }: Job, index: number): Type | undefined {
  const type = at(status, 'sourceTypes', index) ?? at(status, 'sourceType');
  return TYPES.find((one) => one === type);
}

export function gitSpec(job: Job, { repoURL, targetRevision = '' }: Source, field: string): Spec {
  const synced = [at(job.app.status, 'sync', 'revision'), at(job.app.status, 'sync', 'revisions')].flat();
  const isShortSha = /^(?=.*\d)(?=.*[a-f])[\da-f]{7,39}$/.test(targetRevision);
  const sha = isShortSha
    ? synced.find((one) => typeof one === 'string' && one.startsWith(targetRevision))
    : undefined;
  if (isShortSha && !sha)
    job.notes.fault(`${field}.targetRevision looks like a short SHA: write all 40 characters`);
  const isRange = /^[<>=~^*]|^v?\d+(\.\d+)?\.[*xX]|\|\|| - /.test(targetRevision);
  return {
    repository: urlWithoutLogin(job, repoURL, field),
    reference: isRange ? `semver:${targetRevision}` : (stringAt(sha) ?? (targetRevision || 'HEAD')),
    deployKey: deployKeyFor(job, repoURL),
    cloudIdentity: cloudIdentityFor(job, repoURL),
  };
}

/** Since Argo CD 3.1, a chart in a registry may also be named by its whole URL. */
function asChart(source: Source, type: Type | undefined): Source {
  const [, repoURL, chart] = /^(oci:\/\/.+)\/([^/]+)\/?$/.exec(source.repoURL) ?? [];
  return repoURL && type === 'Helm' && (!source.chart || source.chart === chart)
    ? { ...source, repoURL, chart }
    : source;
}

function chartOf(
  job: Job,
  { repoURL, chart = '', targetRevision = '' }: Source,
  field: string,
  written: string,
) {
  const url = repoURL.includes('://') ? repoURL : `oci://${repoURL}`;
  return {
    repository: urlWithoutLogin(job, url, field),
    name: chart,
    version: /^(\*|HEAD|)$/.test(targetRevision) ? undefined : targetRevision,
    ...chartLoginFor(job, written),
  };
}

/** The source that `$ref` in the values files names. A chart in Git can use only one of its own commit. */
function valuesSourceOf({ app }: Job, source: Source): Source | undefined {
  const keyOf = ({ repoURL, targetRevision }: Source) =>
    `${repositoryKey(repoURL)} ${targetRevision || 'HEAD'}`;
  return app.spec.sources?.find(
    (other) =>
      other.ref &&
      source.helm?.valueFiles?.some((name) => name.startsWith(`$${other.ref ?? ''}/`)) &&
      (source.chart || keyOf(other) === keyOf(source)),
  );
}

/** A folder can override the source's options, which is where Argo CD Image Updater writes. */
async function withOverrides(
  job: Job,
  source: Source,
  field: string,
  folder: Folder | undefined,
): Promise<Source> {
  let merged = source;
  for (const name of ['.argocd-source.yaml', `.argocd-source-${job.app.name}.yaml`]) {
    const text = folder?.names.includes(name) ? await folder.read(name) : undefined;
    if (!text?.trim()) continue;
    job.notes.remark(
      `${name} is copied into the track, which does not follow that file: change the track from now on`,
    );
    try {
      const { helm, kustomize, directory, plugin } = parseObject(text);
      merged =
        read(sourceSchema, patched(merged, { helm, kustomize, directory, plugin }), field, job.notes) ??
        merged;
    } catch (error) {
      job.notes.fault(`${name} cannot be read (${messageOf(error)}): correct it`);
    }
  }
  return merged;
}

async function folderAt(job: Job, files: Files, subPath: string, field: string): Promise<Folder | undefined> {
  const names = await files.list(subPath);
  if (!names)
    job.notes.fault(`${field}.path names no folder of the repository, so Argo CD syncs nothing: correct it`);
  return names && { names, read: (name) => files.read(posix.join(subPath, name)) };
}

export async function convertSource(
  job: Job,
  written: Source,
  index: number,
  field: string,
): Promise<ConvertedSource> {
  const located = asChart(written, typeAskedFor(written) ?? typeInStatus(job, index));
  const values = valuesSourceOf(job, located);
  const chart = located.chart ? chartOf(job, located, field, written.repoURL) : undefined;
  const inGit = chart ? values && gitSpec(job, values, field) : gitSpec(job, located, field);
  const git = {
    ...inGit,
    cloudIdentity: inGit?.cloudIdentity ?? (chart && cloudIdentityFor(job, written.repoURL)),
  };
  const subPath = chart ? '' : subPathOf(located.path);
  const opened = job.isTemplate
    ? undefined
    : await job.repositories.open({ ...git, helm: chart && { chart } });
  const files = opened instanceof Unavailable ? undefined : opened;
  const folder = files && !chart ? await folderAt(job, files, subPath, field) : undefined;

  const overridden = await withOverrides(job, located, field, folder);
  const [found, recorded] = [folder && typeOfFolder(folder), typeInStatus(job, index)];
  // A plugin can claim a folder without being named.
  const discovered = folder && isDiscovered(job, folder) ? 'Plugin' : undefined;
  const hasPlugin = (typeAskedFor(overridden) ?? recorded ?? discovered) === 'Plugin';
  const replaced = hasPlugin ? withoutPlugin(job, overridden, field) : undefined;
  const source = replaced ?? (hasPlugin ? { plugin: {}, ...overridden } : overridden);
  const place = { source, field, subPath, files, valuesRef: values?.ref };
  const assumed = job.isTemplate && !job.servesAnyFolder ? 'Directory' : undefined;
  const type = typeAskedFor(source) ?? (replaced ? 'Kustomize' : (found ?? recorded ?? assumed));
  if (!type && !job.isTemplate && !files)
    job.notes.fault(
      `${field}.path could not be read, and of a plain folder the track would take other files than Argo CD: ${job.live ? 'check the repository and its credentials' : 'convert on the cluster'}`,
    );

  const renderer = type === 'Directory' ? 'Plain' : type === 'Helm' ? type : undefined;
  const spec: Spec = {
    ...git,
    subPath: subPath || undefined,
    renderer: found && found !== type ? renderer : undefined,
    ...(type === 'Directory' && (await directorySpec(job, place, folder))),
    helm:
      type === 'Helm'
        ? { chart, ...(await helmSpec(job, place)) }
        : type
          ? undefined
          : { releaseName: releaseNameOf(job, place) },
    kustomize: type === 'Kustomize' ? await kustomizeSpec(job, place) : undefined,
  };
  return { source, field, type, spec, files, folder };
}
