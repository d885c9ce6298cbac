import type { RenderContext } from '../context.ts';
import { decrypted } from '../sops/decrypt.ts';
import { refuseGlobs } from '../tools/checkout.ts';
import { type Item, join } from '../tree/repository.ts';
import type { Findings } from '../types.ts';
import { readChart } from './chart.ts';
import { templateChart } from './template.ts';
import { valuesOfTrack } from './values.ts';

/** The track's own chart: the one that its spec names, or else the folder at `subPath`. */
export async function renderHelm(context: RenderContext, start: Item): Promise<Findings> {
  const { repository, options } = context;
  const { chart: remote, releaseName: name, namespace } = options.helm;
  refuseGlobs(options, 'Helm');
  const folder = (remote && (await repository.mount(remote))) ?? start;
  repository.requireRemotes();
  const chart = await readChart(context, folder, remote ? folder.path : options.subPath);
  const defaults = chart.files.get('values.yaml');
  if (defaults)
    chart.files.set('values.yaml', await decrypted(context, join(chart.path, 'values.yaml'), defaults));
  return templateChart(context, chart, {
    name,
    namespace,
    values: await valuesOfTrack(context),
    flags: ['--include-crds'],
  });
}
