// Renders a track with all that its spec and files name. The controller and the command line both come here.
import { canonicalJson } from '../../../internal/json.ts';
import type { Catalog } from '../../../internal/kube/discovery.ts';
import { findings } from '../../../internal/render/notices.ts';
import { WITHOUT_KEYS } from '../../../internal/render/sops/stand-ins.ts';
import { mountOf } from '../../../internal/render/tree/mounts.ts';
import type {
  AskCloud,
  AskCluster,
  Manifest,
  RemoteInput,
  Rendering,
  RenderOptions,
} from '../../../internal/render/types.ts';
import { BeyondReading, Unreadable } from '../../../internal/sources/errors.ts';
import type { UrlLimit } from '../../../internal/sources/remote.ts';
import type { Snapshot, Sources } from '../../../internal/sources/types.ts';
import { digest, messageOf } from '../../../internal/text.ts';
import { type ClusterQuery, clusterQueryOf } from '../model/fleet/selection.ts';
import type { Track } from '../model/model.ts';
import { type Provenance, sourceFields, sourceIdOf } from '../model/revisions/provenance.ts';
import { isAtAncestor, wentBackAbove, wentBackFor } from '../model/revisions/went-back.ts';
import { cloudIdentityOf } from '../model/spec/host-logins.ts';
import { imageInput } from '../model/spec/images.ts';
import { contentKeyOf, followedBy, originOfInput } from '../model/spec/origin.ts';
import { type Referenced, referenceKey, referencesOf } from '../model/spec/references.ts';
import { renderOptionsOf } from '../model/spec/render-options.ts';
import { catalogWith, comingCrdsOf } from './chart-crds.ts';
import type { CloudLogins } from './cloud.ts';
import { checkDirection } from './direction.ts';
import { foreseeImages, type ImageChoices, imagesAsStored } from './images/images.ts';
import { type ClusterAccess, discoveryAnswers, helmAnswers } from './lookups.ts';
import { lastReleaseOptions, type ReleaseOptions, secretVersionsOf } from './release/release.ts';
import { type Released, settleRelease } from './release/settle.ts';
import type { RenderRequest, SharedRenders } from './shared-renders.ts';
import { type Supplier, Unavailable } from './supplier.ts';
import { readUsableClusters } from './usable-clusters.ts';

export interface RenderEnvironment {
  sources: Sources;
  supplier: Supplier;
  /** Unset where the command line renders with no cluster. */
  cluster?: ClusterAccess | undefined;
  /** What charts see in place of a cluster. Their generated values are then the caller's to keep. */
  standIn?: { catalog: Catalog; askCluster: AskCluster } | undefined;
  /** The principal's. Unset, no cloud's key opens a file. */
  cloud?: Pick<CloudLogins, 'forKeyService'> | undefined;
  /** For a preview: no file is decrypted, and each encrypted value gets a stand-in. */
  withoutKeys?: boolean;
  /** The key services that sops may ask, where the track's namespace has a limit. */
  limit?: UrlLimit | undefined;
  /** Set by a caller that stores or shows the choices. */
  images?: ImageChoices | undefined;
  /** Set in the controller, where tracks read each other's folders. */
  shared?: ({ renders: SharedRenders } & Pick<RenderRequest, 'isOwn' | 'problemsSince'>) | undefined;
}

export interface RenderedTrack extends Provenance {
  rendering: Rendering;
}

async function readReferences(track: Track, supplier: Supplier) {
  const references = referencesOf(track);
  // All are asked for before any is missed, so that one round brings them.
  const answers = await Promise.allSettled(references.map((reference) => supplier.referenced(reference)));
  const referenced = new Map<string, Referenced>();
  const objects: Provenance['objects'] = [];
  for (const [index, reference] of references.entries()) {
    const answer = answers[index];
    const key = referenceKey(reference);
    if (answer?.status === 'rejected') throw answer.reason;
    if (!answer?.value && !reference.optional)
      throw new Unavailable(`the ${key} does not exist: create it, or correct ${reference.field}`);
    if (!answer?.value || referenced.has(key)) continue;
    referenced.set(key, answer.value);
    objects.push({ reference, version: answer.value.version, keys: answer.value.keys });
  }
  return { referenced, objects };
}

/** Values may hold integers that JSON.stringify refuses. */
const optionsText = ({ helm: { apiVersions = [], ...helm }, ...options }: RenderOptions) =>
  JSON.stringify([options, helm], (_key, value: unknown) =>
    typeof value === 'bigint' ? [String(value)] : value,
  ) + apiVersions.join();

/** A failure says more than a wait does. */
function worstOf(errors: unknown[]): unknown {
  return errors.find((error) => !(error instanceof Unavailable && error.state === 'pending')) ?? errors[0];
}

/** Only a render shows which remote inputs the files name, and those can name more. So this repeats until all are there. */
async function renderWithRemotes(
  { sources, supplier, cluster, standIn, cloud, limit, shared }: RenderEnvironment,
  track: Track,
  snapshot: Snapshot,
  options: RenderOptions,
  previous: Rendering | undefined,
): Promise<Omit<RenderedTrack, 'objects'> & { snapshots: Snapshot[] }> {
  const askCluster = cluster ? helmAnswers(cluster, track) : standIn?.askCluster;
  const identity = cloudIdentityOf(track);
  const askCloud: AskCloud | undefined =
    cloud &&
    identity &&
    ((url) => cloud.forKeyService(identity, url).catch((error: unknown) => ({ failure: messageOf(error) })));
  const given = new Map<string, Snapshot>();
  const errors = new Map<string, unknown>();
  const ask = (inputs: RemoteInput[]) =>
    Promise.all(
      inputs.map((input) =>
        supplier.snapshot(originOfInput(track, input)).then(
          (found) => given.set(mountOf(input), found),
          (error: unknown) => errors.set(mountOf(input), error),
        ),
      ),
    );

  const render = () => sources.render(snapshot, options, previous, given, askCluster, limit, askCloud);
  const renderOnce = ({ renders, ...terms }: NonNullable<typeof shared>) => {
    const mounts = [...given.keys()].sort();
    const commits = [snapshot, ...mounts.map((mount) => given.get(mount))].map((one) => one?.commit.sha);
    // The UID stands for the rights with which a chart looks things up.
    const folder = digest(JSON.stringify([track.key, track.meta.uid, contentKeyOf(track), mounts, limit]));
    const inputs = digest(canonicalJson([commits.join(), track.meta.generation, optionsText(options)]));
    return renders.render({ ...terms, folder, inputs, previous }, render);
  };
  // An input that the files no longer name may fail, so a failure counts only once the render has asked for it.
  await ask([...(previous?.remotes ?? []), ...(options.helm.chart ? [options.helm.chart] : [])]);
  for (;;) {
    const rendering = await (shared ? renderOnce(shared) : render());
    const missing = rendering.remotes.filter((input) => !given.has(mountOf(input)));
    const remotes = rendering.remotes.flatMap((input) => {
      const commit = given.get(mountOf(input))?.commit;
      return commit ? { input, commit } : [];
    });
    if (missing.length === 0)
      return {
        rendering,
        remotes,
        snapshots: remotes.flatMap(({ input }) => {
          const found = given.get(mountOf(input));
          return found ? { ...found, reference: input.reference } : [];
        }),
      };
    await ask(missing.filter((input) => !errors.has(mountOf(input))));
    const failures = missing.flatMap((input) => errors.get(mountOf(input)) ?? []);
    if (failures.length > 0) throw worstOf(failures);
  }
}

function readClusters({ supplier, cluster }: RenderEnvironment, query: ClusterQuery) {
  if (supplier.clusters) return supplier.clusters(query);
  if (cluster) return readUsableClusters(cluster.client, cluster.principal, query);
  throw new Unavailable('spec.generate.clusters needs the cluster in which they are registered');
}

async function optionsFor(environment: RenderEnvironment, track: Track, { images }: ImageChoices) {
  const { supplier, cluster, standIn, withoutKeys } = environment;
  const { referenced, objects } = await readReferences(track, supplier);
  if (images instanceof Unavailable) throw images;
  const query = clusterQueryOf(track);
  const clusters = query && (await readClusters(environment, query));
  const options = renderOptionsOf(track, (cluster ?? standIn)?.catalog, referenced, clusters);
  const optionsAs = (release: ReleaseOptions): RenderOptions => ({
    ...options,
    images,
    ...(withoutKeys && options.decryption && { decryption: { ...options.decryption, data: WITHOUT_KEYS } }),
    helm: { ...options.helm, ...release },
  });
  return { optionsAs, objects, clusters };
}

/** A promoted revision is fetched by its id, but has its direction on the track's reference. */
function asNamedBy(track: Track, snapshot: Snapshot): Snapshot {
  if (!track.promotion) return snapshot;
  const commit = { ...snapshot.commit, tag: track.promotion.tag };
  return { ...snapshot, commit, reference: followedBy(track).reference };
}

/** Rejects with Unavailable when an input is not at hand, and with any other error when a clone cannot be read. */
export async function renderTrack(
  environment: RenderEnvironment,
  track: Track,
  snapshot: Snapshot,
  previous?: Released,
): Promise<RenderedTrack> {
  const { optionsAs, objects, clusters } = await optionsFor(
    environment,
    track,
    environment.images ?? (await foreseeImages(environment.supplier, track)),
  );
  const options = optionsAs(lastReleaseOptions(track));
  const renderIn = (seen: ClusterAccess, release: ReleaseOptions) => {
    const { helm, ...rest } = optionsAs(release);
    const { apiVersions } = catalogWith(seen.catalog, seen.comingCrds);
    const alone = { ...environment, cluster: seen, shared: undefined };
    return renderWithRemotes(alone, track, snapshot, { ...rest, helm: { ...helm, apiVersions } }, undefined);
  };
  let { cluster } = environment;
  let result = await renderWithRemotes(environment, track, snapshot, options, previous?.rendering);
  // Twice, since only a run that succeeds tells which subcharts are switched on.
  for (let round = 0; cluster && round < 2 && result.rendering !== previous?.rendering; round++) {
    const comingCrds = comingCrdsOf(result.rendering, track, cluster.catalog);
    const namesOf = (crds: Manifest[] = []) => [...new Set(crds.map(({ name }) => name))].sort().join();
    if (namesOf(comingCrds) === namesOf(cluster.comingCrds)) break;
    cluster = { ...cluster, comingCrds };
    result = await renderIn(cluster, lastReleaseOptions(track));
  }
  const { snapshots, ...rendered } = result;
  // Only the newest revision has a direction, and only against what a cluster has.
  const wentBack =
    cluster && !track.recorded
      ? ((await checkDirection(environment.sources, track, [asNamedBy(track, snapshot), ...snapshots])) ??
        wentBackAbove(track, objects, cluster.inventory))
      : undefined;
  const images = (options.images ?? []).map((image) => ({
    input: imageInput(image),
    commit: { sha: image.revision },
  }));
  const first = { ...rendered, remotes: [...rendered.remotes, ...images], objects, clusters, wentBack };
  const secretVersions = secretVersionsOf(first);
  if (first.rendering === previous?.rendering)
    return { ...first, release: previous.release && { ...previous.release, secretVersions } };
  const { charts } = first.rendering;
  if (!charts || !cluster) return first;

  const { commit } = snapshot;
  const source = sourceFields(track, commit, first);
  const active = wentBackFor(track, commit.sha, source);
  const input = {
    cluster,
    track,
    revision: commit.sha,
    isRollback: track.recorded?.role === 'rollback' || isAtAncestor(track, active),
    helm: options.helm,
    secretVersions,
    previous,
    sourceId: sourceIdOf(track, first.rendering, source),
    renderAs: async (release: ReleaseOptions, seen: ClusterAccess) =>
      (await renderIn(seen, release)).rendering,
  };
  const { rendering, release } = await settleRelease(input, first.rendering, charts);
  return { ...first, rendering, release };
}

/** What another track's folder declares, for which only names count. Undefined while an input is pending. */
export async function renderNeighbour(
  environment: RenderEnvironment,
  track: Track,
  snapshot: Snapshot,
  previous?: Rendering,
): Promise<Rendering | undefined> {
  try {
    const images = await imagesAsStored(environment.supplier, track);
    const options = (await optionsFor(environment, track, images)).optionsAs(lastReleaseOptions(track));
    return (await renderWithRemotes(environment, track, snapshot, options, previous)).rendering;
  } catch (error) {
    // Such a folder would otherwise keep the asking track from applying anything, for good.
    if (error instanceof Unreadable && error.cause instanceof BeyondReading)
      return unrenderable(track, error.message);
    if (!(error instanceof Unavailable)) throw error;
    return error.state === 'pending' ? undefined : unrenderable(track, error.message);
  }
}

/**
 * The folder of a track that has no principal, and so gets no Secret, ConfigMap, download or look-up. Where it needs
 * one, the rendering has a problem, which is a doubt for whatever the track may want.
 */
export async function renderWithoutPrincipal(
  { sources, catalog, why }: { sources: Sources; catalog: Catalog; why: string },
  track: Track,
  snapshot: Snapshot,
  previous?: Rendering,
): Promise<Rendering | undefined> {
  const refuse = () => Promise.reject(new Unavailable(why));
  const supplier = { snapshot: refuse, referenced: refuse, clusters: refuse };
  const standIn = { catalog, askCluster: discoveryAnswers(catalog) };
  const rendering = await renderNeighbour({ sources, supplier, standIn }, track, snapshot, previous);
  if (!rendering?.charts?.looksUp || rendering === previous) return rendering;
  // With no memo, no later render builds on it.
  const { problems } = unrenderable(track, why);
  return { ...rendering, problems: [...rendering.problems, ...problems], memo: undefined };
}

/** Stands for the folder of another track that lacks an input or cannot be read, and so may declare anything. */
export function unrenderable({ spec }: Track, message: string): Rendering {
  return { ...findings({ file: spec.subPath ?? '', message }), pathMissing: false, remotes: [] };
}
