// Turns one of an ApplicationSet's generators into the sources of gittrack's, and its parameters into variables.
import { CONTROLLER_NAMESPACE } from '../../../../api/v1alpha1/installation.ts';
import { at, type JsonObject, listAt } from '../../../../internal/json.ts';
import { labelParameter } from '../../../../internal/render/generator/parameters.ts';
import { truncate } from '../../../../internal/text.ts';
import { mapTexts, unlessEmpty } from '../../manifests.ts';
import type { Job, Spec } from '../job.ts';
import { type Generator, IN_CLUSTER } from '../schemas.ts';
import { gitSpec } from '../source/source.ts';
import { clusterParameters, elementsOf, flattened, innerGenerator, selectedClusters } from './expand.ts';
import { pullRequestParts } from './pull-requests.ts';
import { type Dialect, fillText, type LookUp, Unsupported } from './template.ts';

export interface Parts {
  /** Unset where it reads no files. */
  spec?: Spec | undefined;
  constantOf: LookUp;
  variableOf: LookUp;
  /** @param used The variables that the template has. */
  generate: (used: Set<string>) => JsonObject;
  /** The generators that it is made of, for their `values`. */
  inner?: Generator[];
}

/** Stands for a cluster's address, which gittrack does not have. */
export const SERVER = 'argocd_server';
export const LABEL = 'metadata.labels.';
const MOST_GENERATORS = 64;

const none = () => undefined;
const constants = (values: Map<string, string>): Parts => ({
  constantOf: (name) => values.get(name),
  variableOf: none,
  generate: () => ({}),
});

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

function gitParts(job: Job, git: NonNullable<Generator['git']>): Parts {
  const globs = git.directories?.length ? git.directories : (git.files ?? []);
  const pathsOf = (isExcluded: boolean) =>
    globs.filter(({ exclude = false }) => exclude === isExcluded).map(({ path }) => path);
  return {
    spec: {
      ...gitSpec(job, { repoURL: git.repoURL, targetRevision: git.revision }, 'spec.generators'),
      exclude: unlessEmpty(pathsOf(true)),
    },
    constantOf: none,
    variableOf: (name) => gitVariable(git, name),
    generate: () => ({ [git.directories?.length ? 'directories' : 'files']: pathsOf(false) }),
  };
}

function listParts(elements: Map<string, string>[]): Parts {
  const variableOf = (name: string) =>
    elements.some((one) => one.has(name)) ? name.replace(/\W/g, '_') : undefined;
  return {
    // The list's entries are now all for this cluster.
    constantOf: (name) =>
      Object.values(IN_CLUSTER).find((text) => elements.every((one) => one.get(name) === text)),
    variableOf,
    // A key that the tracks do not use is left out, since it may hold anything.
    generate: (used) => ({
      list: elements.map((one) =>
        Object.fromEntries(
          [...one]
            .map(([name, text]) => [name.replace(/\W/g, '_'), text] as const)
            .filter(([name]) => used.has(name)),
        ),
      ),
    }),
  };
}

/** This cluster is not registered, and its tracks have no spec.cluster. So it gets a generator of its own. */
function clusterParts(job: Job, clusters: NonNullable<Generator['clusters']>): Parts[] {
  const here = selectedClusters(job, clusters).filter(({ secretName }) => !secretName);
  const others: Parts = {
    constantOf: none,
    variableOf: (name) => {
      if (name === 'project' || name.startsWith('metadata.annotations.'))
        throw new Unsupported(
          `its template has a cluster's ${truncate(name, 60)}, and gittrack has only its name and labels`,
        );
      if (name.startsWith(LABEL)) return labelParameter(name.slice(LABEL.length));
      return name === 'server' ? SERVER : /^name(Normalized)?$/.test(name) ? 'cluster' : undefined;
    },
    generate: () => ({ clusters: { selector: clusters.selector, secretNamespace: CONTROLLER_NAMESPACE } }),
  };
  return [...here.map((one) => constants(clusterParameters(one))), others];
}

const sourcesOf = ({ generate }: Parts) => Object.keys(generate(new Set()));

function product(first: Parts, second: Parts): Parts {
  const both = [first, second];
  const sources = both.flatMap(sourcesOf);
  if (new Set(sources).size < sources.length || (first.spec && second.spec))
    throw new Unsupported('a matrix has two generators of Git, or of one kind');
  const prefixOf = (parts: Parts) =>
    sources.length > 1 && sourcesOf(parts).length === 1 ? `${sourcesOf(parts).join()}_` : '';
  // Any name may be a key of a file, so the other generator is asked first.
  const ordered = sourcesOf(first).includes('files') ? [second, first] : both;
  const ownerOf = (name: string) =>
    ordered.find((one) => (one.constantOf(name) ?? one.variableOf(name)) !== undefined);
  const generate = (parts: Parts, used: Set<string>) =>
    parts.generate(
      new Set(
        [...used]
          .filter((name) => name.startsWith(prefixOf(parts)))
          .map((name) => name.slice(prefixOf(parts).length)),
      ),
    );
  return {
    spec: first.spec ?? second.spec,
    constantOf: (name) => ownerOf(name)?.constantOf(name),
    variableOf: (name) => {
      const owner = ownerOf(name);
      const variable = owner?.variableOf(name);
      return owner && variable && prefixOf(owner) + variable;
    },
    generate: (used) => ({ ...generate(first, used), ...generate(second, used) }),
    inner: both.flatMap(({ inner = [] }) => inner),
  };
}

export interface Manner {
  dialect: Dialect;
  /** Gives each entry of a list in a matrix a generator of its own, in which its keys are constants. */
  splitsLists: boolean;
}

async function matrixParts(job: Job, matrix: JsonObject, manner: Manner): Promise<Parts[]> {
  const all: Parts[] = [];
  for (const outer of await partsOf(job, innerGenerator(job, at(matrix, 'generators', 0)), manner, true)) {
    const lookUp = (name: string) => {
      if (outer.constantOf(name) === undefined && outer.variableOf(name))
        throw new Unsupported("the second generator of a matrix has the first one's parameters");
      return outer.constantOf(name);
    };
    const written = listAt(matrix, 'generators')[1] ?? {};
    const second = mapTexts(written, (text) => fillText(text, lookUp, manner.dialect));
    for (const inner of await partsOf(job, innerGenerator(job, second), manner, true))
      all.push(product(outer, inner));
    if (all.length > MOST_GENERATORS)
      throw new Unsupported(`a matrix needs more than ${MOST_GENERATORS} generators`);
  }
  return all;
}

/** Each gives a generator. It rejects with Unsupported where there is no equivalent. */
export async function partsOf(
  job: Job,
  generator: Generator,
  manner: Manner,
  isInMatrix = false,
): Promise<Parts[]> {
  const { list, git, clusters, matrix, pullRequest, selector } = generator;
  const own = (parts: Parts) => ({ ...parts, inner: [generator] });
  if (selector) throw new Unsupported('a generator has a selector');
  if (matrix) return matrixParts(job, matrix, manner);
  if (pullRequest) return [own(await pullRequestParts(job, pullRequest))];
  if (git) return [own(gitParts(job, git))];
  if (clusters) return clusterParts(job, clusters).map(own);
  if (!list) throw new Unsupported('gittrack generates only by folder, file, pull request, cluster or list');
  const elements = elementsOf(list).map((element) => new Map(flattened(element)));
  return isInMatrix && manner.splitsLists ? elements.map(constants) : [listParts(elements)];
}
