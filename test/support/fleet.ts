/**
 * Several control planes in one file. Each `useCluster()` is one, and any of them can be the hub of the others.
 *
 *   const [hub, eu] = [useCluster(), useCluster()];
 *   const link = await linkTo(eu);                      a hub's account there, behind a line that a test can cut
 *   await register(hub, namespace, 'eu', link);         creates or replaces the Secret
 *   await hub.createTrack({ namespace, repository, cluster: { secretName: 'eu' } });
 *   link.cut(), link.hang(), link.mend(), link.close()
 */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import net from 'node:net';
import { HUB_IDENTITY_RULES, HUB_SECRET_RULES, HUB_TRACK_RULES } from '../../api/v1alpha1/hub-rights.ts';
import { manifest, secret } from './manifests.ts';
import { createPerson } from './people.ts';

export const HUB_RULES = [...HUB_TRACK_RULES, ...HUB_IDENTITY_RULES, ...HUB_SECRET_RULES];

let serial = 0;

export async function linkTo(target, rules = HUB_RULES) {
  const name = `hub-${++serial}`;
  const { user } = await createPerson(target, 'default', name, [], rules, { everywhere: true });
  const sockets = new Set<net.Socket>();
  let state: 'open' | 'cut' | 'hung' = 'open';
  const keep = (socket: net.Socket) =>
    sockets.add(socket.on('error', () => undefined).on('close', () => sockets.delete(socket)));
  const server = net.createServer({ noDelay: true }, (socket) => {
    keep(socket);
    if (state === 'cut') socket.destroy();
    if (state !== 'open') return;
    const upstream = net.connect({
      port: Number(new URL(target.server).port),
      host: '127.0.0.1',
      noDelay: true,
    });
    keep(upstream);
    socket.on('close', () => upstream.destroy()).pipe(upstream);
    upstream.on('close', () => socket.destroy()).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const become = (next: typeof state) => {
    state = next;
    for (const socket of sockets) socket[next === 'hung' ? 'unpipe' : 'destroy']();
  };
  const token = await target.serviceAccountToken('default', name);
  const file = target.writeKubeconfig({ server: `https://127.0.0.1:${server.address().port}`, token });
  return {
    user,
    kubeconfig: readFileSync(file, 'utf8'),
    cut: () => become('cut'),
    /** Connections stay open, and nothing passes. */
    hang: () => become('hung'),
    mend: () => state !== 'open' && become('open'),
    close() {
      become('cut');
      server.close();
    },
  };
}

export function register(hub, namespace: string, name: string, { kubeconfig }, labels = {}) {
  const metadata = { namespace, name, labels: { 'faros.pusher.com/cluster': 'true', ...labels } };
  return hub.client.apply(secret(metadata, { kubeconfig }));
}

/** The same namespace in each cluster. */
export async function createNamespaceIn(...clusters) {
  const name = `fleet-${String(++serial).padStart(3, '0')}`;
  await Promise.all(clusters.map(({ client }) => client.create(manifest('Namespace', name))));
  return name;
}
