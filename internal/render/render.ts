import { canonicalJson, parseJson } from '../json.ts';
import { digest } from '../text.ts';
import { Budget } from './budget.ts';
import type { RenderContext } from './context.ts';
import { renderHelm } from './helm/helm.ts';
import { KUSTOMIZATION_NAMES } from './kustomize/fields.ts';
import { renderKustomize } from './kustomize/kustomize.ts';
import { Fault, findings, noticeOf, TransientFault } from './notices.ts';
import { renderPlain } from './plain/plain.ts';
import { Checkout } from './tools/checkout.ts';
import { withRemotePlaces } from './tree/places.ts';
import { type Item, Repository } from './tree/repository.ts';
import type { FileTree, Part, RenderDelta, RenderIndex, RenderOptions } from './types.ts';

type Renderer = NonNullable<RenderOptions['renderer']>;

/**
 * What the files at `subPath` declare, as a difference from the rendering that `known` describes.
 * Faults in the files become problems. It rejects only when the tree cannot be read.
 * @param mounted The remote inputs that are at hand, by `mountOf`.
 */
export async function render(
  tree: FileTree,
  given: RenderOptions,
  known?: RenderIndex,
  mounted?: ReadonlyMap<string, FileTree>,
): Promise<RenderDelta> {
  const steps = given.subPath.split('/').filter((step) => step !== '' && step !== '.');
  const options = { ...given, subPath: steps.join('/') };
  const repository = new Repository(tree, mounted);
  const budget = new Budget();
  const context: RenderContext = { repository, budget, options, secrets: new Set() };
  let renderer: Renderer | undefined;
  let pathMissing = false;
  let root: Part<string> | string;
  const changed = (index: Omit<RenderIndex, 'keys'>): RenderDelta => ({
    ...index,
    unchanged: false,
    root: withRemotePlaces(root, repository.remotes),
    pathMissing,
    remotes: [...repository.remotes.values()],
  });

  const fingerprintOf = async (inputs: Iterable<string>) =>
    digest(settings(options, renderer) + (await repository.fingerprint(inputs, () => budget.yield())));
  const isUnchanged = async () =>
    known?.fingerprint !== undefined && known.fingerprint === (await fingerprintOf(known.inputs));

  try {
    if (steps.includes('..'))
      throw new Fault('the path has .. in it; give it from the root of the repository');
    const start = await repository.locate(options.subPath);
    repository.requireRemotes();
    pathMissing = !start;
    if (!start) throw new Fault('the path does not exist in the repository');
    renderer = options.renderer ?? (await detectRenderer(context, start));
    if (await isUnchanged()) return { unchanged: true };
    root =
      renderer === 'Plain'
        ? await renderPlain(context, start, new Set(known?.keys.split(' ')))
        : await renderWithTool(renderer, new Checkout(context), start, options);
    repository.requireRemotes();
  } catch (error) {
    root = findings(noticeOf(error, { file: options.subPath }));
    if (error instanceof TransientFault) return changed({ inputs: [] });
    if (renderer === undefined && (await isUnchanged())) return { unchanged: true };
  }
  const inputs = [...repository.inputs];
  return changed({ inputs, fingerprint: await fingerprintOf(inputs) });
}

async function detectRenderer({ repository, options }: RenderContext, start: Item): Promise<Renderer> {
  if (options.helm.chart) return 'Helm';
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
function settings({ helm, ...options }: RenderOptions, renderer?: Renderer): string {
  const chart = renderer === 'Helm' ? { ...helm, apiVersions: helm.apiVersions?.toSorted() } : undefined;
  return canonicalJson(parseJson(JSON.stringify({ ...options, renderer, chart }, withTextForBigints)));
}

const withTextForBigints = (_key: string, value: unknown) =>
  typeof value === 'bigint' ? `${value}n` : value;
