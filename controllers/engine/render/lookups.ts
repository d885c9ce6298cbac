// Answers what helm asks of the cluster: discovery from the catalog, and a chart's look-ups with the track's own rights.
import { canonicalJson, type JsonObject, stringAt } from '../../../internal/json.ts';
import { discoveryDocument } from '../../../internal/kube/discovery-documents.ts';
import { Catalog } from '../../../internal/kube/discovery.ts';
import { ApiError } from '../../../internal/kube/errors.ts';
import { find, list } from '../../../internal/kube/objects.ts';
import { NOT_FOUND, refusal } from '../../../internal/render/helm/cluster-endpoint.ts';
import type { AskCluster, ClusterAnswer, Manifest } from '../../../internal/render/types.ts';
import { digest, messageOf } from '../../../internal/text.ts';
import { belongsTo } from '../model/claims.ts';
import type { Cluster } from '../model/cluster.ts';
import { objectOf } from '../model/declared/desired.ts';
import { identityOf, idOf } from '../model/identity.ts';
import type { Track } from '../model/model.ts';
import { passedOnValues } from '../model/passed-on-values.ts';
import { Principal } from '../model/principal.ts';
import { explainRefusal } from '../model/refusals/explain.ts';
import { catalogWith } from './chart-crds.ts';

const OBJECTS = /^\/(?:api\/(v1)|apis\/([^/]+\/[^/]+))(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?$/;
const MOST_LISTED = 5000;

const found = (object: JsonObject, items = [object]): ClusterAnswer => ({
  code: 200,
  body: canonicalJson(object),
  hiddenValues: items.flatMap((item) => passedOnValues(item) ?? []),
});

/** A cluster, and on whose behalf a render reads it. */
export interface ClusterAccess extends Cluster {
  principal: Principal;
  /** The ids of objects that look-ups are not to find. */
  absent?: ReadonlySet<string>;
  /** The CRDs that a chart is to see as installed, though they are not yet. */
  comingCrds?: Manifest[];
}

function versionOf(objects: JsonObject[]): string {
  const versions = objects.map((object) =>
    ['uid', 'resourceVersion'].map((field) => stringAt(object, 'metadata', field)).join(),
  );
  return versions.length > 0 ? digest(versions.sort().join(' ')).slice(0, 10) : '';
}

async function lookUp(cluster: ClusterAccess, track: Track, path: string): Promise<ClusterAnswer> {
  const [, core, named, inNamespace, plural, name] = (OBJECTS.exec(path) ?? []).map(
    (part: string | undefined) => part && decodeURIComponent(part),
  );
  const type = cluster.catalog.kinds.find(
    (served) => served.apiVersion === (core ?? named) && served.plural === plural,
  );
  if (!type) return { ...NOT_FOUND, version: '' };
  const idFor = (namespace: string | undefined, name = '') =>
    idOf(identityOf(type.apiVersion, type.kind, namespace, name));
  const idOfItem = ({ metadata }: JsonObject) =>
    idFor(stringAt(metadata, 'namespace'), stringAt(metadata, 'name'));
  const isOwn = (id: string) => cluster.inventory.childrenWithId(id).some((child) => belongsTo(child, track));
  const listOf = (items: JsonObject[]) =>
    found({ apiVersion: type.apiVersion, kind: `${type.kind}List`, metadata: {}, items }, items);
  const own = track.meta.namespace;
  const namespace = inNamespace ?? own;
  // For a GitTrack, nothing exists outside its namespace.
  if (own !== undefined && (!type.namespaced || namespace !== own)) return name ? NOT_FOUND : listOf([]);

  const coming = type.plural === 'customresourcedefinitions' ? (cluster.comingCrds ?? []) : [];
  const client = cluster.principal.clientFrom(cluster.client);
  if (name) {
    const id = idFor(inNamespace, name);
    const crd = coming.find((crd) => crd.name === name);
    if (crd) return found(objectOf(crd));
    const object = cluster.absent?.has(id)
      ? undefined
      : await find(client, type, { namespace: inNamespace, name });
    const version = isOwn(id) ? undefined : versionOf(object ? [object] : []);
    return { ...(object ? found(object) : NOT_FOUND), version };
  }
  const items: JsonObject[] = [];
  await list(client, type, { namespace }, (item) => {
    if (!cluster.absent?.has(idOfItem(item)) && items.push(item) > MOST_LISTED)
      throw new ApiError(`a look-up may list ${MOST_LISTED} objects, and there are more`, 403);
  });
  const listed = new Set(items.map(idOfItem));
  const all = [...items, ...coming.map(objectOf).filter((crd) => !listed.has(idOfItem(crd)))];
  return { ...listOf(all), version: versionOf(items.filter((item) => !isOwn(idOfItem(item)))) };
}

/** Each run of helm asks for the same few documents. */
const discovered = new WeakMap<Catalog, Map<string, ClusterAnswer>>();

function discover(catalog: Catalog, path: string): ClusterAnswer | undefined {
  const answers = discovered.get(catalog) ?? new Map<string, ClusterAnswer>();
  discovered.set(catalog, answers);
  const document = answers.has(path) ? undefined : discoveryDocument(catalog, path);
  if (document) answers.set(path, found(document));
  return answers.get(path);
}

export function helmAnswers(cluster: ClusterAccess, track: Track): AskCluster {
  const catalog = catalogWith(cluster.catalog, cluster.comingCrds);
  return async (path) => {
    const known = discover(catalog, path);
    if (known) return known;
    // A failure must never pass for an object that is missing: the chart would generate a new password.
    return lookUp(cluster, track, path).catch((error: unknown) =>
      refusal(403, 'Forbidden', `cannot look it up: ${explainRefusal(messageOf(error))}`),
    );
  };
}

/** For a render with no principal. Every look-up finds nothing. */
export function discoveryAnswers(catalog: Catalog): AskCluster {
  return (path) => Promise.resolve(discover(catalog, path) ?? NOT_FOUND);
}
