// A stand-in for a node. It runs nothing: it writes the statuses of pods, and serves made-up logs on loopback.
import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import { at, type JsonObject, listAt, stringAt } from '../../internal/json.ts';
import { reservePort } from '../processes/ports.ts';
import type { ControlPlane } from './index.ts';

/** The controllers that make pods, for the `controllers` of a control plane. */
export const WORKLOAD_CONTROLLERS = ['deployment', 'replicaset', 'statefulset', 'job'];

export interface NodeOptions {
  /** Whether a container with this image crashes. */
  crashes: (image: string, pod: JsonObject) => boolean;
  /** What such a container has written so far. */
  logOf: (image: string) => string[];
}

export interface StandInNode {
  /** Adds a line to each log that is being followed. */
  write(line: string): void;
  stop(): void;
}

const NODE = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'stand-in' } };
const imageOf = (pod: JsonObject) => stringAt(listAt(pod, 'spec', 'containers')[0], 'image') ?? '';

function statusOf(pod: JsonObject, crashes: boolean): JsonObject {
  if (at(pod, 'spec', 'restartPolicy') === 'Never') return { phase: crashes ? 'Failed' : 'Succeeded' };
  const lastTransitionTime = stringAt(pod, 'metadata', 'creationTimestamp');
  return {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: crashes ? 'False' : 'True', lastTransitionTime }],
    containerStatuses: listAt(pod, 'spec', 'containers').map((container) => ({
      name: at(container, 'name'),
      image: at(container, 'image'),
      imageID: '',
      ready: !crashes,
      restartCount: crashes ? 4 : 0,
      state: crashes ? { waiting: { reason: 'CrashLoopBackOff' } } : { running: {} },
    })),
  };
}

export async function startNode(
  { client, ca, key }: Pick<ControlPlane, 'client' | 'ca' | 'key'>,
  { crashes, logOf }: NodeOptions,
): Promise<StandInNode> {
  const images = new Map<string, string>();
  const followers = new Set<ServerResponse>();
  const kubelet = createServer({ cert: ca, key }, ({ url = '' }, response) => {
    const [, , namespace = '', name = ''] = url.split('/');
    response.write(logOf(images.get(`${namespace}/${name}`) ?? '').join('\n') + '\n');
    if (!url.includes('follow=true')) return void response.end();
    followers.add(response.on('close', () => followers.delete(response)));
  });
  const port = await reservePort();
  await once(kubelet.listen(port.number, '127.0.0.1'), 'listening');
  await client.create(NODE);
  await client.patchStatus(NODE, {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: port.number } },
  });

  async function advance(pod: JsonObject): Promise<unknown> {
    const [namespace = '', name = ''] = ['namespace', 'name'].map((field) =>
      stringAt(pod, 'metadata', field),
    );
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    images.set(`${namespace}/${name}`, imageOf(pod));
    if (at(pod, 'metadata', 'deletionTimestamp'))
      return client.request('DELETE', path, { body: { gracePeriodSeconds: 0 } });
    if (!at(pod, 'spec', 'nodeName'))
      return client.request('POST', `${path}/binding`, {
        body: { metadata: { name }, target: NODE.metadata },
      });
    if (at(pod, 'status', 'phase') !== 'Pending') return undefined;
    return client.patchStatus(
      { ...pod, apiVersion: 'v1', kind: 'Pod' },
      statusOf(pod, crashes(imageOf(pod), pod)),
    );
  }
  const stopWatching = await client.watch({ apiVersion: 'v1', kind: 'Pod' }, (type, pod) => {
    // The pod may be gone or bound already.
    if (type !== 'DELETED') advance(pod).catch(() => undefined);
  });

  return {
    write: (line) => followers.forEach((response) => response.write(`${line}\n`)),
    stop() {
      stopWatching();
      kubelet.close().closeAllConnections();
      port.release();
    },
  };
}
