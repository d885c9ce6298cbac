// Reads the log of whichever pod holds the controller's Lease.
import { createInterface } from 'node:readline';
import { listAt, stringAt } from '../../internal/json.ts';
import { LEASES, PODS } from '../../internal/kube/built-in.ts';
import type { Client } from '../../internal/kube/client.ts';
import { hasCode, isTransient } from '../../internal/kube/errors.ts';
import { keyOf } from '../../internal/kube/meta.ts';
import { find, objectPath } from '../../internal/kube/objects.ts';
import { sleep } from '../../internal/runtime/time.ts';
import { messageOf } from '../../internal/text.ts';
import { tell } from '../shared/display/layout.ts';

const POLL_MS = 1000;

interface LogRequest {
  client: Client;
  lease: { namespace: string; name: string };
  follow: boolean;
  sinceMs: number | undefined;
  signal: AbortSignal;
  onLine: (line: string) => void;
}

/** There is no pod to read from now, but there may be one soon. */
class NoLeader extends Error {}

async function leaderOf({ client, lease }: LogRequest): Promise<string> {
  const object = await find(client, LEASES, lease);
  if (!object) {
    throw new Error(
      `there is no Lease ${keyOf(lease)} to name the controller's pod, so none has started: see \`kubectl get pods -n ${lease.namespace}\`. If it runs elsewhere, pass --controller-namespace or --lease, or pipe the log in`,
    );
  }
  const holder = stringAt(object, 'spec', 'holderIdentity');
  if (!holder) throw new NoLeader(`no controller holds the Lease ${keyOf(lease)}`);
  return holder.replace(/_[^_]*$/, '');
}

/** By pod, the time of the last line shown, so that a stream which is opened again repeats nothing. */
type Marks = Map<string, string>;

async function readPod(request: LogRequest, name: string, marks: Marks, signal: AbortSignal): Promise<void> {
  const { client, lease, follow, sinceMs, onLine } = request;
  const address = { namespace: lease.namespace, name };
  const pod = await find(client, PODS, address);
  if (!pod)
    throw new NoLeader(
      `the leader, ${name}, is not a pod in ${lease.namespace}: it has ended, or runs outside the cluster`,
    );
  // A mesh may have put its own container first.
  const containers = listAt(pod, 'spec', 'containers').map((container) => stringAt(container, 'name'));
  const mark = marks.get(name);
  const response = await client.open({
    method: 'GET',
    path: `${objectPath(PODS, address)}/log`,
    query: {
      container: containers.includes('controller') ? 'controller' : containers[0],
      follow: String(follow),
      timestamps: 'true',
      sinceTime: mark,
      sinceSeconds: sinceMs && !mark ? String(Math.ceil(sinceMs / 1000)) : undefined,
    },
    headers: { accept: 'application/json, */*' },
    signal,
  });
  for await (const stamped of createInterface({ input: response })) {
    const [, time, line = stamped] = /^(\d{4}-\S+) (.*)/s.exec(stamped) ?? [];
    // The server rounds sinceTime down to the second. The kubelet's times have a fixed width.
    if (time && mark && time <= mark) continue;
    if (time) marks.set(name, time);
    onLine(line);
  }
}

/** Reads until the stream ends or another pod leads. One that lost its node would never end its stream. */
async function readWhileLeading(request: LogRequest, pod: string, marks: Marks): Promise<void> {
  const done = new AbortController();
  const watchLease = async () => {
    while (!done.signal.aborted && !request.signal.aborted) {
      const leader = await leaderOf(request).catch(() => pod);
      // The old leader's last lines get this long too.
      await sleep(POLL_MS, done.signal);
      if (leader !== pod) break;
    }
    done.abort();
  };
  const watching = watchLease();
  try {
    await readPod(request, pod, marks, done.signal);
  } catch (error) {
    if (!done.signal.aborted) throw error;
  } finally {
    done.abort();
    await watching;
  }
}

/** A container that is starting answers 400, and a pod that has just gone 404. A cut stream is no ApiError. */
const mayPass = (error: unknown) =>
  error instanceof NoLeader ||
  hasCode(error, 400, 404) ||
  (isTransient(error) && !hasCode(error, 401)) ||
  messageOf(error) === 'aborted';

export async function readLeaderLog(request: LogRequest): Promise<void> {
  const { signal } = request;
  const marks: Marks = new Map();
  if (!request.follow) return readPod(request, await leaderOf(request), marks, new AbortController().signal);

  let told: string | undefined;
  const note = (text: string) => {
    if (text !== told) tell('note', (told = text));
  };
  for (let followed: string | undefined; !signal.aborted;) {
    try {
      const pod = await leaderOf(request);
      if (pod !== followed) note(`following the leader, ${(followed = pod)}`);
      await readWhileLeading(request, pod, marks);
    } catch (error) {
      if (!mayPass(error)) throw error;
      if (messageOf(error) !== 'aborted') note(`${messageOf(error)}; trying again`);
    }
    await sleep(POLL_MS, signal);
  }
}
