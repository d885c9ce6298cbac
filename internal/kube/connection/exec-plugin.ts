// Credential plugins, as kubectl runs them. The library's own sets no KUBERNETES_EXEC_INFO, has no time limit,
// reruns a plugin whose answer never expires, and quotes a malformed answer, which may hold the token.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import * as z from 'zod';
import { tryParseJson } from '../../json.ts';
import { messageOf, truncate } from '../../text.ts';
import type { ClusterEntry, ExecPlugin } from './schema.ts';

const LIMIT_SECONDS = 30;
/** As the user has set it. What internal/cloud later forbids its libraries must not break `aws eks get-token`. */
const ENVIRONMENT = { ...process.env };

const answer = z.object({
  status: z
    .object({
      token: z.string().optional(),
      clientCertificateData: z.string().optional(),
      clientKeyData: z.string().optional(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData)),
});
export type ExecCredential = z.infer<typeof answer>['status'];

function clusterInfo({ 'certificate-authority': caFile, extensions, ...cluster }: ClusterEntry) {
  const setFields = Object.fromEntries(Object.entries(cluster).filter(([, value]) => value));
  return {
    ...setFields,
    ...(caFile && { 'certificate-authority-data': readFileSync(caFile, 'base64') }),
    config: extensions.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}

function readAnswer(output: string): ExecCredential {
  const { data } = answer.safeParse(tryParseJson(output));
  if (!data) throw new Error('it printed no ExecCredential with a token, or a certificate and key');
  return data.status;
}

async function run(plugin: ExecPlugin, cluster: ClusterEntry, signal: AbortSignal): Promise<string> {
  const interactive = plugin.interactiveMode !== 'Never' && isatty(0);
  if (plugin.interactiveMode === 'Always' && !interactive)
    throw new Error('its interactiveMode is Always, and standard input is not a terminal');
  const spec = {
    interactive,
    cluster: plugin.provideClusterInfo ? clusterInfo(cluster) : undefined,
  };
  const child = spawn(plugin.command, plugin.args, {
    env: {
      ...ENVIRONMENT,
      ...Object.fromEntries(plugin.env.map(({ name, value = '' }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: plugin.apiVersion, kind: 'ExecCredential', spec }),
    },
    // At a terminal, a plugin may show a login address and wait for a person.
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', process.stderr.isTTY ? 'inherit' : 'pipe'],
    signal,
    killSignal: 'SIGKILL',
  });
  const giveUp = () => child.emit('error', new Error(`it gave no answer in ${LIMIT_SECONDS}s`));
  const timer = interactive ? undefined : setTimeout(giveUp, LIMIT_SECONDS * 1000);
  try {
    const [output, errors] = await Promise.all([
      child.stdout ? text(child.stdout) : '',
      child.stderr ? text(child.stderr) : '',
      once(child, 'close'),
    ]);
    if (child.exitCode === 0) return output;
    throw new Error(
      truncate(errors.trim(), 500) || `it ended with ${child.exitCode ?? child.signalCode ?? ''}`,
    );
  } finally {
    clearTimeout(timer);
    // Something that the plugin started may hold its output open.
    child.stdout?.destroy();
    child.stderr?.destroy();
    child.kill('SIGKILL');
  }
}

export async function runExecPlugin(
  plugin: ExecPlugin,
  cluster: ClusterEntry,
  signal: AbortSignal,
): Promise<ExecCredential> {
  try {
    return readAnswer(await run(plugin, cluster, signal));
  } catch (error) {
    const isMissing = error instanceof Error && 'code' in error && error.code === 'ENOENT';
    const cause = isMissing ? `it is not installed. ${plugin.installHint ?? ''}` : messageOf(error);
    throw new Error(`the credential plugin ${plugin.command} failed: ${cause.trim()}`, { cause: error });
  }
}
