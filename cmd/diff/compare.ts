// Compares what Git declares with a cluster.
import { setMaxListeners } from 'node:events';
import {
  followSameReference,
  hiddenValuesOf,
  innerTrackKeys,
  liveReader,
  Principal,
  type Scope,
  titleOf,
  type Track,
} from '../../controllers/engine/index.ts';
import { memoized, remembered } from '../../internal/remember.ts';
import type { Rendering } from '../../internal/render/types.ts';
import { firstFew } from '../../internal/text.ts';
import type { KubeContext } from '../shared/access/cluster.ts';
import { accessThrough, clusterKeyOf, placeOf } from '../shared/access/targets.ts';
import { type FetchFlags, withRenderEnvironment } from '../shared/rendering.ts';
import type { Access } from './cluster/access.ts';
import { clusterCounterpart, hasNamespace } from './cluster/counterpart.ts';
import { ClusterFiles, renderAhead } from './cluster/files.ts';
import { Rights } from './cluster/rights.ts';
import { type Command, readSite, type Site, trackChildrenOf, withOwnInventory } from './cluster/site.ts';
import { withTargets } from './cluster/targets.ts';
import { VerifiedResources } from './cluster/verified.ts';
import type { Report } from './findings.ts';
import { markApplied } from './offline/applied.ts';
import { manifestCounterpart } from './offline/manifests.ts';
import { reportOn } from './plan/report.ts';
import { compareTracks } from './plan/tracks.ts';
import { scopeFor } from './surroundings.ts';
import { Declarations } from './tree/declarations.ts';
import { type Files, NO_FILES } from './tree/files.ts';
import { asInTarget, standingFor } from './tree/places.ts';
import { asApplied, hasSameSpec, renderTree, type TrackNode, withTracks } from './tree/walk.ts';

export interface CompareFlags extends FetchFlags {
  path?: string;
  ignoreResource?: string[];
  clustergittrackMode?: Scope['clusterGitTracks'];
  isOwnTrack?: Access['isOwnTrack'];
}

function accessTo({ client, catalog, inventory, rights }: Site, flags: CompareFlags): Access {
  const liveTracks = new Map(inventory.tracks);
  const scopes = new Map<string, Scope>();
  const scopeOf = (track: Track) => remembered(scopes, track.key, () => scopeFor(track, inventory, flags));
  const { isOwnTrack = false } = flags;
  return { client, catalog, inventory, liveTracks, isOwnTrack, scopeOf, rights };
}

function descend(root: Track, access: Access, files: ClusterFiles): Promise<TrackNode[]> {
  const { inventory, liveTracks } = access;
  return renderTree([root], {
    filesOf: async (track, declarations) =>
      track.spec.cluster
        ? NO_FILES
        : declarations.hasStandInsIn(track)
          ? { ...NO_FILES, failure: 'its spec has values from a Secret that you may not read' }
          : files.of(asApplied(track, inventory), declarations),
    tracksBelow: (track) =>
      innerTrackKeys(asApplied(track, inventory), inventory).flatMap((key) => liveTracks.get(key) ?? []),
  });
}

async function alone(track: Track, files: Pick<ClusterFiles, 'of'>): Promise<TrackNode[]> {
  return [{ track, parent: undefined, files: await files.of(track) }];
}

/** What a comparison reads besides the tracks that it is given. */
type OtherFiles = Pick<ClusterFiles, 'ofNeighbour' | 'lastApplied' | 'limits'>;

async function compareRendered(
  rendered: TrackNode[],
  access: Access,
  files: OtherFiles,
  verified: VerifiedResources,
): Promise<Report> {
  const { inventory, liveTracks, scopeOf } = access;
  const declarations = new Declarations(rendered);
  const { autoscaled } = declarations;
  const catalog = declarations.extend(access.catalog);
  const tree = withTracks(rendered, ({ track }) => asApplied(track, inventory));
  const hiddenValues = [
    ...tree.flatMap(({ track }) => track.hiddenValues ?? []),
    ...tree.flatMap(({ track }) => trackChildrenOf(inventory, track)).flatMap(hiddenValuesOf),
  ];
  const secrets = new Map<string, string>();
  for (const node of tree) {
    const [live, { earlier }] = [liveTracks.get(node.track.key), node.files];
    if (!live || !earlier?.recipe) continue;
    const status = await markApplied(live, earlier, { inventory, catalog, scope: scopeOf(live) }, secrets);
    node.track = { ...node.track, status };
  }

  const results = await compareTracks(tree, {
    inventory,
    catalog,
    scopeOf,
    renderOther: async (other, { files: { snapshot } }) =>
      snapshot ? files.ofNeighbour(other, snapshot) : NO_FILES.rendering,
    counterpartOf: async (node, coming) =>
      node.files.recipe
        ? manifestCounterpart({
            beforeFrom: 'applied',
            secrets,
            autoscaled,
            hasNamespace: (name) => hasNamespace(access, name),
            limits: [files.limits.get(node.track.key) ?? ''],
          })
        : clusterCounterpart(node, {
            access,
            verified,
            coming,
            autoscaled,
            lastApplied: () => files.lastApplied(node.track),
          }),
  });
  const [root] = tree;
  const isAffected = ({ track }: TrackNode) => {
    const live = liveTracks.get(track.key);
    return !live || !hasSameSpec(live, track) || !root || followSameReference(track, root.track);
  };
  const report = reportOn({ results, isAffected, hiddenValues });
  const limits = [...new Set(results.flatMap(({ counterpart }) => [...(counterpart?.limits ?? [])]))].sort();
  const label = `this is a read-only comparison, because ${firstFew(limits, 3, ', and ')}. Where it sent no dry run, the server's validation, defaults and webhooks are not in it`;
  return {
    ...report,
    comparison: limits.length > 0 ? 'read-only' : 'dry run',
    revision: root?.files.revision,
    encryptedFiles: [],
    notes: [...(limits.length > 0 ? [label] : []), ...report.notes],
  };
}

function requireValid(root: Track): void {
  if (root.invalid) throw new Error(`${titleOf(root)} is not valid: ${root.invalid}`);
}

/** Stops the lists that `use` has begun and no longer needs. */
function untilDone(use: (ended: AbortSignal) => Promise<Report>): Promise<Report> {
  const done = new AbortController();
  setMaxListeners(0, done.signal);
  return use(done.signal).finally(() => done.abort());
}

async function compareAt(
  site: Site,
  root: Track,
  flags: CompareFlags,
  command: Command,
  ahead?: Rendering,
): Promise<Report> {
  const access = accessTo(site, flags);
  const files = new ClusterFiles(site.environment, access, root, flags.path, ahead);
  const nodes = command.reach === 'tree' ? await descend(root, access, files) : await alone(root, files);
  const here = nodes.filter(({ track }) => !track.spec.cluster);
  const sent = nodes.filter(({ track }) => track.spec.cluster).map(({ track }) => track);
  const written = (track: Track) => asInTarget({ ...track, meta: { ...track.meta, uid: '' } });
  const isBeside = (a: Track, b: Track) =>
    a.meta.namespace === b.meta.namespace && clusterKeyOf(a) === clusterKeyOf(b);
  const sitesIn = memoized<KubeContext, Map<string, Promise<Site>>>(() => new Map());
  const compareThere = async (track: Track) => {
    // Each track is asked, since those that name one Secret need not all have reached its cluster.
    const target = await accessThrough(site.context, track, access.liveTracks.values());
    const there = await remembered(sitesIn(target), track.meta.namespace ?? '', () => {
      const others = sent.filter((other) => other !== track && isBeside(other, track));
      return readSite(target, [written(track), ...others.map(written)], { ...command, reach: 'tree' });
    });
    requireValid(track);
    const path = followSameReference(track, root) ? flags.path : undefined;
    return compareAt(
      withOwnInventory(there),
      written(track),
      { ...flags, path },
      { ...command, reach: 'tree' },
    );
  };
  return withTargets(await compareRendered(here, access, files, site.verified), sent, compareThere);
}

async function withFiles(
  cluster: KubeContext,
  root: Track,
  flags: CompareFlags,
  reach: Command['reach'],
): Promise<Report> {
  requireValid(root);
  const referenced = liveReader(cluster.client, Principal.person());
  // Its thread starts up while the cluster is being read.
  return withRenderEnvironment({ referenced }, flags, (environment) =>
    untilDone(async (ended) => {
      const command = { environment, reach, ended };
      const rights = new Rights(cluster.client);
      // For `track`, the root may stand for a revision or spec that the cluster does not have.
      const [site, ahead] = await Promise.all([
        readSite(cluster, [root], command, rights),
        reach === 'tree' ? renderAhead(environment, root, rights, flags.path) : undefined,
      ]);
      return compareAt(site, root, flags, command, ahead);
    }),
  );
}

/** What a sync of the track would change, and then the syncs of the tracks below it. */
export async function compareTreeWithCluster(
  cluster: KubeContext,
  root: Track,
  flags: CompareFlags,
): Promise<Report> {
  const { cluster: there, track } = await placeOf(cluster, root);
  return withFiles(there, track, flags, 'tree');
}

const withReasons = (report: Report): Report => ({
  ...report,
  notes: [...report.notes, ...report.notCompared.map(({ reason }) => reason)],
});

/** What a sync of this one track would change, which is what `approve` and `rollback` release. */
export async function compareWithCluster(
  hub: KubeContext,
  asked: Track,
  flags: CompareFlags,
): Promise<Report> {
  const { cluster, track: there } = await placeOf(hub, asked);
  const track = asked.spec.cluster ? standingFor(there, asked) : asked;
  return withReasons(await withFiles(cluster, track, flags, 'track'));
}

/** The same, for a caller that has the files. */
export async function compareOne(
  track: Track,
  access: Access,
  files: OtherFiles & { of(track: Track): Promise<Files> },
): Promise<Report> {
  const report = await untilDone(async (ended) => {
    const verified = new VerifiedResources(access, access.inventory.childrenOwnedBy(track.meta.uid), ended);
    return compareRendered(await alone(track, files), access, files, verified);
  });
  return withReasons(report);
}
