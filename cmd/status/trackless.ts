// The children that have no track. They go on working, and no track's status tells of them.
import { ChildAnnotation } from '../../api/v1alpha1/keys.ts';
import { type ChildKind, KINDS } from '../../api/v1alpha1/kinds.ts';
import { ownerOf, readChild, resourceName } from '../../controllers/engine/index.ts';
import { listAll } from '../../internal/kube/objects.ts';
import { messageOf } from '../../internal/text.ts';
import type { KubeContext } from '../shared/access/cluster.ts';
import { heading, paragraph, section, table, tell } from '../shared/display/layout.ts';
import type { Line } from '../shared/display/terminal.ts';

type Trackless = Record<'kind' | 'name' | 'resource', string> &
  Record<'namespace' | 'lastTrack', string | undefined>;

/** In one namespace, or in the whole cluster. The list of tracks needs no right to children, so this only warns. */
export async function findTrackless(
  { client }: KubeContext,
  namespace: string | undefined,
): Promise<Trackless[]> {
  const kinds: ChildKind[] = namespace ? ['GitTrackObject'] : ['ClusterGitTrackObject', 'GitTrackObject'];
  const lists = kinds.map((kind) =>
    listAll(client, KINDS[kind], { namespace, metadataOnly: true }).catch((error: unknown) => {
      tell('warning', `cannot look for ${kind}s with no track: ${messageOf(error)}`);
      return [];
    }),
  );
  return (await Promise.all(lists))
    .flat()
    .map(readChild)
    .filter((child) => !ownerOf(child))
    .map((child) => ({
      kind: child.kind,
      namespace: child.meta.namespace,
      name: child.meta.name,
      resource: resourceName(child),
      lastTrack: child.meta.annotations?.[ChildAnnotation.track],
    }));
}

export function describeTrackless(children: Trackless[]): Line[] {
  if (children.length === 0) return [];
  const rows = children.map(({ resource, name, lastTrack }) => [resource, name, lastTrack ?? '-']);
  return section('Children with no track', [
    ...table([heading('RESOURCE', 'CHILD', 'LAST TRACK'), ...rows]),
    ...paragraph('No commit changes or prunes these. A track that declares one adopts it.'),
  ]);
}
