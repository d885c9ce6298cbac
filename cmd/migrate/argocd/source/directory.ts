// Chooses the files of a plain folder as Argo CD does.
import { posix } from 'node:path';
import { inParallel } from '../../../../internal/parallel.ts';
import { Fault } from '../../../../internal/render/notices.ts';
import { Selection } from '../../../../internal/render/plain/globs.ts';
import { firstFew, matchesWildcards } from '../../../../internal/text.ts';
import { unlessEmpty } from '../../manifests.ts';
import { splitValues } from '../../secret-values.ts';
import { isTarget, type Job, type Spec } from '../job.ts';
import { withBuildEnvironment } from './build-environment.ts';
import type { Folder, Place } from './place.ts';

const MANIFEST = /\.(ya?ml|json)$/;
const SKIP_MARK = '+argocd:skip-file-rendering';
const MOST_PATTERNS = 64;

/** `{a,b}.yaml` gives `a.yaml` and `b.yaml`. */
function alternativesOf(pattern: string): string[] {
  const patterns = pattern ? [pattern] : [];
  for (let index = 0; index < patterns.length && patterns.length <= MOST_PATTERNS;) {
    const [, head, choices, tail] = /^([^{]*)\{([^{}]*)\}(.*)$/s.exec(patterns[index] ?? '') ?? [];
    if (choices === undefined) index++;
    else
      patterns.splice(index, 1, ...choices.split(',').map((choice) => `${head ?? ''}${choice}${tail ?? ''}`));
  }
  return patterns.filter(Boolean);
}

/** In Argo CD's patterns, `*` matches slashes too. */
const acrossFolders = (pattern: string) =>
  pattern
    .replace(/\*+/g, '*')
    .replace(/(?<=^|\/)\*(?=\/)/g, '*/**')
    .replace(/(?<=^|\/)\*(?=[^/*]+$)/, '**/*');

function selectionOf(include: string[] | undefined, exclude: string[]): Selection | Fault {
  try {
    return new Selection(include, exclude);
  } catch (error) {
    if (error instanceof Fault) return error;
    throw error;
  }
}

function jsonnetSpec(job: Job, { source, field }: Pick<Place, 'source' | 'field'>): Spec['jsonnet'] {
  const { extVars = [], tlas = [], libs = [] } = source.directory?.jsonnet ?? {};
  if (extVars.length + tlas.length + libs.length === 0) return undefined;
  if (!job.isFromGit && splitValues({ extVars, tlas }, []).secret) {
    job.notes.fault(
      `${field}.directory.jsonnet seems to hold a credential, so its variables are left out: put it in a Secret, and use substitute`,
    );
    return { libs: unlessEmpty(libs) };
  }
  const filled = (variables: typeof tlas) =>
    unlessEmpty(
      variables.map((one) => ({
        ...one,
        value: withBuildEnvironment(job, source, one.value, `${field}.directory.jsonnet`),
      })),
    );
  return { extVars: filled(extVars), tlas: filled(tlas), libs: unlessEmpty(libs) };
}

export async function directorySpec(
  job: Job,
  { source, field, subPath }: Place,
  folder?: Folder,
): Promise<Spec> {
  const { recurse = false, include: included = '', exclude: excluded = '' } = source.directory ?? {};
  const [includes, excludes] = [alternativesOf(included), alternativesOf(excluded)];
  const matches = (patterns: string[], name: string) => patterns.some((one) => matchesWildcards(one, name));
  const taken = (folder?.names ?? []).filter(
    (name) =>
      (recurse || !name.includes('/')) && (!included || matches(includes, name)) && !matches(excludes, name),
  );
  const isJsonnet = (name: string) => name.endsWith('.jsonnet');
  const jsonnet = jsonnetSpec(job, { source, field });
  // A template is checked against its Applications, whose files may be known.
  const isUnread = job.isTemplate ? !job.live && !isTarget(job, source.repoURL) : !folder;
  const mayTakeJsonnet = !included || includes.some((pattern) => !MANIFEST.test(pattern));
  const hasJsonnet = jsonnet !== undefined || taken.some(isJsonnet) || (isUnread && mayTakeJsonnet);
  const isRun = (name: string) => hasJsonnet && isJsonnet(name);
  const manifests = taken.filter((name) => MANIFEST.test(name));
  const marks = await inParallel(manifests, async (name) => (await folder?.read(name))?.includes(SKIP_MARK));
  const skipped = manifests.filter((_, index) => marks[index]);
  const applied = new Set([...manifests.filter((_, index) => !marks[index]), ...taken.filter(isJsonnet)]);

  const hasSubfolders = folder?.names.some(
    (name) => name.includes('/') && (MANIFEST.test(name) || isRun(name)),
  );
  const onTop = includes.filter((pattern) => !pattern.includes('/') && pattern !== '*');
  const flat =
    onTop.length > 0
      ? onTop
      : job.servesAnyFolder && !hasSubfolders
        ? []
        : [`*.{yaml,yml,json${hasJsonnet ? ',jsonnet' : ''}}`];
  const include = recurse ? includes.map(acrossFolders) : flat;
  const exclude = [...(recurse ? excludes.map(acrossFolders) : excludes), ...skipped];

  const selection = selectionOf(include, exclude);
  const libraries = (jsonnet?.libs ?? []).map((path) => `${posix.relative(`/${subPath}`, `/${path}`)}/`);
  const differing = (folder?.names ?? []).filter((name) => {
    const isOurs =
      selection instanceof Selection &&
      !/(^|\/)\.[^/]*\//.test(name) &&
      !libraries.some((library) => name.startsWith(library)) &&
      selection.has(name.split('/'), 'file');
    return (/\.(ya?ml|json)$/i.test(name) || isRun(name)) && isOurs !== applied.has(name);
  });
  const problem =
    selection instanceof Fault
      ? selection.message
      : differing.length > 0 && `the track and Argo CD disagree on ${firstFew(differing)}`;
  if (problem)
    job.notes.fault(`${field}.directory selects other files here (${problem}): correct include and exclude`);
  const toTracks = posix.relative(`/${subPath}`, `/${job.target.folder}`);
  if (recurse && isTarget(job, source.repoURL) && toTracks && !toTracks.startsWith('..')) {
    exclude.push(toTracks);
    job.notes.remark(`Argo CD would apply ${job.target.folder} too: push that only after the take-over`);
  }
  return {
    ...(hasJsonnet && { renderer: 'Jsonnet', jsonnet }),
    include: unlessEmpty(include),
    exclude: unlessEmpty(exclude),
  };
}
