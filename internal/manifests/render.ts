import { canonicalJson } from '../json.ts';
import { digest } from '../text.ts';
import { Budget } from './budget.ts';
import { Fault, findings, noticeOf, PassingFault } from './notices.ts';
import { renderPlain } from './plain.ts';
import { type Item, Repository } from './repository.ts';
import type { FileTree, Part, RenderDelta, RenderIndex, RenderOptions } from './types.ts';

const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

type Renderer = NonNullable<RenderOptions['renderer']>;

/**
 * What the files at `subPath` declare, as a difference from the rendering that `known` describes.
 * Faults in the files become problems. It rejects only when the tree cannot be read.
 */
export async function render(
  tree: FileTree,
  given: RenderOptions,
  known?: RenderIndex,
): Promise<RenderDelta> {
  const steps = given.subPath.split('/').filter((step) => step !== '' && step !== '.');
  const options = { ...given, subPath: steps.join('/') };
  const repository = new Repository(tree);
  const budget = new Budget();
  let renderer: Renderer | undefined;
  let pathMissing = false;
  let root: Part<string> | string;

  const fingerprintOf = async (inputs: Iterable<string>) =>
    digest(settings(options, renderer) + (await repository.fingerprint(inputs, () => budget.yield())));
  const isUnchanged = async () =>
    known?.fingerprint !== undefined && known.fingerprint === (await fingerprintOf(known.inputs));

  try {
    if (steps.includes('..'))
      throw new Fault('the path has .. in it; give it from the root of the repository');
    const start = await repository.locate(options.subPath);
    pathMissing = !start;
    if (!start) throw new Fault('the path does not exist in the repository');
    renderer = options.renderer ?? (await detectRenderer(repository, start));
    if (await isUnchanged()) return { unchanged: true };
    if (renderer !== 'Plain') throw new Fault(`${renderer} is not supported yet`);
    await repository.use(options.subPath);
    root = await renderPlain(repository, start, options, new Set(known?.keys.split(' ')), budget);
  } catch (error) {
    root = findings(noticeOf(error, { file: options.subPath }));
    if (error instanceof PassingFault) return { unchanged: false, root, pathMissing, inputs: [] };
    if (renderer === undefined && (await isUnchanged())) return { unchanged: true };
  }
  const inputs = [...repository.inputs];
  return { unchanged: false, root, pathMissing, inputs, fingerprint: await fingerprintOf(inputs) };
}

async function detectRenderer(repository: Repository, start: Item): Promise<Renderer> {
  if (start.type === 'file') return 'Plain';
  const entries = await repository.entries(start);
  if (KUSTOMIZATION_NAMES.some((name) => entries.has(name))) return 'Kustomize';
  return entries.has('Chart.yaml') ? 'Helm' : 'Plain';
}

/** The options that this renderer's result depends on. */
function settings({ subPath, include, exclude, helm }: RenderOptions, renderer?: Renderer): string {
  const chart = { ...helm, apiVersions: helm.apiVersions?.toSorted() };
  return canonicalJson({
    subPath,
    renderer,
    include,
    exclude,
    helm: renderer === 'Helm' ? chart : undefined,
  });
}
