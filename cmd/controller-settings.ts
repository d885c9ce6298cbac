// What the controller's flags come to.
import { leaseName } from '../api/v1alpha1/installation.ts';
import { Principal } from '../controllers/engine/index.ts';
import type { NotifySettings, Settings } from '../controllers/manager/settings.ts';
import { allowList } from '../internal/sources/allowed.ts';
import { type ControllerFlags, PROBE_PORT } from './controller-flags.ts';

function contradiction(flags: ControllerFlags, clusterMode: string): string | undefined {
  if (flags.namespace && clusterMode !== 'Disabled') {
    return `--namespace cannot go with --clustergittrack-mode=${clusterMode}, since ClusterGitTracks reach every namespace: remove one of them.`;
  }
  if (flags.gittrackMode === 'Disabled' && clusterMode === 'Disabled') {
    return 'With GitTracks and ClusterGitTracks both disabled there is nothing to do: set --gittrack-mode=Enabled.';
  }
  if (!flags.webhookBindAddress !== !flags.webhookSecretFile)
    return '--webhook-bind-address and --webhook-secret-file go together: give both, or neither.';
  return undefined;
}

/** Faros had no probes, so its arguments may give their usual port to the metrics. */
function probeAddress({ healthProbeBindAddress: given, metricsBindAddress: metrics }: ControllerFlags) {
  if (given !== undefined) return given || undefined;
  return metrics && metrics.port === PROBE_PORT ? undefined : { host: undefined, port: PROBE_PORT };
}

/** Whoever limits where tracks may fetch has tenants, and must not find that they can now connect anywhere. */
function allowedBy(flag: string, patterns: string[] = [], { allowedRepositories = [] }: ControllerFlags) {
  return patterns.length === 0 && allowedRepositories.length > 0 ? () => false : allowList(patterns, flag);
}

function notifySettings(flags: ControllerFlags): NotifySettings {
  const { defaultNotify = [], clusterName } = flags;
  return {
    operator: Principal.person(),
    defaults: defaultNotify,
    allows: allowedBy('--allowed-notify-urls', flags.allowedNotifyUrls, flags),
    clusterName: clusterName || undefined,
    dashboardUrl: flags.dashboardUrl,
  };
}

/** Throws a sentence when flags contradict each other. */
export function settingsFrom(flags: ControllerFlags): Settings {
  const clusterGitTracks = flags.clustergittrackMode ?? (flags.namespace ? 'Disabled' : 'IncludeNamespaced');
  const problem = contradiction(flags, clusterGitTracks);
  if (problem) throw new Error(problem);
  const shard = flags.shard || undefined;
  const lease = leaseName(shard, flags.leaderElectionId);
  const { webhookBindAddress, webhookSecretFile } = flags;
  return {
    kubeconfig: flags.kubeconfig,
    scope: {
      namespace: flags.namespace || undefined,
      gitTracks: flags.gittrackMode === 'Enabled',
      clusterGitTracks,
      shard,
      ignoredResources: flags.ignoreResource ?? [],
      defaultServiceAccount: flags.defaultServiceAccount || undefined,
    },
    git: {
      directory: flags.repositoryDir || undefined,
      fetchTimeoutMs: flags.fetchTimeout,
      knownHostsFile: flags.sshKnownHosts || undefined,
      allowedRepositories: flags.allowedRepositories ?? [],
    },
    cloud: {
      allowsOwnIdentity: flags.allowControllerIdentity ?? false,
      allowedRepositories: flags.allowedRepositories ?? [],
    },
    notify: notifySettings(flags),
    allowsCluster: allowedBy('--allowed-clusters', flags.allowedClusters, flags),
    healthChecks: flags.healthChecks,
    serverDryRun: flags.serverDryRun,
    syncPeriodMs: flags.syncPeriod,
    fenceMs: flags.attachFence,
    election: flags.leaderElection
      ? { name: lease, namespace: flags.leaderElectionNamespace || undefined }
      : undefined,
    healthAddress: probeAddress(flags),
    metricsAddress: flags.metricsBindAddress || undefined,
    previewAddress: flags.previewBindAddress || undefined,
    webhook:
      webhookBindAddress && webhookSecretFile
        ? { address: webhookBindAddress, secretFile: webhookSecretFile }
        : undefined,
  };
}
