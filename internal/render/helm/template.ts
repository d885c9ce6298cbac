// One run of `helm template`.
import { devNull } from 'node:os';
import { join as joinOnDisk } from 'node:path';
import { keysIn, leaves } from '../../json.ts';
import type { RenderContext } from '../context.ts';
import { type Locate, readOutput } from '../manifests/reader.ts';
import { Fault, TransientFault } from '../notices.ts';
import { Checkout } from '../tools/checkout.ts';
import { redactComplaint } from '../tools/complaint.ts';
import { runTool } from '../tools/tool.ts';
import { join } from '../tree/repository.ts';
import type { AskCluster, Findings, HelmOptions, Manifest } from '../types.ts';
import { withCauseFirst } from './call-stack.ts';
import type { Chart } from './chart.ts';
import { farTimeZone, withLaterNow } from './clock.ts';
import { withClusterEndpoint } from './cluster-endpoint.ts';
import { withoutCopies } from './copies.ts';
import { readOutputFolder } from './output.ts';
import { integerFlags, parseValues, type ValuesLayer } from './values.ts';

export interface Release {
  name: string;
  namespace: string;
  values: ValuesLayer[];
  /** Further flags of `helm template`. */
  flags: string[];
  /** Where the chart is not to see the cluster. */
  capabilities?: Pick<HelmOptions, 'kubeVersion' | 'apiVersions'> | undefined;
}

/** Where the chart is in the checkout. Values files lie beside it, under names that helm cannot take for URLs. */
const CHART = 'chart';
/** Two levels deep, since a chart named `..` has its files written one level up. */
const OUTPUT = 'output/all';

/** `helm template` has no flag for the revision. It runs the deepest template first, and all share one `.Release`. */
const FIRST_TEMPLATE = `templates/${'0/'.repeat(64)}gittrack-revision.yaml`;

/** Neither changes what helm prints. */
const QUICK_START = {
  // It would write a file for each API of the cluster, and wait for the disk. It does without where it cannot.
  KUBECACHEDIR: devNull,
  // It spends a quarter of a short run on loading kubectl's help, which it never shows. This language has next to none.
  LANG: 'ko_KR.UTF-8',
};

function run(checkout: Checkout, release: Release, flags: (root: string) => string[]) {
  const { budget, charts, options } = checkout.context;
  if (charts.repeats) checkout.files.set('zone', farTimeZone());
  return runTool('helm', checkout, (root) => ({
    args: [
      'template',
      `--namespace=${release.namespace}`,
      `--output-dir=${joinOnDisk(root, OUTPUT)}`,
      ...(options.helm.isUpgrade ? ['--is-upgrade'] : []),
      ...release.flags,
      ...flags(root),
      ...release.values.map((_, index) => `--values=${joinOnDisk(root, `values-${index}.yaml`)}`),
      ...integerFlags(release.values),
      '--',
      release.name,
      joinOnDisk(root, CHART),
    ],
    env: { ...QUICK_START, TZ: charts.repeats && joinOnDisk(root, 'zone') },
    collect: (printed) => readOutputFolder(joinOnDisk(root, OUTPUT), printed, budget),
  }));
}

function runAlone(checkout: Checkout, release: Release) {
  const { kubeVersion, apiVersions = [] } = release.capabilities ?? checkout.context.options.helm;
  return run(checkout, release, () => [
    ...(kubeVersion === undefined ? [] : [`--kube-version=${kubeVersion}`]),
    ...apiVersions.toSorted().map((version) => `--api-versions=${version}`),
  ]);
}

function runWithCluster(checkout: Checkout, release: Release, ask: AskCluster) {
  return withClusterEndpoint(checkout.context, ask, (kubeconfig) => {
    checkout.files.set('kubeconfig', Buffer.from(kubeconfig));
    const flags = ['--dry-run=server', '--disable-openapi-validation', '--qps=1000'];
    return run(checkout, release, (root) => [...flags, `--kubeconfig=${joinOnDisk(root, 'kubeconfig')}`]);
  });
}

/** These stand in helm's own messages, and among the values of many charts. */
const HELM_WORDS = 'execution error template values chart schema string number object array type default';

/**
 * Any value may be a password, so all are kept out of the message. One from Git stays if it is also a word of the
 * chart or of helm, such as the `password` in `auth.password`.
 */
function explain(
  complaint: string,
  { charts, secrets }: RenderContext,
  chart: Chart,
  { values }: Release,
): Fault {
  const defaults = [...chart.files]
    .filter(([path]) => /^(charts\/[^/]+\/)*values\.yaml$/.test(path))
    .map(([path, bytes]) => parseValues(bytes, join(chart.path, path)));
  const given = values.flatMap(({ documents }) => documents);
  const ownWords = [HELM_WORDS, ...charts.literals, ...keysIn([given, defaults])].join('\n');
  const isOwnWord = (text: string) =>
    ownWords.includes(text) && ![...secrets].some((secret) => secret.includes(text));
  const toHide = [...leaves([given, defaults]), ...secrets];
  const { text, start } = withCauseFirst(complaint);
  const message = redactComplaint(text, toHide, chart.files.keys(), isOwnWord);
  // gittrack has put every dependency there, so helm's advice to fetch it would not help.
  const [, missing] = /found in Chart\.yaml, but missing in charts\/ directory: (.*)/.exec(message) ?? [];
  if (missing && chart.files.has('.helmignore'))
    return new Fault(
      `helm does not find the dependency ${missing}; remove any line that hides charts/ or its archives, such as *.tgz`,
      {
        file: join(chart.path, '.helmignore'),
      },
    );
  const [, template = '', line] =
    /[^\s/(]+\/((?:templates|charts)\/[^:\n]+):(\d+)?/.exec(start ?? message) ?? [];
  const known = chart.files.has(template);
  const place = {
    file: join(chart.path, known ? template : 'Chart.yaml'),
    line: known && line ? Number(line) : undefined,
  };
  // The cluster may answer otherwise the next time.
  const mayPass = charts.lookups > 0 || complaint.includes('error calling lookup');
  return Object.assign(new (mayPass ? TransientFault : Fault)(`helm failed: ${message}`, place), {
    quotesTool: true,
  });
}

async function readRelease(output: Buffer, context: RenderContext, chart: Chart): Promise<Findings> {
  // A file of several CRDs has one comment, before the first.
  let source = 'Chart.yaml';
  const sourceOf = (text?: string) => {
    if (text !== undefined) source = /^\s*# Source: [^/\n]+\/(.+)/.exec(text)?.[1] ?? source;
    return join(chart.path, text === undefined ? 'Chart.yaml' : source);
  };
  const locate: Locate = () => ({
    file: join(chart.path, source),
    isChartCrd: /^(charts\/[^/]+\/)*crds\//.test(source) || undefined,
  });
  const found = await readOutput(output, locate, sourceOf, context);
  return { ...found, ignored: [...chart.ignored, ...found.ignored] };
}

async function readCrds(context: RenderContext, { path }: Chart): Promise<Manifest[]> {
  const text = Buffer.concat(context.charts.crdFiles.flatMap((bytes) => [Buffer.from('\n---\n'), bytes]));
  const file = join(path, 'crds');
  return (
    await readOutput(
      text,
      () => ({ file, isChartCrd: true }),
      () => file,
      context,
    )
  ).manifests;
}

export async function templateChart(
  context: RenderContext,
  chart: Chart,
  release: Release,
): Promise<Findings> {
  const { charts, surroundings } = context;
  const checkout = new Checkout(context);
  for (const [path, bytes] of chart.files) checkout.files.set(join(CHART, path), bytes);
  for (const [index, { bytes, documents }] of release.values.entries()) {
    checkout.files.set(`values-${index}.yaml`, charts.repeats ? withLaterNow(bytes, false) : bytes);
    for (const text of leaves(documents)) charts.scan(text, true);
  }
  charts.note(
    'release',
    JSON.stringify([release.name, release.namespace, release.flags, release.capabilities]),
  );
  const { revision = 1 } = context.options.helm;
  if (revision > 1 && charts.readsRevision)
    checkout.files.set(
      join(CHART, FIRST_TEMPLATE),
      Buffer.from(`{{ $_ := set .Release "Revision" ${revision} }}`),
    );
  const ask = release.capabilities ? undefined : surroundings.askCluster;
  const { code, output, complaint } = await (ask
    ? runWithCluster(checkout, release, ask)
    : runAlone(checkout, release));
  if (code !== 0) {
    if (ask && release.flags.includes('--include-crds'))
      charts.unprintedCrds = await readCrds(context, chart);
    throw explain(complaint, context, chart, release);
  }
  return withoutCopies(await readRelease(output, context, chart), release.namespace);
}
