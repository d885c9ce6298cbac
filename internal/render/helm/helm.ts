import { join as joinOnDisk } from 'node:path';
import { type Json, stringAt } from '../../json.ts';
import { type Locate, readOutput } from '../manifests/reader.ts';
import { Fault } from '../notices.ts';
import type { Checkout } from '../tools/checkout.ts';
import { leaves, scrub } from '../tools/scrub.ts';
import { runTool } from '../tools/tool.ts';
import { type Item, join } from '../tree/repository.ts';
import type { Findings, RenderOptions } from '../types.ts';
import { addChart, CHART } from './chart.ts';
import { addValues, valuesPath, parseValues } from './values.ts';

export async function renderHelm(checkout: Checkout, start: Item, options: RenderOptions): Promise<Findings> {
  const { helm } = options;
  const chartPath = await addChart(checkout, start);
  const values = await addValues(checkout, options);

  const result = await runTool('helm', checkout, (root) => [
    'template',
    '--include-crds',
    `--namespace=${helm.namespace}`,
    ...(helm.kubeVersion === undefined ? [] : [`--kube-version=${helm.kubeVersion}`]),
    ...(helm.apiVersions?.toSorted() ?? []).map((version) => `--api-versions=${version}`),
    ...values.map((_, index) => `--values=${joinOnDisk(root, valuesPath(index))}`),
    '--',
    helm.releaseName,
    joinOnDisk(root, CHART),
  ]);
  if ('complaint' in result) throw explain(result.complaint, checkout, values, chartPath);

  // A file of several CRDs has one comment, before the first.
  let file = join(chartPath, 'Chart.yaml');
  const sourceOf = (text?: string) => {
    if (text === undefined) return join(chartPath, 'Chart.yaml');
    const source = /^\s*# Source: [^/\n]+\/(.+)/.exec(text)?.[1];
    return (file = source === undefined ? file : join(chartPath, source));
  };
  const locate: Locate = (object) => ({ file, ignoredAs: describeHook(object) });
  return readOutput(result.output, locate, sourceOf, checkout.context);
}

function describeHook(object: Json): string | undefined {
  if (stringAt(object, 'metadata', 'annotations', 'helm.sh/hook') === undefined) return undefined;
  const name = [stringAt(object, 'kind'), stringAt(object, 'metadata', 'name')].join(' ').trim();
  return `${name} is a Helm hook, and hooks are not run`;
}

/** Any value may be a password, so all are kept out of the message. */
function explain(complaint: string, checkout: Checkout, values: Json[], chartPath: string): Fault {
  const inRepository = (path: string) => join(chartPath, path.slice(`${CHART}/`.length));
  const defaults = [...checkout.files]
    .filter(([path]) => /^chart\/(charts\/[^/]+\/)*values\.yaml$/.test(path))
    .map(([path, bytes]) => parseValues(bytes, inRepository(path)));
  const message = scrub(complaint, leaves([values, defaults]), checkout.files.keys());
  const [, template = '', line] = /[^\s/(]+\/((?:templates|charts)\/[^:\n]+):(\d+)?/.exec(message) ?? [];
  const known = checkout.files.has(join(CHART, template));
  const place = {
    file: join(chartPath, known ? template : 'Chart.yaml'),
    line: known && line ? Number(line) : undefined,
  };
  const hint = message.includes('missing in charts/')
    ? '; dependencies are not downloaded, so commit them'
    : '';
  return new Fault(`helm failed: ${message}${hint}`, place);
}
