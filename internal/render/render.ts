import { canonicalJson } from '../json.ts';
import { digest } from '../text.ts';
import { Budget } from './budget.ts';
import { Checkout } from './tools/checkout.ts';
import { renderHelm } from './helm/helm.ts';
import { KUSTOMIZATION_NAMES } from './kustomize/fields.ts';
import { renderKustomize } from './kustomize/kustomize.ts';
import { Fault, findings, noticeOf, TransientFault } from './notices.ts';
import { renderPlain } from './plain/plain.ts';
import { type Item, Repository } from './tree/repository.ts';
import type { FileTree, Part, RenderDelta, RenderIndex, RenderOptions } from './types.ts';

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
    root =
      renderer === 'Plain'
        ? await renderPlain(repository, start, options, new Set(known?.keys.split(' ')), budget)
        : await renderWithTool(renderer, new Checkout(repository, budget), start, options);
  } catch (error) {
    root = findings(noticeOf(error, { file: options.subPath }));
    if (error instanceof TransientFault) return { unchanged: false, root, pathMissing, inputs: [] };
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

function renderWithTool(renderer: Renderer, checkout: Checkout, start: Item, options: RenderOptions) {
  if (start.type === 'file') throw new Fault(`${renderer} needs a folder, but the path names a file`);
  // To go on without them would apply what the user meant to leave out.
  if (options.include?.length || options.exclude?.length) {
    throw new Fault(
      `include and exclude choose among plain files, but ${renderer} renders this folder; remove them`,
    );
  }
  return renderer === 'Helm' ? renderHelm(checkout, start, options) : renderKustomize(checkout, start);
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
