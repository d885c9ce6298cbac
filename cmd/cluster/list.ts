import { clustersAmong, isReady, registeredIn, type Track } from '../../controllers/engine/index.ts';
import { groupBy } from '../../internal/group-by.ts';
import { SECRETS } from '../../internal/kube/built-in.ts';
import { keyOf, readMeta } from '../../internal/kube/meta.ts';
import { listAll } from '../../internal/kube/objects.ts';
import { clusterKeyOf } from '../shared/access/targets.ts';
import { ago } from '../shared/display/age.ts';
import { heading, table, tell } from '../shared/display/layout.ts';
import { type Format, printData } from '../shared/display/output.ts';
import { print, styled } from '../shared/display/terminal.ts';
import { connectToHub, type HubFlags, tracksFor } from './hub.ts';

interface ListFlags extends HubFlags {
  allNamespaces?: boolean;
  output?: Format;
}

/** The hub connects only for a track, so its tracks are all that tells of a cluster. */
function contactOf(tracks: Track[]): {
  state: 'Unused' | 'Connected' | 'NotReached' | 'Lost';
  lastSeen?: string | undefined;
} {
  const reached = tracks.flatMap(({ status: { cluster } }) => (cluster?.mirroredAt ? cluster : []));
  if (reached.some(({ staleSince }) => !staleSince)) return { state: 'Connected' };
  if (reached.length === 0) return { state: tracks.length > 0 ? 'NotReached' : 'Unused' };
  return {
    state: 'Lost',
    lastSeen: reached
      .map(({ staleSince }) => staleSince)
      .sort()
      .at(-1),
  };
}

const STYLES = { Unused: 'dim', Connected: 'green', NotReached: 'red', Lost: 'red' } as const;

export async function run(flags: ListFlags): Promise<number> {
  const hub = connectToHub(flags);
  const scope = flags.allNamespaces ? undefined : hub.namespace;
  const [secrets, tracks] = await Promise.all([
    listAll(hub.client, SECRETS, registeredIn(scope)),
    tracksFor(hub, scope),
  ]);
  const clusters = groupBy(secrets.map(readMeta), ({ namespace = '' }) => namespace).flatMap((group) => {
    const [{ namespace = '' }] = group;
    return clustersAmong(group, { namespace, selector: {} }).map(({ name, labels }) => {
      const own = tracks.filter((track) => clusterKeyOf(track) === keyOf({ namespace, name }));
      return {
        namespace,
        name,
        labels,
        tracks: own.length,
        ready: own.filter(isReady).length,
        ...contactOf(own),
      };
    });
  });
  if (flags.output) printData({ clusters }, flags.output);
  else if (clusters.length === 0)
    tell(
      'note',
      `no cluster is registered${scope ? ` in the namespace ${scope}` : ''}: \`gittrack cluster add\` adds one`,
    );
  else {
    const rows = clusters.map(({ namespace, name, labels, tracks, ready, state, lastSeen }) => [
      namespace,
      name,
      styled(STYLES[state], lastSeen ? `${state} ${ago(lastSeen)}` : state),
      `${ready}/${tracks}`,
      Object.entries(labels)
        .map((label) => label.join('='))
        .join() || '-',
    ]);
    print(
      table(
        [heading('NAMESPACE', 'NAME', 'CONTACT', 'READY', 'LABELS'), ...rows].map((row) =>
          row.slice(scope ? 1 : 0),
        ),
      ),
    );
  }
  return 0;
}
