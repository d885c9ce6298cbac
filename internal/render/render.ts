import { Budget } from './budget.ts';
import { type RenderContext, secretsAtStart } from './context.ts';
import { digestsOf } from './digests.ts';
import { ChartRuns } from './helm/chart-runs.ts';
import { hasKustomization } from './kustomize/implicit.ts';
import { Fault, findings, noticeOf, TransientFault } from './notices.ts';
import { KnownKeys } from './plain/known-keys.ts';
import { renderPlain } from './plain/plain.ts';
import type { Renderer } from './stages.ts';
import { pathsRead } from './tree/paths-read.ts';
import { withRemotePlace, withRemotePlaces } from './tree/places.ts';
import { type Item, Repository } from './tree/repository.ts';
import type {
  FileTree,
  Part,
  RenderDelta,
  RenderIndex,
  Rendering,
  RenderOptions,
  Surroundings,
} from './types.ts';
import { variablesOf } from './variables/substitute.ts';

/**
 * What the files at `subPath` declare, as a difference from the rendering that `known` describes.
 * Faults in the files become problems. It rejects only when the tree cannot be read.
 */
export async function render(
  tree: FileTree,
  given: RenderOptions,
  known?: RenderIndex,
  surroundings: Surroundings = {},
): Promise<RenderDelta> {
  const steps = given.subPath.split('/').filter((step) => step !== '' && step !== '.');
  const options = { ...given, subPath: steps.join('/') };
  const [budget, charts] = [new Budget(), new ChartRuns()];
  // As an upgrade under Helm does, a new image begins a release. A Job with a random name could not take it otherwise.
  for (const { name, revision } of options.images ?? []) charts.note(name, revision);
  const repository = new Repository(tree, options.repository, surroundings.mounted, () =>
    budget.restartClock(),
  );
  const variables = variablesOf(options);
  const context: RenderContext = {
    repository,
    budget,
    options,
    surroundings,
    ...secretsAtStart(options),
    variables,
    charts,
    builds: new Map(),
  };
  let renderer: Renderer | undefined;
  let pathMissing = false;
  let root: Part<string> | string;

  const changed = (
    index: Omit<RenderIndex, 'keys'> & Pick<Rendering, 'sourceId' | 'paths'>,
  ): RenderDelta => ({
    ...index,
    unchanged: false,
    root: withRemotePlaces(root, repository.remotes),
    pathMissing,
    remotes: [...repository.remotes.values()],
    charts: charts.facts((manifest) => withRemotePlace(manifest, repository.remotes)),
  });
  // What an earlier render needed does not count as needed by this one.
  const digestsFor = async ({ inputs, apis }: Pick<RenderIndex, 'inputs' | 'apis'>) =>
    digestsOf(options, renderer, apis, await repository.aside().fingerprint(inputs, () => budget.yield()));
  const isUnchanged = async () =>
    known?.fingerprint !== undefined && known.fingerprint === (await digestsFor(known)).fingerprint;

  try {
    if (steps.includes('..'))
      throw new Fault('the path has .. in it; give it from the root of the repository');
    const start = await repository.locate(options.subPath);
    repository.requireRemotes();
    pathMissing = !start;
    if (!start) throw new Fault('the path does not exist in the repository');
    renderer = await chooseRenderer(context, start);
    if (await isUnchanged()) return { unchanged: true };
    root = await build(renderer, context, start, new KnownKeys(known?.keys));
    repository.requireRemotes();
  } catch (error) {
    root = findings(noticeOf(error, { file: options.subPath }));
    if (error instanceof TransientFault || repository.lacksRemotes) return changed({ inputs: [] });
    if (renderer === undefined && (await isUnchanged())) return { unchanged: true };
  }
  const index = { inputs: [...repository.inputs], apis: charts.apis };
  return changed({ ...index, ...(await digestsFor(index)), paths: await pathsRead(repository) });
}

async function chooseRenderer({ repository, options }: RenderContext, start: Item): Promise<Renderer> {
  if (options.generate) return 'Generator';
  if (options.renderer) return options.renderer;
  if (options.helm.chart) return 'Helm';
  if (start.type === 'file') return 'Plain';
  if (await hasKustomization(repository, start)) return 'Kustomize';
  return (await repository.entries(start)).has('Chart.yaml') ? 'Helm' : 'Plain';
}

/** @param reusable The keys of the parts that the render before has. */
async function build(renderer: Renderer, context: RenderContext, start: Item, reusable: KnownKeys) {
  if (renderer === 'Plain' && !context.options.kustomize) return renderPlain(context, start, reusable);
  // Plain files need none of that code, which takes several MB with its libraries.
  return (await import('./stages.ts')).renderInStages(renderer, context, start);
}
