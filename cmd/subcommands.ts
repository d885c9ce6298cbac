// Each subcommand is imported only when it runs, so that --help and --version load nothing heavy.
import { Command, InvalidArgumentError, Option } from 'commander';
import { CONTROLLER_NAMESPACE } from '../api/v1alpha1/installation.ts';
import { parseDuration } from '../internal/duration.ts';
import { addControllerFlags, httpsOrigin } from './controller-flags.ts';
import { VERSION } from './program.ts';
import { oidcClientFlags, SERVE_FLAGS } from './ui/serve-flags.ts';

const examples = (lines: string[]) => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

export const program = new Command('gittrack')
  .description('Keeps a Kubernetes cluster as a Git repository declares it.')
  .version(VERSION, '--version', 'print the version')
  .configureHelp({ minWidthToWrap: 30, subcommandTerm: (command) => command.name() })
  .showHelpAfterError('Add --help for the flags and examples.')
  .enablePositionalOptions()
  .exitOverride()
  .addHelpText(
    'after',
    `\nA track is NAME in the namespace, or cluster/NAME for a ClusterGitTrack.\n${examples([
      'gittrack install',
      'gittrack create web -n shop --repository https://example.com/org/deploy',
      'gittrack status -A',
      'gittrack help diff',
    ])}`,
  );

interface Subcommand<Args extends unknown[]> {
  /** The name and the arguments. */
  usage: string;
  summary: string;
  flags: Option[];
  examples: string[];
  /** `run` takes the arguments and then the flags, and returns the exit code. */
  load: () => Promise<{ run: (...args: Args) => Promise<number> }>;
}

function add<Args extends unknown[]>(
  { usage, summary, flags, load, ...rest }: Subcommand<Args>,
  parent = program,
): void {
  const command = parent.command(usage).description(summary);
  for (const option of flags) command.addOption(option);
  command.addHelpText('after', examples(rest.examples)).action(async (...args: Args) => {
    process.exitCode = await (await load()).run(...args);
  });
}

const flag = (flags: string, description: string) => new Option(flags, description);

function duration(text: string): number {
  const ms = parseDuration(text);
  if (!ms || ms >= 2 ** 31 - 1000)
    throw new InvalidArgumentError('Expected a duration such as 30s or 1h30m.');
  return Math.ceil(ms);
}

function port(text: string): number {
  if (/^[1-9]\d{3,4}$/.test(text) && Number(text) >= 1024 && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Expected a port from 1024 to 65535.');
}

const repeated = (text: string, earlier: string[] = []) => [...earlier, text];

const KUBECONFIG_FILE = flag('--kubeconfig <file>', 'default: KUBECONFIG, then ~/.kube/config');
const KUBECONFIG = [flag('--context <name>', "the kubeconfig's context"), KUBECONFIG_FILE];
const CLUSTER = [flag('-n, --namespace <name>', "default: the context's namespace"), ...KUBECONFIG];
const output = () => flag('-o, --output <format>', 'print for programs').choices(['json', 'yaml']);
const TIMEOUT = flag('--timeout <duration>', 'how long to wait').argParser(duration).default(300_000, '5m');
const YES = flag('-y, --yes', 'do not ask');
const CONTROLLER = [...addControllerFlags(new Command()).options];
const FETCHING = CONTROLLER.filter((option) => ['fetch-timeout', 'ssh-known-hosts'].includes(option.name()));

program.commandsGroup('See what is going on:');
add({
  usage: 'status [name]',
  summary: 'list the tracks, or explain one',
  flags: [
    flag('-A, --all-namespaces', 'all namespaces, and the ClusterGitTracks'),
    flag('-w, --watch', 'go on showing changes'),
    output(),
    ...CLUSTER,
  ],
  examples: ['gittrack status -A --watch', 'gittrack status web -n shop', 'gittrack status cluster/platform'],
  load: () => import('./status.ts'),
});
add({
  usage: 'ui',
  summary: 'open a dashboard of the tracks in the browser',
  flags: [
    flag('--no-open', 'only print the address'),
    flag('--port <number>', 'on 127.0.0.1 (default: any free one)').argParser(port),
    flag('-n, --namespace <name>', 'only this one (default: all that you may list)'),
    flag('--context <name>', 'may be repeated, to show clusters side by side').argParser(repeated),
    KUBECONFIG_FILE,
    ...FETCHING,
    ...SERVE_FLAGS,
  ],
  examples: ['gittrack ui', 'gittrack ui --context staging --context production'],
  load: () => import('./ui.ts'),
});
add({
  usage: 'tree <name>',
  summary: "show a track's resources, with sync, health and file",
  flags: [output(), ...CLUSTER],
  examples: ['gittrack tree web -n shop'],
  load: () => import('./tree.ts'),
});
add({
  usage: 'diff [name]',
  summary: 'show what a sync would change, and write nothing',
  flags: [
    flag('--base <ref>', 'compare with this commit, and ask no cluster; name may then be a file or folder'),
    flag('--path <checkout>', 'a working tree to use in place of the repository'),
    flag('-o, --output <format>', 'print for programs, or for a pull request').choices([
      'json',
      'yaml',
      'markdown',
    ]),
    ...CLUSTER,
    ...CONTROLLER.filter((option) =>
      ['fetch-timeout', 'ssh-known-hosts', 'ignore-resource', 'clustergittrack-mode'].includes(option.name()),
    ),
  ],
  examples: [
    'gittrack diff web -n shop',
    'gittrack diff web -n shop --path .   # exits 0: same, 1: different, 2: error',
    'gittrack diff --base origin/main -o markdown',
  ],
  load: () => import('./diff.ts'),
});
add({
  usage: 'trace <kind/name>',
  summary: "find a resource's track, file, commit and last drift",
  flags: [flag('--cluster <name>', 'on a hub: look in this registered cluster'), output(), ...CLUSTER],
  examples: ['gittrack trace deployment/web -n shop', 'gittrack trace ns/shop'],
  load: () => import('./trace.ts'),
});
add({
  usage: 'logs [name]',
  summary: "read the controller's log, from its pod or standard input",
  flags: [
    flag('-f, --follow', 'go on, also when another pod becomes the leader'),
    flag('--since <duration>', "only this much of the pod's log").argParser(duration),
    flag('--controller-namespace <name>', 'where the controller runs').default(CONTROLLER_NAMESPACE),
    flag('--lease <name>', 'default: gittrack, or gittrack-SHARD for a track of a shard'),
    ...CLUSTER,
  ],
  examples: ['gittrack logs web -n shop -f', 'gittrack logs web < controller.log'],
  load: () => import('./logs.ts'),
});
add({
  usage: 'render <dir|track.yaml>',
  summary: 'print what a folder, or the track in a file, declares',
  flags: [
    flag('--path <checkout>', 'for a track: a working tree in place of its repository'),
    flag('--offline', 'for a track: do not ask the cluster'),
    output().default('yaml'),
    ...CLUSTER,
    ...FETCHING,
  ],
  examples: ['gittrack render deploy/production', 'gittrack render tracks/shop.yaml --path .'],
  load: () => import('./render.ts'),
});

program.commandsGroup('Manage tracks:');
add({
  usage: 'create <name>',
  summary: 'make a track, and the Secret for its credentials',
  flags: [
    flag('--repository <url>', 'the URL of Git, an OCI artifact or the --chart').makeOptionMandatory(),
    flag('--reference <ref>', 'a branch, tag, commit or semver:RANGE (default: main, or latest for oci://)'),
    flag('--chart <name>', 'a Helm chart of that repository').conflicts(['reference', 'path']),
    flag('--chart-version <range>', 'such as 6.x (default: the newest release)'),
    flag('--values <file>', "a chart's values, to put in the track"),
    flag('--release-name <name>', "a chart's release (default: the track's name)"),
    flag('--path <folder>', 'the folder to read (default: all)'),
    flag('--default-namespace <name>', 'for cluster/NAME: of objects that name none'),
    flag('--create-namespace', 'for cluster/NAME: make the namespaces that it needs'),
    flag('--ssh-key-file <file>', 'a private key without a passphrase'),
    flag('--known-hosts-file <file>', "the SSH server's host keys"),
    flag('--token-stdin', 'read a token or password from standard input'),
    flag('--username <name>', 'the user that goes with the token').default('git'),
    flag('--export', 'print the manifests, Secret included, and create nothing'),
    output(),
    ...CLUSTER,
  ],
  examples: [
    'gittrack create web --repository https://example.com/org/deploy --path web',
    'gittrack create web --repository https://example.com/org/deploy \\',
    '    --token-stdin < token.txt',
    'gittrack create podinfo --repository oci://registry.example.com/charts \\',
    '    --chart podinfo --chart-version 6.x --values values.yaml',
    'gittrack create cluster/platform --repository git@example.com:org/platform \\',
    '    --ssh-key-file id_ed25519 --known-hosts-file known_hosts',
  ],
  load: () => import('./create.ts'),
});
add({
  usage: 'sync <name>',
  summary: 'fetch now',
  flags: [
    flag('--wait', 'wait until the track is Ready, or fail with the reason'),
    flag('--force', 'apply the change although no window is open'),
    TIMEOUT,
    ...CLUSTER,
  ],
  examples: ['gittrack sync web -n shop --wait --timeout 2m'],
  load: () => import('./sync.ts'),
});
add({
  usage: 'suspend <name>',
  summary: 'stop fetching, applying, pruning and reverting',
  flags: CLUSTER,
  examples: ['gittrack suspend web -n shop'],
  load: () => import('./suspend.ts'),
});
add({
  usage: 'resume <name>',
  summary: 'go on after suspend or a rollback',
  flags: [YES, ...CLUSTER],
  examples: ['gittrack resume web -n shop'],
  load: () => import('./resume.ts'),
});
add({
  usage: 'approve <name>',
  summary: 'show a held change or prune, ask, and release it',
  flags: [flag('--prune', 'take the held prune, where a change waits too'), YES, ...CLUSTER, ...FETCHING],
  examples: ['gittrack approve web -n shop'],
  load: () => import('./approve.ts'),
});

add({
  usage: 'promote <name> [revision]',
  summary: "show the diff, ask, and go past a follower's soak",
  flags: [YES, ...CLUSTER, ...FETCHING],
  examples: ['gittrack promote web -n production', 'gittrack promote web 3f9c2ab -n production --yes'],
  load: () => import('./promote.ts'),
});
add({
  usage: 'rollback <name> [revision]',
  summary: 'show the way back to a revision, ask, and pin the track',
  flags: [YES, ...CLUSTER, ...FETCHING],
  examples: ['gittrack rollback web -n shop', 'gittrack rollback web 3f9c2ab -n shop --yes'],
  load: () => import('./rollback.ts'),
});
add({
  usage: 'delete <name>',
  summary: 'delete a track, and keep its resources or delete them too',
  flags: [
    flag('--keep', 'the resources stay'),
    flag('--unmanage', 'the resources stay, and their drift is no longer reverted'),
    flag('--cascade', 'the resources are deleted, and data once you confirm'),
    flag('--no-hooks', 'with --cascade: do not run the delete hooks'),
    YES,
    TIMEOUT,
    ...CLUSTER,
  ],
  examples: ['gittrack delete web -n shop --keep', 'gittrack delete preview -n shop --cascade'],
  load: () => import('./delete.ts'),
});

add({
  usage: 'migrate <flux|argocd|helm>',
  summary: 'convert what another tool deploys, and take it over',
  flags: [
    flag('--path <folder>', 'read a checkout from this folder on, and not the cluster'),
    flag('--fetch', 'with --path: download the public charts and files that it names'),
    flag('--repository <url>', "the checkout's URL (default: its origin)"),
    flag('--reference <ref>', "for the root track (default: the checkout's branch)"),
    flag('--to <folder>', 'where to write, from the root of the checkout').default('gittrack'),
    flag('--only <name>', 'one app, as NAME or NAMESPACE/NAME; may be repeated').argParser(repeated),
    flag('--chart-repository <url>', 'for helm: URL, or CHART=URL; may be repeated').argParser(repeated),
    flag('--dry-run', 'write nothing'),
    flag('--take-over', 'stop the old tool, and create the tracks').conflicts(['path', 'dryRun', 'output']),
    YES,
    TIMEOUT,
    output(),
    ...CLUSTER,
    ...FETCHING,
  ],
  examples: [
    'gittrack migrate flux --path clusters/production --dry-run',
    'gittrack migrate argocd --only shop --take-over',
    'gittrack migrate helm -n shop --chart-repository https://charts.example.com',
  ],
  load: () => import('./migrate.ts'),
});

program.commandsGroup('Run gittrack:');
add({
  usage: 'install',
  summary: 'install the controller and its CRDs, or upgrade them',
  flags: [
    flag('--image <name>', "the controller's image"),
    flag('--export', 'print the manifests, and apply nothing'),
    flag('--dashboard-url <url>', 'add the shared dashboard, for this address').argParser(httpsOrigin),
    ...oidcClientFlags(),
    ...KUBECONFIG,
  ],
  examples: [
    'gittrack install --image registry.example.com/gittrack:0.3.0',
    'gittrack install --export > gittrack.yaml',
  ],
  load: () => import('./install.ts'),
});
add({
  usage: 'uninstall',
  summary: 'remove the controller, CRDs and tracks; workloads stay',
  flags: KUBECONFIG,
  examples: ['gittrack uninstall'],
  load: () => import('./uninstall.ts'),
});
const fleet = program
  .command('cluster')
  .description('add, list and remove the clusters of a fleet')
  .helpCommand(false)
  .addHelpText(
    'after',
    examples(['gittrack cluster add eu-1 --context eu-1 --label ring=canary', 'gittrack cluster list']),
  );
const HUB = [
  flag('-n, --namespace <name>', "of the cluster's Secret (default: the hub context's)"),
  flag('--hub-context <name>', 'default: the current context'),
  KUBECONFIG_FILE,
];
add(
  {
    usage: 'add <name>',
    summary: 'register a cluster with this one, and install gittrack there',
    flags: [
      flag('--context <name>', 'leads to the cluster to add').makeOptionMandatory(),
      flag('--label <key=value>', 'for generators; may be repeated').argParser(repeated),
      flag('--server <url>', "its address for the hub (default: the context's)"),
      flag('--cluster-wide', 'let the hub send ClusterGitTracks too'),
      flag('--copy-secrets', 'let the hub read and write Secrets there'),
      flag('--shared-dashboard', "let the hub impersonate the dashboard's users"),
      flag('--image <name>', "the controller's image, if it must be installed"),
      ...HUB,
    ],
    examples: ['gittrack cluster add eu-1 --context eu-1 --label ring=canary -n shop'],
    load: () => import('./cluster/add.ts'),
  },
  fleet,
);
add(
  {
    usage: 'list',
    summary: 'list the registered clusters, and how their tracks are',
    flags: [flag('-A, --all-namespaces', 'all namespaces'), output(), ...HUB],
    examples: ['gittrack cluster list -A'],
    load: () => import('./cluster/list.ts'),
  },
  fleet,
);
add(
  {
    usage: 'remove <name>',
    summary: "end the hub's access to a cluster; its workloads stay",
    flags: HUB,
    examples: ['gittrack cluster remove eu-1 -n shop'],
    load: () => import('./cluster/remove.ts'),
  },
  fleet,
);
add({
  usage: 'controller',
  summary: 'run the controller; flags with no command do the same',
  flags: CONTROLLER,
  examples: ['gittrack controller --namespace shop --log-format text'],
  load: () => import('./controller.ts'),
});
program.helpCommand('help [command]', "show a command's flags and examples");
