// The controller's flags. They follow Go's conventions, so that a Faros Deployment's arguments work unchanged.
import { InvalidArgumentError, Option, type Command } from 'commander';
import {
  CHAT_TYPES,
  DEFAULT_EVENTS,
  MOST_RECEIVERS,
  NOTIFY_EVENTS,
  RECEIVER_TYPES,
} from '../api/v1alpha1/receivers.ts';
import type { Receiver } from '../controllers/engine/index.ts';
import type { Settings } from '../controllers/manager/settings.ts';
import { parseDuration } from '../internal/duration.ts';
import type { Level } from '../internal/runtime/log.ts';
import type { BindAddress } from '../internal/runtime/serve.ts';

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;
export const PROBE_PORT = 8081;

function invalid(expected: string): never {
  throw new InvalidArgumentError(`Expected ${expected}.`);
}

function bool(text: string): boolean {
  return /^(1|t|true)$/i.test(text) || (/^(0|f|false)$/i.test(text) ? false : invalid('true or false'));
}

function duration(text: string): number {
  const ms = parseDuration(text);
  return ms && ms < 2 ** 31 ? ms : invalid('a duration above 0 and below 596h, such as 30s or 1h30m');
}

function oneOf<const T extends string>(...choices: T[]) {
  return (text: string): T =>
    choices.find((choice) => choice.toLowerCase() === text.toLowerCase()) ?? invalid(choices.join(', or '));
}

export function name(longest: number) {
  return (text: string) =>
    text === '' || (DNS_LABEL.test(text) && text.length <= longest)
      ? text
      : invalid(`a name of at most ${longest} lowercase letters, digits and dashes`);
}

function dottedName(text: string): string {
  return text === '' || (text.split('.').every((part) => DNS_LABEL.test(part)) && text.length <= 253)
    ? text
    : invalid('a name of lowercase letters, digits, dashes and dots');
}

/** `0`, or nothing, turns the port off. */
export function address(text: string): BindAddress | false {
  if (text === '0' || text === '') return false;
  const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(text) ?? [];
  return port && Number(port) < 65_536
    ? { host: host || undefined, port: Number(port) }
    : invalid('host:port, :port, or 0 for off');
}

export function httpsOrigin(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isOrigin = url?.protocol === 'https:' && url.href === `${url.origin}/` && text.length <= 255;
  return isOrigin
    ? url.origin
    : invalid('an https:// URL with no path, such as https://gittrack.example.com');
}

export const splitList = (text: string) =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

function resources(text: string, earlier: string[] = []): string[] {
  const parsed = splitList(text).map((item) => {
    const [, plural, group, version] = /^([a-z0-9-]+)(?:\.([a-z0-9.-]*))?\/([a-z0-9]+)$/.exec(item) ?? [];
    if (!plural || !version) invalid('<resource>.<group>/<version>, such as jobs.batch/v1 or secrets/v1');
    return `${plural}.${group ? `${group}/` : ''}${version}`;
  });
  return [...earlier, ...parsed];
}

const patterns = (text: string, earlier: string[] = []) => [...earlier, ...splitList(text)];

function receiver(text: string): Receiver {
  const [, type, namespace, secretName, events] = /^(\w+):([^/:]+)\/([^/:]+)(?::([^:]+))?$/.exec(text) ?? [];
  if (!type || !namespace || !secretName)
    invalid('<type>:<namespace>/<secret>[:<event>+<event>], such as Slack:gittrack-system/slack');
  const parsed: Receiver = {
    type: oneOf(...RECEIVER_TYPES)(type),
    secret: {
      kind: 'Secret',
      namespace: name(63)(namespace),
      name: dottedName(secretName),
      field: '--default-notify',
      optional: false,
    },
    on: events?.split('+').map(oneOf(...NOTIFY_EVENTS)) ?? DEFAULT_EVENTS,
    isDefault: true,
  };
  return events && !CHAT_TYPES.some((chat) => chat === type)
    ? invalid(`no events after ${type}, since a commit status follows every change`)
    : parsed;
}

function receivers(text: string, earlier: Receiver[] = []): Receiver[] {
  const all = [...earlier, ...splitList(text).map(receiver)];
  return all.length <= MOST_RECEIVERS ? all : invalid(`at most ${MOST_RECEIVERS} receivers`);
}

function configMapName(text: string): Settings['healthChecks'] {
  const [, namespace, configMap] = /^([^/]+)\/([^/]+)$/.exec(text) ?? [];
  if (!namespace || !configMap) invalid('<namespace>/<name>, such as gittrack-system/health-checks');
  return { namespace: name(63)(namespace), name: dottedName(configMap) };
}

export interface ControllerFlags {
  kubeconfig?: string;
  namespace?: string;
  gittrackMode: 'Enabled' | 'Disabled';
  clustergittrackMode?: Settings['scope']['clusterGitTracks'];
  ignoreResource?: string[];
  shard?: string;
  defaultServiceAccount?: string;
  healthChecks?: Settings['healthChecks'];
  serverDryRun: boolean;
  syncPeriod: number;
  attachFence: number;
  fetchTimeout: number;
  repositoryDir?: string;
  allowedRepositories?: string[];
  sshKnownHosts?: string;
  allowControllerIdentity?: boolean;
  defaultNotify?: Receiver[];
  allowedNotifyUrls?: string[];
  allowedClusters?: string[];
  clusterName?: string;
  leaderElection?: boolean;
  leaderElectionId?: string;
  leaderElectionNamespace?: string;
  metricsBindAddress: BindAddress | false;
  healthProbeBindAddress?: BindAddress | false;
  previewBindAddress?: BindAddress | false;
  dashboardUrl?: string;
  webhookBindAddress?: BindAddress | false;
  webhookSecretFile?: string;
  logLevel?: Level;
  logFormat?: 'json' | 'text';
  v?: number;
}

function flag<T>(
  flags: string,
  description: string,
  parse?: (text: string, earlier: T | undefined) => T,
  byDefault?: string,
): Option {
  const option = new Option(flags, description);
  if (parse) option.argParser(parse);
  return parse && byDefault !== undefined ? option.default(parse(byDefault, undefined), byDefault) : option;
}

export function addControllerFlags(command: Command): Command {
  const options = [
    flag('--kubeconfig <file>', "default: KUBECONFIG, then the pod's account, then ~/.kube/config"),
    flag('--namespace <name>', 'handle only the GitTracks of this namespace', name(63)),
    flag('--gittrack-mode <mode>', 'Enabled or Disabled', oneOf('Enabled', 'Disabled'), 'Enabled'),
    flag(
      '--clustergittrack-mode <mode>',
      'IncludeNamespaced (the default), ExcludeNamespaced, or Disabled (the default with --namespace)',
      oneOf('IncludeNamespaced', 'ExcludeNamespaced', 'Disabled'),
    ),
    flag('--ignore-resource <list>', 'kinds to leave alone, such as jobs.batch/v1', resources),
    flag('--shard <name>', 'handle only the tracks labelled faros.pusher.com/shard=<name>', name(54)),
    flag(
      '--default-service-account <name>',
      'the account for GitTracks and hand-written children that name none',
      dottedName,
    ),
    flag('--health-checks <namespace/name>', 'a ConfigMap with health rules for all tracks', configMapName),
    flag(
      '--server-dry-run [bool]',
      'dry-run an update, and write only if it changes something',
      bool,
      'true',
    ),
    flag('--sync-period <duration>', 'look at everything at least this often', duration, '5m'),
    flag(
      '--attach-fence <duration>',
      'how long a track keeps its finalizer after gaining a child; shorter is unsafe outside tests',
      duration,
      '2m',
    ),
    flag('--fetch-timeout <duration>', 'the limit for one fetch', duration, '30s'),
    flag('--repository-dir <folder>', 'where clones are kept (default: a temporary folder)'),
    flag('--allowed-repositories <list>', 'URL patterns that tracks may fetch (default: all)', patterns),
    flag('--ssh-known-hosts <file>', 'SSH host keys, besides those in a deploy key Secret'),
    flag(
      '--allow-controller-identity [bool]',
      "let ClusterGitTracks use the controller's own cloud identity",
      bool,
    ),
    flag(
      '--default-notify <list>',
      'who is told of tracks that name nobody, such as Slack:gittrack-system/slack',
      receivers,
    ),
    flag(
      '--allowed-notify-urls <list>',
      'URL patterns that tracks may notify (default: all, or none with --allowed-repositories)',
      patterns,
    ),
    flag(
      '--allowed-clusters <list>',
      "URL patterns that a cluster's Secret may lead to (default: all, or none with --allowed-repositories)",
      patterns,
    ),
    flag('--cluster-name <name>', 'tells this cluster from others in messages and commit statuses', name(63)),
    flag('--leader-election [bool]', 'work only while holding a Lease', bool),
    flag(
      '--leader-election-id <name>',
      "the Lease's name, to which a shard's is appended (default: gittrack)",
      dottedName,
    ),
    flag(
      '--leader-election-namespace <name>',
      "the Lease's namespace (default: the pod's, or the context's)",
      name(63),
    ),
    flag('--metrics-bind-address <address>', 'serves /metrics; 0 for off', address, ':8080'),
    flag(
      '--health-probe-bind-address <address>',
      `serves /healthz and /readyz; 0 for off (default: :${PROBE_PORT})`,
      address,
    ),
    flag('--preview-bind-address <address>', 'serves the shared dashboard (default: off)', address),
    flag(
      '--dashboard-url <url>',
      'the shared dashboard, to which messages and commit statuses link',
      httpsOrigin,
    ),
    flag('--webhook-bind-address <address>', 'takes push events (default: off)', address),
    flag('--webhook-secret-file <file>', 'the secret that push events must prove'),
    flag(
      '--log-level <level>',
      'debug, info (the default), warn or error',
      oneOf('debug', 'info', 'warn', 'error'),
    ),
    flag('--log-format <format>', 'json, or text (the default on a terminal)', oneOf('json', 'text')),
    flag('--v <number>', "klog's verbosity, also -v: 2 and above mean --log-level=debug", (text) =>
      /^\d+$/.test(text) ? Number(text) : invalid('a number'),
    ),
  ];
  return options.reduce((result, option) => result.addOption(option), command);
}

/** Go takes a long flag after a single dash too, as in `-v=2` and `-leader-election`, and `-v2` as well. */
export function withGoDashes(args: string[]): string[] {
  return args.map((arg) =>
    arg === '-h' ? arg : arg.replace(/^-v(\d+)$/, '-v=$1').replace(/^-(?=[a-z])/, '--'),
  );
}
