// There is no kubelet, so these run the program as one would: with the given arguments, and none of the harness's.
import { spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { eventually } from '../../hack/eventually.ts';
import { reservePort } from '../../hack/processes/ports.ts';
import { isRunning, terminate, tether } from '../../hack/processes/processes.ts';
import { builtProgram, programEnvironment } from './program.ts';

/** Runs a command that starts a controller, with only its ports moved, and waits until it is ready. */
export async function startCommand(cluster, [program, ...args]: string[], env = {}, readyPath = '/readyz') {
  const ports = await Promise.all([reservePort(), reservePort()]);
  const [health, metrics] = ports.map(({ number }) => `127.0.0.1:${number}`);
  const home = mkdtempSync(path.join(cluster.dir, 'pod-'));
  const child = tether(
    spawn(program, [...args, `--health-probe-bind-address=${health}`, `--metrics-bind-address=${metrics}`], {
      cwd: home,
      env: programEnvironment({ TMPDIR: home, KUBECONFIG: cluster.controllerKubeconfig, ...env }),
      stdio: ['ignore', 'pipe', 'pipe'],
    }),
  );
  const lines: string[] = [];
  for (const stream of [child.stdout, child.stderr])
    createInterface(stream).on('line', (line) => lines.push(line));
  const ended = new AbortController();
  child.on('error', (error) => ended.abort(error));
  child.on('close', (code) => {
    ended.abort(new Error(`${program} exited with ${code}:\n${lines.join('\n')}`));
    for (const port of ports) port.release();
  });
  const probe = async (route: string) => (await fetch(`http://${health}${route}`)).status;
  await eventually(async () => (await probe(readyPath)) === 200, { signal: ended.signal });
  return {
    pid: child.pid,
    lines,
    probe,
    /** Every line that is not plain information, such as a warning or a crash. */
    complaints: () => lines.filter((line) => !line.includes('"level":"info"')),
    isRunning: () => isRunning(child),
    exitCode: () => child.exitCode,
    stop: () => terminate(child, 'SIGTERM').then(() => child.exitCode),
  };
}

/** Runs a live Deployment's container with its own arguments, environment and ServiceAccount token. */
export async function startPod(cluster, { metadata: { namespace }, spec }) {
  const { serviceAccountName, containers } = spec.template.spec;
  const [{ args, env = [], readinessProbe }] = containers;
  const fields = { 'metadata.namespace': namespace };
  const variables = Object.fromEntries(
    env.map(({ name, value, valueFrom }) => [name, value ?? fields[valueFrom.fieldRef.fieldPath]]),
  );
  const expanded = args.map((arg) => arg.replace(/\$\((\w+)\)/g, (text, name) => variables[name] ?? text));
  const token = await cluster.serviceAccountToken(namespace, serviceAccountName);
  const KUBECONFIG = cluster.writeKubeconfig({ token, namespace });
  const command = [process.execPath, builtProgram(), ...expanded];
  return startCommand(cluster, command, { ...variables, KUBECONFIG }, readinessProbe.httpGet.path);
}
