import type { Drift } from '../api/v1alpha1/child.ts';
import { ChildAnnotation } from '../api/v1alpha1/keys.ts';
import { KINDS } from '../api/v1alpha1/kinds.ts';
import {
  type Child,
  childKindOf,
  commitOf,
  describe,
  editsIn,
  fileOf,
  type Identity,
  identityOf,
  idOf,
  originOfTrack,
  ownerOf,
  readChild,
  readTrack,
  servedKindOf,
  syncOf,
  type Track,
} from '../controllers/engine/index.ts';
import { type Catalog, readCatalog, type ServedKind } from '../internal/kube/discovery.ts';
import { ifForbidden } from '../internal/kube/errors.ts';
import { controllerOf, groupOf, readMeta } from '../internal/kube/meta.ts';
import { find } from '../internal/kube/objects.ts';
import { displayUrl } from '../internal/sources/git/url.ts';
import { shortSha } from '../internal/text.ts';
import { type ClusterFlags, connect, type KubeContext } from './shared/access/cluster.ts';
import { accessToTarget } from './shared/access/targets.ts';
import { ago } from './shared/display/age.ts';
import { fields, section } from './shared/display/layout.ts';
import { type Format, printData } from './shared/display/output.ts';
import { SYNC_STYLES } from './shared/display/states.ts';
import { type Line, print, styled } from './shared/display/terminal.ts';
import { syncsOf } from './shared/reading/resources.ts';
import { listKind } from './shared/reading/tracks.ts';
import { lastChangeTo, onlyAppliedIsKnown } from './trace/file-history.ts';

interface TraceFlags extends ClusterFlags {
  cluster?: string;
  output?: Format;
}

/** As kubectl takes a kind: `Deployment`, `deployments` or `deploy`, each with or without `.apps`. */
function kindNamed({ kinds }: Catalog, text: string): ServedKind {
  const [name = '', ...rest] = text.toLowerCase().split('.');
  const group = rest.join('.');
  const inGroup = kinds.filter(({ apiVersion }) => !group || groupOf(apiVersion) === group);
  const found =
    inGroup.find(({ kind, plural }) => [kind.toLowerCase(), plural].includes(name)) ??
    inGroup.find(({ shortNames }) => shortNames.includes(name));
  if (!found) throw new Error(`the cluster has no kind "${text}": \`kubectl api-resources\` lists them`);
  return found;
}

const identityIn = (type: ServedKind, namespace: string | undefined, name: string) =>
  identityOf(type.apiVersion, type.kind, type.namespaced ? namespace : undefined, name);

/** The child of the resource, or of its nearest owner that has one: a Pod comes from its Deployment's file. */
async function findChild(
  cluster: KubeContext,
  catalog: Catalog,
  start: Identity,
): Promise<{ child: Child; owners: Identity[] }> {
  const chain = [start];
  for (let identity = start; ; chain.push(identity)) {
    const id = idOf(identity);
    const children = (await listKind(cluster, childKindOf(identity), identity.namespace)).map(readChild);
    const holders = children.filter((child) => child.id === id);
    const child = holders.find(ownerOf) ?? holders[0];
    if (child) return { child, owners: chain.slice(1) };

    const type = servedKindOf(catalog, identity);
    const live = type && (await find(cluster.client, type, identity));
    if (!live && identity === start) throw new Error(`there is no ${describe(start)}`);
    const owner = live && controllerOf(readMeta(live));
    const ownerType = owner && catalog.find(owner.apiVersion, owner.kind);
    const next = ownerType && identityIn(ownerType, identity.namespace, owner.name);
    if (!next || chain.some((seen) => idOf(seen) === idOf(next)))
      throw new Error(`${describe(start)} does not come from any track`);
    identity = next;
  }
}

async function trackOf({ client }: KubeContext, child: Child): Promise<Track | undefined> {
  const owner = ownerOf(child);
  if (!owner) return undefined;
  const address = { namespace: child.meta.namespace, name: owner.name };
  // A tenant may read the children in its namespace, but not the ClusterGitTrack that owns them.
  const object = await find(client, KINDS[owner.kind], address).catch(ifForbidden(undefined));
  const track = object && readTrack(object);
  return track?.meta.uid === owner.uid ? track : undefined;
}

async function traceOf(cluster: KubeContext, catalog: Catalog, resource: Identity) {
  const { child, owners } = await findChild(cluster, catalog, resource);
  const track = await trackOf(cluster, child);
  const [live] = await syncsOf(cluster.client, track, [child], catalog);
  const file = fileOf(child);
  const owner = ownerOf(child);
  const commit = commitOf(child, track);
  const fileCommit = file && commit?.revision ? await lastChangeTo(file, commit.revision) : undefined;
  const namespace = owner?.kind === 'GitTrack' ? child.meta.namespace : undefined;
  return {
    resource: { ...resource },
    owners: owners.map((identity) => ({ ...identity })),
    track: owner && { kind: owner.kind, namespace, name: owner.name },
    formerTrack: owner ? undefined : child.meta.annotations?.[ChildAnnotation.track],
    repository: track && displayUrl(originOfTrack(track).url),
    reference: track?.spec.reference,
    file,
    fileCommit: fileCommit && { ...fileCommit },
    commit,
    trackRevision: track?.status.revision,
    sync: { ...(live?.sync ?? syncOf(child)) },
    lastDrift: child.status.lastDrift,
  };
}

function driftLines(drift: Drift): Line[] {
  const { time, reverted } = drift;
  const edits = editsIn(drift);
  return fields([
    ['  When', `${time} (${ago(time)})`],
    ...edits.flatMap(({ manager, fields: changed }): [string, string][] => [
      ['  By', manager ?? 'unknown'],
      ...(changed.length > 0 ? changed : ['all: the resource was deleted']).map(
        (field, index): [string, string] => [index === 0 ? '  Fields' : '', field],
      ),
    ]),
    ['  Reverted', reverted ? 'yes' : styled('yellow', 'no')],
  ]);
}

type Trace = Awaited<ReturnType<typeof traceOf>>;

/** The applied revision's author may have had nothing to do with the file, and so is not shown. */
function commitFields({ commit, fileCommit, trackRevision }: Trace): Parameters<typeof fields>[0] {
  if (!commit) return [];
  // A chart or an artifact has no history of files.
  if (commit.revision.includes('sha256:')) return [['Revision', commit.revision]];
  const isOlder = trackRevision && trackRevision !== commit.revision;
  const since = isOlder ? `, and unchanged since, up to ${shortSha(trackRevision)}` : '';
  return [
    ['Commit', (fileCommit ?? commit).revision],
    ['', fileCommit ? undefined : styled('dim', onlyAppliedIsKnown(commit.revision))],
    ['Subject', fileCommit?.subject],
    ['Author', fileCommit?.author],
    ['Applied', `at ${shortSha(commit.revision)}${since}`],
  ];
}

function linesOf(trace: Trace): Line[] {
  const { track, formerTrack, sync, lastDrift } = trace;
  const none = formerTrack ? `none: ${formerTrack} left it` : 'none: its child object was written by hand';
  return [
    ...fields([
      ['Resource', describe(trace.resource)],
      ['Owned by', trace.owners.map(describe).join(', which belongs to ')],
      ['Track', track ? describe(track) : none],
      ['Repository', trace.repository],
      ['Reference', trace.reference],
      ['File', trace.file],
      ...commitFields(trace),
      ['Sync', styled(SYNC_STYLES[sync.state], sync.state)],
      ['', sync.message],
    ]),
    ...section('Last drift', lastDrift ? driftLines(lastDrift) : ['  none seen']),
  ];
}

/** A registered cluster is known by the tracks that have reached it. */
async function targetNamed(hub: KubeContext, name: string): Promise<KubeContext> {
  const lists = await Promise.all([
    listKind(hub, 'GitTrack', hub.namespace).catch(ifForbidden([])),
    listKind(hub, 'ClusterGitTrack').catch(ifForbidden([])),
  ]);
  const tracks = lists
    .flat()
    .map(readTrack)
    .filter(({ spec }) => spec.cluster?.secretName === name);
  const track = tracks.find(({ status }) => status.cluster?.id) ?? tracks[0];
  if (!track)
    throw new Error(
      `no track of the namespace ${hub.namespace}, and no ClusterGitTrack, runs in a cluster ${name}`,
    );
  return accessToTarget(hub, track);
}

export async function run(target: string, flags: TraceFlags): Promise<number> {
  const [, kind, name] = /^([^/]+)\/(.+)$/.exec(target) ?? [];
  if (!kind || !name) throw new Error(`"${target}" is not KIND/NAME, such as deployment/web`);
  const hub = connect(flags);
  const cluster = flags.cluster === undefined ? hub : await targetNamed(hub, flags.cluster);
  const catalog = await readCatalog(cluster.client);
  const resource = identityIn(kindNamed(catalog, kind), cluster.namespace, name);
  const trace = await traceOf(cluster, catalog, resource);
  if (flags.output) printData(trace, flags.output);
  else print(linesOf(trace));
  return 0;
}
