// The clusters that Argo CD deploys to, and how a track is sent to one.
import { CONTROLLER_NAMESPACE } from '../../../../api/v1alpha1/installation.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { memoized } from '../../../../internal/remember.ts';
import { validName } from '../../../../internal/render/generator/parameters.ts';
import type { NamedCluster } from '../../../../internal/render/types.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import type { Installation } from './installation.ts';
import type { Destination, Job, Spec } from '../job.ts';
import { type Application, IN_CLUSTER } from '../schemas.ts';
import { hasPlaceholder } from '../set/template.ts';

const HERE = /^https:\/\/kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?\/?$/;
const LABEL = /^[\w./-]+=[\w.-]*$/;

const addressOf = (server: string) => (HERE.test(server) ? IN_CLUSTER.server : server.replace(/\/+$/, ''));

function destinationAt(name: string, server: string): Destination {
  const secretName = validName(name || displayUrl(server).replace(/^\w+:\/\//, ''), 63);
  return { name, server: addressOf(server), secretName: HERE.test(server) ? undefined : secretName };
}

export const clustersOf = memoized((argo: Installation): Destination[] => {
  const secrets = groupBy(
    argo.secrets.filter(({ type }) => type === 'cluster'),
    ({ name }) => name,
  );
  const all = secrets.map(([secret]) => ({
    ...destinationAt(secret.data.name ?? '', secret.data.server ?? ''),
    secret,
  }));
  const isImplied =
    all.every(({ secretName }) => secretName) && argo.settings().get('cluster.inClusterEnabled') !== 'false';
  return isImplied ? [destinationAt(IN_CLUSTER.name, IN_CLUSTER.server), ...all] : all;
});

const byNameAndServer = memoized(
  (argo: Installation) =>
    new Map(clustersOf(argo).flatMap((one) => [one.name, one.server].map((key) => [key, one]))),
);

export function destinationOf(
  argo: Installation,
  { name = '', server = '' }: Application['spec']['destination'],
): Destination {
  const isHere = server ? HERE.test(server) : name === IN_CLUSTER.name || name === '';
  const known = byNameAndServer(argo).get(addressOf(server) || name || IN_CLUSTER.server);
  return (
    known ??
    (isHere ? destinationAt(IN_CLUSTER.name, IN_CLUSTER.server) : destinationAt(server ? '' : name, server))
  );
}

/** In a template, it stands for any of the other clusters. */
export const isAnyCluster = ({ secretName = '' }: Destination) => hasPlaceholder(secretName);

/** Those that a generator selects from, with the labels that the notes give them. */
export const registeredIn = (argo: Installation): NamedCluster[] =>
  clustersOf(argo).flatMap(({ secretName, secret }) =>
    secretName ? { name: secretName, labels: secret?.labels ?? {} } : [],
  );

/** @param copySecrets Whether the track names Secrets, which the take-over makes in this cluster. */
export function clusterSpec({ app, cluster, live, notes }: Job, copySecrets: boolean): Spec['cluster'] {
  const { secretName, secret } = cluster;
  const { name, server = '' } = app.spec.destination;
  if (!name && !server) notes.fault('spec.destination names no cluster: add one');
  if (hasPlaceholder(server))
    notes.fault("its destination's server is a parameter, and a track needs a cluster's name");
  if (!secretName) return undefined;
  if (secret?.data.namespaces)
    notes.fault(
      `the Secret ${secret.name} keeps Argo CD to some namespaces of ${secretName}: give the track an account there`,
    );
  if (live && !secret && !isAnyCluster(cluster))
    notes.fault('spec.destination is no cluster that Argo CD knows, so it syncs nothing: correct it');
  const labels = Object.entries(secret?.labels ?? {})
    .map((pair) => pair.join('='))
    .filter((label) => LABEL.test(label));
  const flags = [
    '--cluster-wide',
    ...(copySecrets ? ['--copy-secrets'] : []),
    ...labels.map((label) => `--label ${label}`),
  ];
  const command = (named: string) =>
    `gittrack cluster add ${named} --context CONTEXT -n ${CONTROLLER_NAMESPACE} ${flags.join(' ')}`;
  notes.remark(
    isAnyCluster(cluster)
      ? `first register each cluster, with a --label for each that Argo CD has for it: ${command('NAME')}`
      : `first register its cluster: ${command(secretName)}`,
  );
  return { secretName, secretNamespace: CONTROLLER_NAMESPACE, copySecrets: copySecrets || undefined };
}
