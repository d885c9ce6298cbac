// Says where a HelmRelease's chart is.
import { posix } from 'node:path';
import { describe } from '../../../../controllers/engine/index.ts';
import type { JsonObject } from '../../../../internal/json.ts';
import { subPathOf, unlessEmpty } from '../../manifests.ts';
import type { Context } from '../context.ts';
import type { FluxObject } from '../read/objects.ts';
import { type HelmChartSpec, helmChartSpec, type HelmReleaseSpec, readSpec } from '../read/specs.ts';
import { cosignOf } from './signers.ts';
import { findSource, folderOf, readSource, type Source } from './sources.ts';

export interface Chart {
  source: FluxObject;
  /** Fields of the track's spec, and of its `helm`. */
  spec: JsonObject;
  helm: JsonObject;
  /** Whether Flux adds the source's revision to the chart's version. */
  hasRevisionInVersion: boolean;
}

const accessTo = ({ spec, credentials, verify }: Source, interval = spec.interval) => ({
  interval,
  cloudIdentity: credentials?.cloudIdentity,
  verify,
  suspend: spec.suspend ? true : undefined,
});

function fromRegistry({ notes }: FluxObject, found: Source): Chart {
  const { source, spec, credentials } = found;
  const [, repository = spec.url, name = ''] = /^(oci:\/\/.+)\/([^/]+)\/?$/.exec(spec.url) ?? [];
  const { digest, semver, tag } = spec.ref ?? {};
  const version = (digest ? tag : (semver ?? tag))?.replaceAll('_', '+');
  if (!name) notes.fault(`${describe(source)}: spec.url does not end in a chart's name: correct helm.chart`);
  if (!version || (!semver && !/^v?\d+\.\d+\.\d+|fluxvar/.test(version)))
    notes.fault(
      `${describe(source)}: a track finds a chart by its version, and spec.ref has none: set helm.chart.version`,
    );
  else if (digest)
    notes.remark(
      `${describe(source)}: spec.ref.digest has no equivalent for a chart: the track follows the tag`,
    );
  return {
    source,
    spec: accessTo(found),
    helm: { chart: { repository, name, version, ...credentials?.secret } },
    hasRevisionInVersion: true,
  };
}

async function fromFolder(
  context: Context,
  object: FluxObject,
  chart: HelmChartSpec,
): Promise<Chart | undefined> {
  const { notes } = object;
  const folder = await folderOf(context, object, chart.sourceRef, chart.chart, notes);
  const valuesFiles = chart.valuesFiles.map((file) =>
    posix.relative(`/${subPathOf(chart.chart)}`, `/${subPathOf(file)}`),
  );
  const hasRevisionInVersion = chart.reconcileStrategy === 'Revision';
  if (chart.chart.endsWith('.tgz'))
    notes.fault('the chart is an archive in Git: unpack it, and point subPath at the folder');
  if (valuesFiles.length > 0 && !valuesFiles.includes('values.yaml'))
    notes.fault(
      "valuesFiles replaces the chart's values.yaml in Flux, and adds to it in a track: check the result with gittrack render",
    );
  if (chart.ignoreMissingValuesFiles)
    notes.remark(
      'ignoreMissingValuesFiles has no equivalent: list only files that exist in helm.valuesFiles',
    );
  if (!hasRevisionInVersion)
    notes.remark(
      'the track applies each commit to the chart, where Flux waited for a new version in Chart.yaml: follow a tag if you rely on that',
    );
  return (
    folder && {
      source: folder.source,
      spec: { ...folder.spec, renderer: 'Helm' },
      helm: { valuesFiles: unlessEmpty(valuesFiles) },
      hasRevisionInVersion: hasRevisionInVersion || valuesFiles.length > 0,
    }
  );
}

async function fromTemplate(
  context: Context,
  object: FluxObject,
  chart: HelmChartSpec,
  interval: string | undefined,
): Promise<Chart | undefined> {
  const { notes } = object;
  if (chart.verify && chart.sourceRef.kind !== 'HelmRepository')
    notes.fault("the chart's verify needs a chart from a registry: remove it, or verify the Git repository");
  if (chart.suspend)
    notes.fault('the HelmChart is suspended: set helm.chart.version to the version that runs');
  if (chart.sourceRef.kind !== 'HelmRepository') return fromFolder(context, object, chart);
  const source = findSource(context, object, chart.sourceRef, notes);
  const found = source && (await readSource(context, source, notes));
  if (!found) return undefined;
  if (chart.valuesFiles.some((file) => subPathOf(file) !== 'values.yaml'))
    notes.fault(
      'valuesFiles names files within the chart, which a track cannot read: copy them to helm.values',
    );
  const { url: repository } = found.spec;
  const verify = cosignOf(chart.verify, source.namespace, "the chart's verify", notes);
  const version = chart.version === '*' ? undefined : chart.version;
  return {
    source,
    // A registry has no index, so it is the chart that Flux polls.
    spec: accessTo(
      { ...found, verify },
      repository.startsWith('oci:') ? (chart.interval ?? interval) : undefined,
    ),
    helm: { chart: { repository, name: chart.chart, version, ...found.credentials?.secret } },
    hasRevisionInVersion: chart.valuesFiles.length > 0,
  };
}

export async function chartOf(
  context: Context,
  object: FluxObject,
  { chart, chartRef, interval }: HelmReleaseSpec,
): Promise<Chart | undefined> {
  const { notes } = object;
  if (chart) return fromTemplate(context, object, chart.spec, interval);
  if (!chartRef) notes.fault('it has neither spec.chart nor spec.chartRef: give it one');
  const source = chartRef && findSource(context, object, chartRef, notes);
  if (source?.kind === 'HelmChart') {
    const spec = readSpec(helmChartSpec, source, notes);
    return (
      spec &&
      fromTemplate(
        context,
        object,
        { ...spec, sourceRef: { ...spec.sourceRef, namespace: source.namespace } },
        interval,
      )
    );
  }
  const found = source && (await readSource(context, source, notes));
  return found && fromRegistry(object, found);
}
