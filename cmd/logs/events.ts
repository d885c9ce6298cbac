// The log for someone who may not read the controller's pod, whose lines are about every tenant: the events that the
// controller left in one namespace.
import { API_VERSION } from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { type JsonObject, objectAt, stringAt } from '../../internal/json.ts';
import { EVENTS } from '../../internal/kube/built-in.ts';
import type { Client } from '../../internal/kube/client.ts';
import { ifForbidden } from '../../internal/kube/errors.ts';
import { controllerOf, readMeta } from '../../internal/kube/meta.ts';
import { find, listAll } from '../../internal/kube/objects.ts';
import { watchObjects } from '../shared/reading/watch.ts';

interface EventRequest {
  client: Client;
  /** Undefined for a ClusterGitTrack, whose children may be anywhere. */
  namespace: string | undefined;
  follow: boolean;
  /** Gets each event as a line of the controller's JSON log. */
  onLine: (line: string) => void;
}

type Subject = Record<'track' | 'object', string | undefined>;

const timeOf = (event: JsonObject) => stringAt(event, 'lastTimestamp') ?? '';
const versionOf = (event: JsonObject) => readMeta(event).resourceVersion;
/** The times are in whole seconds. */
const inOrder = (a: JsonObject, b: JsonObject) =>
  timeOf(a).localeCompare(timeOf(b)) || versionOf(a).localeCompare(versionOf(b), 'en', { numeric: true });

async function subjectOf(client: Client, involved: JsonObject): Promise<Subject> {
  const [kind, name = '', namespace] = ['kind', 'name', 'namespace'].map((key) => stringAt(involved, key));
  const trackName = (track: { kind?: string | undefined; name: string }) =>
    `${track.kind === 'GitTrack' ? (namespace ?? '') : 'cluster'}/${track.name}`;
  if (kind !== 'GitTrackObject' && kind !== 'ClusterGitTrackObject')
    return { track: trackName({ kind, name }), object: undefined };

  const child = await find(client, KINDS[kind], { name, namespace }).catch(ifForbidden(undefined));
  const owner = child && controllerOf(readMeta(child));
  const [resourceKind, resourceName] = [stringAt(child, 'spec', 'kind'), stringAt(child, 'spec', 'name')];
  const object = `${resourceKind ?? kind} ${namespace ? `${namespace}/` : ''}${resourceName ?? name}`;
  return { track: owner && trackName(owner), object };
}

export async function readEvents({ client, namespace, follow, onLine }: EventRequest): Promise<void> {
  async function show(events: JsonObject[]): Promise<void> {
    const subjects = new Map<string, Subject>();
    const ours = events.filter((event) => stringAt(event, 'involvedObject', 'apiVersion') === API_VERSION);
    for (const event of ours.sort(inOrder)) {
      const involved = objectAt(event, 'involvedObject');
      const key = JSON.stringify(involved);
      const subject = subjects.get(key) ?? (await subjectOf(client, involved));
      subjects.set(key, subject);
      const level = event.type === 'Warning' ? 'warn' : 'info';
      onLine(
        JSON.stringify({ time: timeOf(event), level, message: stringAt(event, 'message') ?? '', ...subject }),
      );
    }
  }
  if (!follow) return show(await listAll(client, EVENTS, { namespace }));
  for await (const changes of watchObjects(client, [EVENTS], namespace))
    await show(changes.filter(({ isNew }) => isNew).map(({ object }) => object));
}
