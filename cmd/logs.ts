import { fstatSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { leaseName } from '../api/v1alpha1/installation.ts';
import { Label } from '../api/v1alpha1/keys.ts';
import { KINDS } from '../api/v1alpha1/kinds.ts';
import { readTrack } from '../controllers/engine/index.ts';
import { isObject, type JsonObject, stringAt, tryParseJson } from '../internal/json.ts';
import { hasCode, ifForbidden } from '../internal/kube/errors.ts';
import { keyOf } from '../internal/kube/meta.ts';
import { find } from '../internal/kube/objects.ts';
import { formatLogLine } from '../internal/runtime/log-line.ts';
import { readEvents } from './logs/events.ts';
import { readLeaderLog } from './logs/leader.ts';
import { type ClusterFlags, connect, type KubeContext } from './shared/access/cluster.ts';
import { ifNoAccess, placeOf } from './shared/access/targets.ts';
import { tell, wrap } from './shared/display/layout.ts';
import { outputClosed, print, type Style, styled } from './shared/display/terminal.ts';
import { addressOf, type TrackAddress } from './shared/reading/tracks.ts';

interface LogsFlags extends ClusterFlags {
  follow?: boolean;
  since?: number;
  controllerNamespace: string;
  lease?: string;
}

const LEVEL_STYLES = new Map<unknown, Style>([
  ['debug', 'dim'],
  ['warn', 'yellow'],
  ['error', 'red'],
]);
const SILENCE_MS = 3000;

/** kubectl's --prefix and --timestamps put text before the entry. */
function entryIn(line: string): JsonObject | undefined {
  const entry = tryParseJson(line.slice(line.indexOf('{')));
  return isObject(entry) && typeof entry.message === 'string' ? entry : undefined;
}

/** A GitTrack with no namespace stands for that name in any. */
function isAbout({ kind, namespace, name }: TrackAddress, logged = ''): boolean {
  const [place, loggedName] = logged.split('/');
  if (loggedName !== name) return false;
  return kind === 'ClusterGitTrack'
    ? place === 'cluster'
    : namespace
      ? place === namespace
      : place !== 'cluster';
}

function show(line: string, track: TrackAddress | undefined, from = -Infinity): void {
  const entry = entryIn(line);
  if (Date.parse(stringAt(entry, 'time') ?? '') < from) return;
  // A line in the text format, or of a crash, is readable as it is.
  const logged = entry ? stringAt(entry, 'track') : / track=(\S+)/.exec(line)?.[1];
  if (track && !isAbout(track, logged)) return;
  if (!entry) return print([line]);
  // The message says the action too, and a track that was asked for exactly need not be named on each line.
  const exact = track?.namespace !== undefined || track?.kind === 'ClusterGitTrack';
  const text = formatLogLine({ ...entry, action: undefined, track: exact ? undefined : entry.track });
  const style = LEVEL_STYLES.get(entry.level);
  const [, head = '', rest = text] = /^(\S+ [A-Z]+ +)(.*)/.exec(text) ?? [];
  print(wrap(styled(style ?? 'dim', head), styled(style, rest)));
}

/** Returns whether there was any input. A script's standard input is often an empty pipe, which asks for nothing. */
async function readInput(onLine: (line: string) => void, closed: AbortSignal): Promise<boolean> {
  if (fstatSync(0).isCharacterDevice()) return false;
  const hint = "waiting for standard input: add </dev/null to read the controller's pod instead";
  const silence = setTimeout(() => tell('note', hint), SILENCE_MS);
  let any = false;
  for await (const line of createInterface({ input: process.stdin })) {
    clearTimeout(silence);
    if (closed.aborted) break;
    any = true;
    onLine(line);
  }
  clearTimeout(silence);
  process.stdin.destroy();
  return any;
}

/** The track's cluster, and the Lease of its shard there. The log of a track that has been deleted is still of use. */
async function whereLogged(hub: KubeContext, address: TrackAddress | undefined) {
  const object =
    address && (await find(hub.client, KINDS[address.kind], address).catch(ifForbidden<JsonObject>({})));
  if (address && !object) tell('note', `there is no ${address.kind} ${keyOf(address)} now`);
  if (!object?.metadata) return { cluster: hub, lease: leaseName(undefined) };
  const track = readTrack(object);
  const { cluster, track: there } = (await placeOf(hub, track).catch(
    ifNoAccess((reason) => tell('note', `${reason}. So this is the hub's log of it`)),
  )) ?? { cluster: hub, track };
  return { cluster, lease: leaseName(there.meta.labels?.[Label.shard]) };
}

export async function run(name: string | undefined, flags: LogsFlags): Promise<number> {
  const closed = outputClosed();
  const trackIn = (namespace: string | undefined) =>
    name === undefined ? undefined : addressOf(name, namespace);
  const anywhere = trackIn(flags.namespace);
  const from = Date.now() - (flags.since ?? Infinity);
  if (await readInput((line) => show(line, anywhere, from), closed)) return 0;

  const hub = connect(flags);
  const track = trackIn(hub.namespace);
  const { cluster, lease: ofShard } = await whereLogged(hub, track);
  const lease = { namespace: flags.controllerNamespace, name: flags.lease ?? ofShard };
  const { follow = false, since: sinceMs } = flags;
  const request = { client: cluster.client, follow };
  try {
    await readLeaderLog({ ...request, signal: closed, lease, sinceMs, onLine: (line) => show(line, track) });
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    const namespace = track ? track.namespace : cluster.namespace;
    tell(
      'note',
      `you may not read the controller's log in ${lease.namespace}, so these are its events${namespace ? ` in ${namespace}` : ''}`,
    );
    await readEvents({ ...request, namespace, onLine: (line) => show(line, track, from) });
  }
  return 0;
}
