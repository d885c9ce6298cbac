import { join as joinOnDisk } from 'node:path';
import { type Json, stringAt } from '../../json.ts';
import { type Checkout, inFile } from '../tools/checkout.ts';
import { decodeText } from '../manifests/documents.ts';
import { checkSchemas } from './schemas.ts';
import { Fault } from '../notices.ts';
import { ENCRYPTED, isEncrypted } from '../manifests/objects.ts';
import { type Locate, readOutput } from '../manifests/reader.ts';
import { inside, type Item, join } from '../tree/repository.ts';
import { leaves, scrub } from '../tools/scrub.ts';
import { runTool } from '../tools/tool.ts';
import type { Findings, RenderOptions } from '../types.ts';
import { openEntry } from '../tree/walk.ts';
import { parseDocuments, toYaml } from '../manifests/yaml.ts';

/** Where the chart is in the checkout. Values files lie beside it, under names that helm cannot take for URLs. */
const CHART = 'chart';

export async function renderHelm(checkout: Checkout, start: Item, options: RenderOptions): Promise<Findings> {
  const { subPath, helm } = options;
  await checkout.repository.use(subPath);
  await addChart(checkout, [start], '', subPath);
  if (!checkout.files.has(`${CHART}/Chart.yaml`)) throw new Fault('the folder has no Chart.yaml');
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
  if ('complaint' in result) throw explain(result.complaint, checkout, values, subPath);

  // A file of several CRDs has one comment, before the first.
  let file = join(subPath, 'Chart.yaml');
  const sourceOf = (text?: string) => {
    if (text === undefined) return join(subPath, 'Chart.yaml');
    const source = /^\s*# Source: [^/\n]+\/(.+)/.exec(text)?.[1];
    return (file = source === undefined ? file : join(subPath, source));
  };
  const locate: Locate = (object) => ({ file, ignoredAs: describeHook(object) });
  return readOutput(result.output, locate, sourceOf, checkout.budget);
}

function describeHook(object: Json): string | undefined {
  if (stringAt(object, 'metadata', 'annotations', 'helm.sh/hook') === undefined) return undefined;
  const name = [stringAt(object, 'kind'), stringAt(object, 'metadata', 'name')].join(' ').trim();
  return `${name} is a Helm hook, and hooks are not run`;
}

/** Copies the last folder of `trail`, with what its links lead to: a template can read any file of its chart. */
async function addChart(checkout: Checkout, trail: Item[], below: string, subPath: string): Promise<void> {
  const folder = trail.at(-1);
  for (const entry of folder ? (await checkout.repository.entries(folder)).values() : []) {
    const path = join(below, entry.name);
    await checkout.budget.visit();
    await inFile(join(subPath, path), async () => {
      const item = await openEntry(checkout.repository, trail, entry);
      if (item.type === 'directory') await addChart(checkout, [...trail, item], path, subPath);
      else await checkSchemas(path, await checkout.add(item, join(CHART, path)), checkout.budget);
    });
  }
}

function valuesPath(index: number): string {
  return `values-${index}.yaml`;
}

/** Returns what each layer of values holds, the inline values last. */
async function addValues(checkout: Checkout, { subPath, helm }: RenderOptions): Promise<Json[]> {
  const layers: Json[] = [];
  for (const name of helm.valuesFiles ?? []) {
    const path = inside(subPath, name);
    if (path === undefined) throw new Fault(`the values file ${name} is outside the repository`);
    await inFile(path, async () => {
      const item = await checkout.repository.locate(path);
      if (item?.type !== 'file') throw new Fault('this values file does not exist in the repository');
      layers.push(parseValues(await checkout.add(item, valuesPath(layers.length)), path));
    });
  }
  if (helm.values) {
    checkout.files.set(valuesPath(layers.length), Buffer.from(toYaml(helm.values)));
    layers.push(helm.values);
  }
  return layers;
}

function parseValues(bytes: Uint8Array, file: string): Json[] {
  return [...parseDocuments(decodeText(bytes).text)].map((document) => {
    if (document instanceof Fault) throw new Fault(document.message, { ...document.place, file });
    if (isEncrypted(document.value)) throw new Fault(ENCRYPTED, { file });
    return document.value;
  });
}

/** Any value may be a password, so all are kept out of the message. */
function explain(complaint: string, checkout: Checkout, values: Json[], subPath: string): Fault {
  const inRepository = (path: string) => join(subPath, path.slice(`${CHART}/`.length));
  const defaults = [...checkout.files]
    .filter(([path]) => /^chart\/(charts\/[^/]+\/)*values\.yaml$/.test(path))
    .map(([path, bytes]) => parseValues(bytes, inRepository(path)));
  const message = scrub(complaint, leaves([values, defaults]), checkout.files.keys());
  const [, template = '', line] = /[^\s/(]+\/((?:templates|charts)\/[^:\n]+):(\d+)?/.exec(message) ?? [];
  const known = checkout.files.has(join(CHART, template));
  const place = {
    file: join(subPath, known ? template : 'Chart.yaml'),
    line: known && line ? Number(line) : undefined,
  };
  const hint = message.includes('missing in charts/')
    ? '; dependencies are not downloaded, so commit them'
    : '';
  return new Fault(`helm failed: ${message}${hint}`, place);
}
