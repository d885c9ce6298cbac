// Turns the releases of helm into tracks.
import { API_VERSION } from '../../../api/v1alpha1/keys.ts';
import { type Identity, SECRET } from '../../../controllers/engine/index.ts';
import { at } from '../../../internal/json.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { displayUrl } from '../../../internal/sources/git/url.ts';
import { LiveObjects } from '../live.ts';
import { valuesSecret } from '../manifests.ts';
import { splitValues, valuesOfSecrets } from '../secret-values.ts';
import type { Converter, Unit } from '../unit.ts';
import {
  type HelmRelease,
  hideFromHelm,
  identityIn,
  listReleases,
  objectsIn,
  TAKEN_OVER,
} from './releases.ts';

function repositoryOf(chart: string, given: string[]): string | undefined {
  const parsed = given.map((text) => /^(?:([\w.-]+)=)?(.*)$/s.exec(text) ?? []);
  return (parsed.find(([, name]) => name === chart) ?? parsed.find(([, name]) => name === undefined))?.[2];
}

async function isOfFlux(live: LiveObjects, identities: Identity[]): Promise<boolean> {
  const object = identities[0] && (await live.find(identities[0]));
  return at(object, 'metadata', 'labels', 'helm.toolkit.fluxcd.io/name') !== undefined;
}

async function unitOf(release: HelmRelease, live: LiveObjects, chartRepositories: string[]): Promise<Unit> {
  const { namespace, name, content } = release;
  const unit = { kind: 'Release', namespace, name };
  const unconverted = (note: string): Unit => ({ ...unit, converted: false, notes: [note], tracks: [] });
  if (!content)
    return unconverted(
      'its record cannot be read, so it is not one of Helm 3 or 4: write the track with gittrack create',
    );
  const objects = objectsIn(content.manifest);
  const hooks = (content.hooks ?? []).flatMap(({ manifest }) => objectsIn(manifest));
  const deployed = objects.map((object) => identityIn(object, namespace, live));
  if (await isOfFlux(live, deployed))
    return unconverted('a HelmRelease manages it: use gittrack migrate flux');

  const { name: chart, version } = content.chart.metadata;
  const repository = repositoryOf(chart, chartRepositories);
  const faults = [
    content.info.status !== 'deployed' &&
      `its status is ${content.info.status}, so the cluster may not hold what its values say: upgrade it or roll it back first`,
    !repository && `helm does not record where a chart came from: pass --chart-repository ${chart}=URL`,
    repository &&
      displayUrl(repository) !== repository &&
      '--chart-repository holds credentials: put them in a Secret, and name that in helm.chart.secretName',
  ].filter((fault) => typeof fault === 'string');

  const all = [...deployed, ...hooks.map((object) => identityIn(object, namespace, live))];
  // The record has no subcharts, whose CRDs the comparison of a take-over then shows as ignored.
  const hasCrds = content.chart.files?.some((file) => file.name.startsWith('crds/'));
  const isLocal = !hasCrds && all.every((identity) => identity.namespace === namespace);
  const { plain, secret } = splitValues(content.config ?? {}, valuesOfSecrets([...objects, ...hooks]));
  const moved = secret && valuesSecret(namespace, name, secret);
  const manifest = {
    apiVersion: API_VERSION,
    kind: isLocal ? 'GitTrack' : 'ClusterGitTrack',
    metadata: isLocal ? { name, namespace } : { name: name === namespace ? name : `${namespace}-${name}` },
    spec: {
      defaultNamespace: isLocal ? undefined : namespace,
      helm: {
        chart: { repository: repository ? displayUrl(repository) : 'https://', name: chart, version },
        releaseName: name,
        valuesFrom: moved && [{ kind: SECRET, name: moved.name, namespace: isLocal ? undefined : namespace }],
        values: plain,
      },
    },
  };
  return {
    ...unit,
    converted: faults.length === 0,
    notes: [...faults, ...(moved ? [moved.note] : [])],
    tracks: [{ manifest }],
    stops: hideFromHelm(release),
    deployed,
    secrets: moved && [moved.manifest],
  };
}

export const converter: Converter = {
  async convert({ live, namespace, chartRepositories }) {
    if (!live) throw new Error('helm keeps its releases in the cluster, so --path cannot be used');
    return inParallel(await listReleases(live, namespace), (release) =>
      unitOf(release, live, chartRepositories),
    );
  },
  removal: (units) => [
    'helm no longer sees these releases, so helm uninstall deletes nothing. Once you will not go back, delete their records:',
    ...units.map(
      ({ namespace, name }) => `  kubectl delete secrets -n ${namespace} -l owner=${TAKEN_OVER},name=${name}`,
    ),
  ],
};
