// Turns an ApplicationSet into generators, by converting its template with a placeholder for each parameter.
import { type JsonObject, objectAt, stringAt } from '../../../../internal/json.ts';
import { mapTexts, unlessEmpty } from '../../manifests.ts';
import { Notes } from '../../notes.ts';
import { convertApplication, type Converted, jobFor, trackNameOf } from '../application.ts';
import type { Job, Spec } from '../job.ts';
import type { Reach } from '../project/rbac.ts';
import { type Generator, IN_CLUSTER, readApplication, type SetSpec } from '../schemas.ts';
import { gitSpec } from '../source/source.ts';
import { type Made, makeTrack } from '../track.ts';
import { applicationFrom, elementsOf, flattened, withValues } from './expand.ts';
import { pullRequestParts } from './pull-requests.ts';
import { PLACEHOLDER, Unsupported } from './template.ts';

/** gittrack's variable for one of the Git generator's parameters. */
function gitVariable(
  { pathParamPrefix, files }: NonNullable<Generator['git']>,
  name: string,
): string | undefined {
  const own = pathParamPrefix ? `${pathParamPrefix}.path` : 'path';
  const rest = name.startsWith(own) ? name.slice(own.length) : undefined;
  const segment = /^(?:\[|\.segments\.)(\d+)\]?$/.exec(rest ?? '')?.[1];
  if (segment) return `path_${segment}`;
  if (rest === '' || rest === '.path') return 'path';
  if (!files?.length)
    return rest === '.basename' ? 'basename' : rest === '.basenameNormalized' ? 'name' : undefined;
  if (rest?.startsWith('.basename')) return 'path##*/';
  if (rest?.startsWith('.filename')) return 'file##*/';
  return /^\w+(\.\w+)*$/.test(name) ? name.replaceAll('.', '_') : undefined;
}

/** What a generator has of the set's: its spec, and the variable or constant for each parameter. */
function partsOf(job: Job, { list, git, pullRequest, selector }: Generator, anyRepository: Spec | undefined) {
  if (selector) throw new Unsupported('a generator has a selector');
  if (pullRequest) return pullRequestParts(job, pullRequest);
  if (git) {
    const globs = git.directories?.length ? git.directories : (git.files ?? []);
    const pathsOf = (isExcluded: boolean) =>
      globs.filter(({ exclude = false }) => exclude === isExcluded).map(({ path }) => path);
    return {
      spec: {
        ...gitSpec(job, { repoURL: git.repoURL, targetRevision: git.revision }, 'spec.generators'),
        exclude: unlessEmpty(pathsOf(true)),
      },
      constantOf: () => undefined,
      variableOf: (name: string) => gitVariable(git, name),
      generate: () => ({ [git.directories?.length ? 'directories' : 'files']: pathsOf(false) }),
    };
  }
  if (!list) throw new Unsupported('gittrack generates only by folder, file, pull request or list');
  if (!anyRepository) throw new Unsupported('a generator needs a Git repository, and it names none');
  const elements = elementsOf(list).map((element) => new Map(flattened(element)));
  const variableOf = (name: string) =>
    elements.some((one) => one.has(name)) ? name.replace(/\W/g, '_') : undefined;
  return {
    spec: anyRepository,
    // The list's entries are now all for this cluster.
    constantOf: (name: string) =>
      Object.values(IN_CLUSTER).find((text) => elements.every((one) => one.get(name) === text)),
    variableOf,
    // A key that the tracks do not use is left out, since it may hold anything.
    generate: (used: Set<string | undefined>) => ({
      list: elements.map((one) =>
        Object.fromEntries(
          [...one]
            .map(([name, text]) => [variableOf(name) ?? '', text] as const)
            .filter(([name]) => used.has(name)),
        ),
      ),
    }),
  };
}

/** The notes are about the template. It rejects with Unsupported where the set has no equivalent. */
export async function generatorTracks(
  job: Job,
  set: SetSpec,
  {
    servesAnyFolder,
    anyRepository,
    prune,
  }: { servesAnyFolder: boolean; anyRepository: Spec | undefined; prune: Spec['prune'] },
): Promise<Pick<Converted, 'tracks' | 'notes' | 'reaches'>> {
  const dialect = { isGo: set.goTemplate ?? false, hasFunctions: false };
  const [tracks, notes]: [Made[], Notes] = [[], new Notes()];
  const reaches: Reach[] = [];
  const variables: string[] = [];
  const placeholderOf = (variable: string) => {
    if (!variables.includes(variable)) variables.push(variable);
    return `zq${variables.indexOf(variable)}parameterqz`;
  };
  const withVariables = (text: string) =>
    text
      .replace(/\$(?=[${]|zq\d)/g, '$$$$')
      .replace(PLACEHOLDER, (_, index: string) => `\${${variables[Number(index)] ?? ''}}`);

  for (const generator of set.generators) {
    const { spec, constantOf, variableOf, generate } = await partsOf(job, generator, anyRepository);
    const lookUp = (name: string) => {
      const variable = variableOf(name);
      return constantOf(name) ?? (variable && placeholderOf(variable));
    };
    const object = applicationFrom(set, generator, withValues(generator, lookUp, dialect), dialect);
    if (stringAt(object, 'spec', 'project')?.match(PLACEHOLDER))
      throw new Unsupported('its project is a parameter');
    const app = readApplication(object, job.app.namespace, notes);
    if (!app) continue;
    const converted = await convertApplication(jobFor(job, app, { isTemplate: true, servesAnyFolder }));
    notes.include(converted.notes, withVariables);
    reaches.push(...converted.reaches.map((reach) => ({ ...reach, destination: undefined })));
    for (const { manifest, secrets } of converted.tracks) {
      const used = new Set<string | undefined>();
      const template: JsonObject = objectAt(
        mapTexts(manifest, (text) => {
          for (const [, index] of text.matchAll(PLACEHOLDER)) used.add(variables[Number(index)]);
          return withVariables(text);
        }),
      );
      const name = `${trackNameOf(job)}-set${tracks.length > 0 ? `-${tracks.length + 1}` : ''}`;
      const made = await makeTrack(
        { ...job, notes },
        name,
        { ...spec, prune, generate: { ...generate(used), template } },
        {},
      );
      tracks.push({ ...made, secrets: [...made.secrets, ...secrets] });
    }
  }
  return { tracks, notes, reaches };
}
