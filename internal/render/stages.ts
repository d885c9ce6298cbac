// Every render but that of plain files alone: a renderer, and then kustomize where the track asks for it.
import type { RenderContext } from './context.ts';
import { renderGenerator } from './generator/generator.ts';
import { renderHelm } from './helm/helm.ts';
import { withSecondRun } from './helm/second-run.ts';
import { renderJsonnet } from './jsonnet/jsonnet.ts';
import { kustomizeDrafts, renderKustomize } from './kustomize/kustomize.ts';
import { Fault } from './notices.ts';
import { hidingByOrigin } from './origins/origins.ts';
import { readAllPlain } from './plain/plain.ts';
import type { Item } from './tree/repository.ts';
import type { Findings, RenderOptions } from './types.ts';

export type Renderer = NonNullable<RenderOptions['renderer']> | 'Generator';

const FIRST_STAGES = {
  Plain: readAllPlain,
  Helm: renderHelm,
  Jsonnet: renderJsonnet,
  Generator: renderGenerator,
};

export function renderInStages(renderer: Renderer, context: RenderContext, start: Item) {
  if (renderer !== 'Plain' && renderer !== 'Jsonnet' && start.type === 'file')
    throw new Fault(`${renderer} needs a folder, but the path names a file`);
  const runStages = async (run: RenderContext): Promise<Findings> => {
    if (renderer === 'Kustomize') return renderKustomize(run, start);
    const first = { ...run, isDraft: run.options.kustomize !== undefined };
    const found = await FIRST_STAGES[renderer](first, start);
    // A generator has used the variables, and what it left of `${…}` is for the tracks that it makes.
    return first.isDraft
      ? kustomizeDrafts(renderer === 'Generator' ? { ...run, variables: undefined } : run, start, found)
      : found;
  };
  return hidingByOrigin(context, (first) => withSecondRun(first, runStages), runStages);
}
