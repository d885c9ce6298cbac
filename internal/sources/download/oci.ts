// What helm, flux and oras push to a registry.
import { stringAt, tryParseJson } from '../../json.ts';
import { LIMITS, MIB } from '../../render/limits.ts';
import { printable, truncate } from '../../text.ts';
import { isExactVersion, requireHighestIn, SEMVER_PREFIX, versionTags } from '../../versions.ts';
import { requireSigned, unverified } from '../cosign/signed.ts';
import type { Driver } from '../driver.ts';
import { SourceError } from '../errors.ts';
import { SIZE_LIMIT } from '../git/transport/transport.ts';
import { converted, type Spooled, together, withLoaded } from '../spool.ts';
import { parseChartReference } from './chart-reference.ts';
import { Downloads, type Piece } from './downloads.ts';
import { type Layer, Registry } from './registry.ts';

const CHART_LAYERS = ['application/vnd.cncf.helm.chart.content.v1.tar+gzip', 'application/tar+gzip'];
const OCI = 'org.opencontainers.image';

type OpenRegistry = (url: URL) => Registry;

const isChart = ({ mediaType }: Layer) => CHART_LAYERS.includes(mediaType);

/** @param title Names the chart and its tag. */
export async function chartAt(registry: Registry, digest: string, title: string, signal: AbortSignal) {
  const { config, layers, annotations } = await registry.manifest(digest, signal, (one) =>
    one.layers.some(isChart),
  );
  const layer = layers.find(isChart);
  if (!layer) throw new SourceError(`${title} is not a Helm chart; push it with helm push`);
  return { config, layer, annotations };
}

/** A signature covers no tag, so whoever can push could put a signed chart under another name or version. */
async function requireOwnName(registry: Registry, digest: string, tag: string, signal: AbortSignal) {
  const [name, version] = [registry.name.replace(/.*\//, ''), tag.replaceAll('_', '+')];
  const { config } = await chartAt(registry, digest, `${name}:${tag}`, signal);
  const bytes = config && (await (await registry.blob(config, MIB, signal)).load());
  const chart = tryParseJson(bytes?.toString() ?? '');
  const signed = `${stringAt(chart, 'name') ?? '?'} ${stringAt(chart, 'version') ?? '?'}`;
  if (signed.replace(/ v/, ' ') !== `${name} ${version.replace(/^v/, '')}`)
    throw unverified(`the chart ${name} ${version}`, `it was signed as ${truncate(printable(signed), 200)}`);
}

/** A tag cannot hold a `+`, so a version has `_` there. */
async function tagOfVersion(
  registry: Registry,
  range: string,
  what: string,
  signal: AbortSignal,
): Promise<string> {
  const versions = isExactVersion(range)
    ? [range]
    : versionTags(range, await registry.tags(signal)).map((tag) => tag.replaceAll('_', '+'));
  return requireHighestIn(range, versions, what).replaceAll('+', '_');
}

const timeIn = (annotations: Record<string, string>) =>
  Date.parse(annotations[`${OCI}.created`] ?? '') || Date.now();

export function ociChartDriver(repository: URL, open: OpenRegistry, downloads: Downloads): Driver {
  const charts = new Map<string, { registry: Registry; shaByManifest: Map<string, string> }>();
  const rightlyNamed = new Set<string>();
  return downloads.driver(async (reference, signal, onStep, signers) => {
    const { name, range, digest: pinned } = parseChartReference(reference);
    const chart = charts.get(name) ?? {
      registry: open(new URL(`${repository.href.replace(/\/*$/, '')}/${name}`)),
      shaByManifest: new Map<string, string>(),
    };
    charts.set(name, chart);
    const { registry, shaByManifest } = chart;
    onStep('downloading');
    const tag = await tagOfVersion(registry, range, `version of ${name}`, signal);
    const digest = await registry.digestOf(tag, signal);
    if (signers) {
      await requireSigned(registry, { digest, title: `the chart ${name}:${tag}@${digest}` }, signers, signal);
      if (!rightlyNamed.has(`${name}:${tag}@${digest}`)) await requireOwnName(registry, digest, tag, signal);
      rightlyNamed.add(`${name}:${tag}@${digest}`);
    }
    const held = downloads.held(reference, shaByManifest.get(`${tag}@${digest}`) ?? '');
    if (held && (!pinned || held.sha.endsWith(pinned))) return held;

    const { layer, annotations } = await chartAt(registry, digest, `${name}:${tag}`, signal);
    if (pinned && layer.digest !== pinned)
      throw new SourceError(
        `the archive of ${name}:${tag} does not match its digest: it is ${layer.digest}, and should be ${pinned}`,
      );
    const version = tag.replaceAll('_', '+');
    const commit = {
      sha: `${version}@${layer.digest}`,
      subject: `${name} ${version}`,
      time: timeIn(annotations),
    };
    const archive = await registry.blob(layer, LIMITS.fileBytes, signal);
    shaByManifest.set(`${tag}@${digest}`, commit.sha);
    return withLoaded(archive, (bytes) => downloads.add(reference, commit, [{ bytes, archive: 'chart' }]));
  });
}

/** oras gives each file a layer with its name, and a folder an archive. flux makes one archive. */
function pieceOf({ mediaType, annotations }: Layer, bytes: Buffer, isAlone: boolean): Piece {
  const name = annotations[`${OCI}.title`];
  const isArchive = !name || /tar[+.]gzip$/.test(mediaType) || (isAlone && /\.(tar\.gz|tgz)$/.test(name));
  return isArchive ? { bytes, archive: 'whole' } : { bytes, name };
}

export function artifactDriver(registry: Registry, downloads: Downloads): Driver {
  return downloads.driver(async (reference, signal, onStep, signers) => {
    onStep('downloading');
    const range = reference.startsWith(SEMVER_PREFIX)
      ? reference.slice(SEMVER_PREFIX.length).trim()
      : undefined;
    // In `tag@digest`, the digest counts.
    const [named = '', exact] = reference.split('@');
    const tag = range === undefined ? named : await tagOfVersion(registry, range, 'tag', signal);
    const digest = await registry.digestOf(exact ?? tag, signal);
    const sha = tag === digest ? digest : `${tag}@${digest}`;
    if (signers)
      await requireSigned(
        registry,
        { digest, title: `the artifact ${truncate(printable(sha), 200)}` },
        signers,
        signal,
      );
    const download = async () => {
      const { layers, annotations } = await registry.manifest(digest, signal);
      if (layers.reduce((sum, { size }) => sum + size, 0) > SIZE_LIMIT)
        throw new SourceError(`the artifact is larger than the limit of ${SIZE_LIMIT / MIB} MiB`);
      const pieces: Spooled<Piece>[] = [];
      try {
        for (const layer of layers) {
          const blob = await registry.blob(layer, layer.size, signal);
          pieces.push(converted(blob, (bytes) => pieceOf(layer, bytes, layers.length === 1)));
        }
      } catch (error) {
        await together(pieces).discard();
        throw error;
      }
      const subject = truncate(printable(annotations[`${OCI}.revision`] ?? ''), 200);
      const commit = { sha, subject, time: timeIn(annotations) };
      return withLoaded(together(pieces), (all) => downloads.add(reference, commit, all));
    };
    const commit = downloads.held(reference, sha) ?? (await download());
    return range === undefined ? commit : { ...commit, tag };
  });
}
