// Does for one container what a kubelet and a runtime would, in mount and process namespaces of its own. It shares the
// machine's network, and has no cgroup or seccomp profile.
import { chmodSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { shellQuoted } from '../../hack/processes/processes.ts';
import { ref } from '../support/index.ts';

const ACCOUNT = '/run/secrets/kubernetes.io/serviceaccount';
const DEVICES = ['/dev/null', '/dev/zero', '/dev/random', '/dev/urandom'];

function volumeWith(cluster, files, mode = 0o755): string {
  const folder = mkdtempSync(path.join(cluster.dir, 'volume-'));
  chmodSync(folder, mode);
  for (const [name, text] of Object.entries(files))
    writeFileSync(path.join(folder, name), text, { mode: 0o644 });
  return folder;
}

async function mountsOf(cluster, namespace: string, { serviceAccountName, volumes, containers }) {
  const token = await cluster.serviceAccountToken(namespace, serviceAccountName);
  const mounts = [
    { source: volumeWith(cluster, { token, namespace, 'ca.crt': cluster.ca }), target: ACCOUNT },
  ];
  for (const { name, mountPath: target, readOnly } of containers[0].volumeMounts) {
    const { emptyDir, configMap } = volumes.find((volume) => volume.name === name);
    const files = emptyDir
      ? {}
      : (await cluster.client.get(ref('ConfigMap', namespace, configMap.name))).data;
    const source = volumeWith(cluster, files, emptyDir ? 0o777 : 0o755);
    mounts.push({ source, target, isWritable: emptyDir && !readOnly });
  }
  return mounts;
}

/** The command that runs a live Deployment's container, or `command` in its place. More arguments may follow it. */
export async function containerCommand(cluster, { root, config }, { metadata, spec }, command?: string[]) {
  const pod = spec.template.spec;
  const [{ args, env = [], securityContext }] = pod.containers;
  const mounts = await mountsOf(cluster, metadata.namespace, pod);
  for (const { target } of mounts) mkdirSync(root + target, { recursive: true });
  for (const device of DEVICES) writeFileSync(root + device, '', { flag: 'a' });

  const bind = (source: string, target: string, isWritable) => [
    ['mount', '--bind', source, root + target],
    ...(isWritable ? [] : [['mount', '-o', 'remount,bind,ro', root + target]]),
  ];
  const steps = [
    ...bind(root, '', !securityContext.readOnlyRootFilesystem),
    ...mounts.flatMap(({ source, target, isWritable }) => bind(source, target, isWritable)),
    ...DEVICES.flatMap((device) => bind(device, device, true)),
    ['mount', '-t', 'proc', 'proc', `${root}/proc`],
  ];
  const [user, group] = config.User.split(':');
  const { hostname, port } = new URL(cluster.server);
  const start = [
    ...['chroot', root, 'setpriv', `--reuid=${user}`, `--regid=${group}`, '--clear-groups'],
    ...(securityContext.allowPrivilegeEscalation ? [] : ['--no-new-privs']),
    ...(securityContext.capabilities.drop.includes('ALL') ? ['--bounding-set=-all'] : []),
    ...['env', '--ignore-environment', `--chdir=${config.WorkingDir}`, 'HOME=/home/node', ...config.Env],
    ...[`KUBERNETES_SERVICE_HOST=${hostname}`, `KUBERNETES_SERVICE_PORT=${port}`],
    ...env.map(({ name, value }) => `${name}=${value}`),
  ];
  const script = [...steps, ['exec', ...start]].map((words) => words.map(shellQuoted).join(' ')).join(' && ');
  return [
    ...['unshare', '--mount', '--pid', '--kill-child', 'sh', '-c', `${script} "$@"`, 'sh'],
    ...(command ?? [...config.Entrypoint, ...args]),
  ];
}
