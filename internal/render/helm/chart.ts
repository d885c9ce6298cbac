// Gathers a chart's files with all its subcharts, in the form in which helm may see them.
import { at, leaves } from '../../json.ts';
import { digest, truncate } from '../../text.ts';
import type { RenderContext } from '../context.ts';
import { LIMITS } from '../limits.ts';
import { decodeText } from '../manifests/documents.ts';
import { parseDocuments } from '../manifests/yaml.ts';
import { Fault, inFile } from '../notices.ts';
import { readItem } from '../tools/checkout.ts';
import { pack, unpack } from '../tree/archive.ts';
import { mountIn } from '../tree/mounts.ts';
import { filesBelow } from '../tree/read-ahead.ts';
import { inside, type Item, join } from '../tree/repository.ts';
import { openEntry } from '../tree/walk.ts';
import type { Notice } from '../types.ts';
import { withLaterNow } from './clock.ts';
import { type Dependency, missingDependencies } from './dependencies.ts';
import { packageChart } from './package.ts';
import { isSchema, refersElsewhere } from './schemas.ts';

export interface Chart {
  /** The folder that its files are from. */
  path: string;
  files: Map<string, Uint8Array>;
  /** What is left out of it, and why. */
  ignored: Notice[];
}

const PACKED_SUBCHART = /^(charts\/[^/]+\/)*charts\/[^/]+\.tgz$/;
const TEMPLATE = /^(charts\/[^/]+\/)*templates\//;
const CRD_FILE = /^(charts\/[^/]+\/)*crds\/.*\.(ya?ml|json)$/i;
/** No template reads these, and they are the largest files of many charts. */
const NO_TEMPLATE = /^(charts\/[^/]+\/)*(crds\/|(README|CHANGELOG)\.md$)/i;

function nameIn(chartYaml: Uint8Array | undefined): string[] {
  const [document] = chartYaml
    ? [...parseDocuments(decodeText(chartYaml).text)].filter(
        (one) => one instanceof Fault || one.value !== null,
      )
    : [];
  return document && !(document instanceof Fault) ? leaves(at(document.value, 'name')) : [];
}

function checkDepth(depth: number): void {
  if (depth > LIMITS.chartDepth)
    throw new Fault(`charts are nested more than ${LIMITS.chartDepth} deep, or depend on each other`);
}

/** Reads the last folder of `trail`, with what its links lead to: a template can read any file of its chart. */
async function addFolder(context: RenderContext, chart: Chart, trail: Item[], below: string): Promise<void> {
  const folder = trail.at(-1);
  for (const entry of folder ? (await context.repository.entries(folder)).values() : []) {
    const path = join(below, entry.name);
    await context.budget.visit();
    await inFile(join(chart.path, path), async () => {
      const item = await openEntry(context.repository, trail, entry);
      if (item.type === 'directory') await addFolder(context, chart, [...trail, item], path);
      else chart.files.set(path, await readItem(context, item));
    });
  }
}

/** Looks at every file, and returns the names of the subcharts. An archive is packed again from what was looked at. */
async function inspect(context: RenderContext, chart: Chart, depth: number): Promise<string[]> {
  checkDepth(depth);
  const subcharts: string[] = [];
  for (const [path, bytes] of [...chart.files].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const file = join(chart.path, path);
    await inFile(file, async () => {
      if (PACKED_SUBCHART.test(path)) {
        const unpacked = [...(await unpack(bytes, context.budget, 'chart'))];
        const inner = {
          path: file,
          files: new Map(unpacked.map(([name, { bytes }]) => [name, bytes])),
          ignored: chart.ignored,
        };
        await inspect(context, inner, depth + 1);
        chart.files.set(path, packed(inner));
        if (/^charts\/[^/]+$/.test(path)) subcharts.push(...nameIn(inner.files.get('Chart.yaml')));
        return;
      }
      context.charts.note(path, bytes);
      if (CRD_FILE.test(path)) context.charts.crdFiles.push(bytes);
      if (/^charts\/[^/]+\/Chart\.yaml$/.test(path)) subcharts.push(...nameIn(bytes));
      if (isSchema(path) && context.standIns?.checksSchemas === false) chart.files.delete(path);
      else if (isSchema(path) && refersElsewhere(new TextDecoder().decode(bytes))) {
        chart.files.delete(path);
        chart.ignored.push({
          file,
          message:
            'it refers to another document, which is not fetched, so the values are not checked against it',
        });
      } else if (!NO_TEMPLATE.test(path)) {
        context.charts.scan(new TextDecoder().decode(bytes));
        if (context.charts.repeats) chart.files.set(path, withLaterNow(bytes, TEMPLATE.test(path)));
      }
    });
  }
  return subcharts;
}

function packed({ files }: Chart): Buffer {
  // In an archive, helm takes it for a slash, and would find files where we saw none.
  if ([...files.keys()].some((path) => path.includes('\\')))
    throw new Fault("a file's name in the chart has a backslash");
  return pack(files);
}

async function addDependency(
  context: RenderContext,
  chart: Chart,
  folder: Item,
  dependency: Dependency,
  depth: number,
): Promise<void> {
  const { name, version, repository: url } = dependency;
  const title = `the dependency ${truncate(name, 100)}`;
  const place = `charts/${digest(JSON.stringify(dependency)).slice(0, 12)}`;
  if (url.startsWith('file://')) {
    const path = inside(folder.path, url.slice('file://'.length));
    const item = path === undefined ? undefined : await context.repository.locate(path);
    if (item?.type !== 'directory') throw new Fault(`${title} is not a folder in the repository`);
    const inner = await readChart(context, item, item.path, depth + 1);
    chart.ignored.push(...inner.ignored);
    // As an archive, it is out of reach of this chart's .helmignore.
    if (!context.repository.lacksRemotes)
      chart.files.set(`${place}.tgz`, await packageChart(context, inner.path, inner.files));
  } else if (/^(https?|oci):/.test(url)) {
    const item = await context.repository.mount({ type: 'chart', url, reference: `${name}:${version}` });
    const inner = item && (await readChart(context, item, item.path, depth + 1));
    chart.ignored.push(...(inner?.ignored ?? []));
    if (inner) chart.files.set(`${place}.tgz`, packed(inner));
  } else
    throw new Fault(`${title} is not in charts/, and its repository is no https://, oci:// or file:// URL`);
}

/** Its dependencies may not have been fetched yet, in which case no tool will run. */
export async function readChart(
  context: RenderContext,
  folder: Item,
  path: string,
  depth = 0,
): Promise<Chart> {
  await context.repository.use(path);
  const chart: Chart = { path, files: new Map(), ignored: [] };
  context.repository.readAhead(filesBelow(folder, () => true));
  await addFolder(context, chart, [folder], '');
  if (!chart.files.has('Chart.yaml')) throw new Fault('the folder has no Chart.yaml', { file: path });
  // A downloaded chart was packed by these rules, and helm would now apply them to its subcharts too.
  if (mountIn(path) === path) chart.files.delete('.helmignore');
  const present = await inspect(context, chart, depth);
  for (const dependency of await missingDependencies(chart.files, present, path))
    await inFile(join(path, 'Chart.yaml'), () => addDependency(context, chart, folder, dependency, depth));
  return chart;
}
