import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { addControllerFlags, withGoDashes } from '../../cmd/controller-flags.ts';
import { settingsFrom } from '../../cmd/controller-settings.ts';
import { parseDuration } from '../../internal/duration.ts';

const command = () =>
  addControllerFlags(new Command())
    .exitOverride()
    .configureOutput({ writeErr: () => undefined });
const flagsOf = (line: string) =>
  command()
    .parse(withGoDashes(line.split(' ').filter(Boolean)), { from: 'user' })
    .opts();
const settingsOf = (line: string) => settingsFrom(flagsOf(line));

describe("the controller's flags", () => {
  test("have Faros's defaults, with GitTracks enabled", () => {
    expect(settingsOf('')).toEqual({
      scope: { gitTracks: true, clusterGitTracks: 'IncludeNamespaced', ignoredResources: [] },
      git: { fetchTimeoutMs: 30_000, allowedRepositories: [] },
      cloud: { allowedRepositories: [], allowsOwnIdentity: false },
      notify: { operator: expect.anything(), defaults: [], allows: expect.any(Function) },
      cloud: { allowsOwnIdentity: false, allowedRepositories: [] },
      allowsCluster: expect.any(Function),
      serverDryRun: true,
      syncPeriodMs: 300_000,
      fenceMs: 120_000,
      metricsAddress: { port: 8080 },
      healthAddress: { port: 8081 },
    });
  });

  test.for([
    ['--namespace=a', { scope: { namespace: 'a', clusterGitTracks: 'Disabled' } }],
    ['--namespace a', { scope: { namespace: 'a' } }],
    ['-namespace a', { scope: { namespace: 'a' } }],
    [
      '--namespace=a --namespace=',
      { scope: { namespace: undefined, clusterGitTracks: 'IncludeNamespaced' } },
    ],
    ['--gittrack-mode=DISABLED', { scope: { gitTracks: false } }],
    ['--clustergittrack-mode excludenamespaced', { scope: { clusterGitTracks: 'ExcludeNamespaced' } }],
    [
      '--ignore-resource=jobs.batch/v1,secrets./v1 --ignore-resource pods/v1,ingresses.networking.k8s.io/v1',
      {
        scope: {
          ignoredResources: ['jobs.batch/v1', 'secrets.v1', 'pods.v1', 'ingresses.networking.k8s.io/v1'],
        },
      },
    ],
    ['--default-service-account=ci.bot', { scope: { defaultServiceAccount: 'ci.bot' } }],
    [
      '--allowed-repositories=a,b --allowed-repositories c',
      { git: { allowedRepositories: ['a', 'b', 'c'] } },
    ],
    ['--server-dry-run=false', { serverDryRun: false }],
    [
      '--server-dry-run=0 --server-dry-run --sync-period=1h30m',
      { serverDryRun: true, syncPeriodMs: 5_400_000 },
    ],
    ['--leader-election --leader-election-id=faros.prod', { election: { name: 'faros.prod' } }],
    ['--leader-election true --leader-election-id=', { election: { name: 'gittrack' } }],
    ['--leader-election=T --shard=blue', { election: { name: 'gittrack-blue' } }],
    ['--leader-election=False --leader-election-id=faros', { election: undefined }],
    ['--metrics-bind-address=0', { metricsAddress: undefined }],
    ['--metrics-bind-address=[::1]:9090', { metricsAddress: { host: '::1', port: 9090 } }],
    ['--metrics-bind-address=:8081', { metricsAddress: { port: 8081 }, healthAddress: undefined }],
    ['--health-probe-bind-address=0', { healthAddress: undefined }],
  ])('read %s', ([line, expected]) => {
    expect(settingsOf(line)).toMatchObject(expected);
  });

  test.for(['-v 3', '-v=3', '-v3', '--v 3', '--v=3'])("read klog's %s", (line) => {
    expect(flagsOf(line).v).toBe(3);
  });

  test.for([
    ['--namespace=a --clustergittrack-mode=ExcludeNamespaced', 'remove one of them'],
    ['--namespace=a --gittrack-mode=Disabled', 'nothing to do'],
    ['--gittrack-mode=Disabled --clustergittrack-mode=Disabled', 'nothing to do'],
    ['--webhook-bind-address=:9000', 'give both, or neither'],
    ['--namespace=A/b', 'lowercase letters'],
    ['--default-service-account=kube-system/admin', 'lowercase letters'],
    ['--leader-election-id=Faros_Lock', 'lowercase letters'],
    ['--gittrack-mode=on', 'Enabled, or Disabled'],
    ['--server-dry-run=no', 'true or false'],
    ['--ignore-resource=jobs', 'such as jobs.batch/v1'],
    ['--fetch-timeout=30', 'such as 30s'],
    ['--sync-period=0', 'above 0'],
    ['--sync-period=1000h', 'below 596h'],
    ['--metrics-bind-address=8080', 'host:port'],
    ['--metrics-bind-address=:65536', 'host:port'],
    ['--default-notify=Slack:slack', '<type>:<namespace>/<secret>'],
    ['--default-notify=Mail:a/b', 'Slack, or Teams'],
    ['--default-notify=Slack:a/b:Failure+Never', 'Failure, or Hold'],
    ['--default-notify=GitHub:a/b:Failure', 'no events after GitHub'],
    [`--default-notify=${Array(9).fill('Slack:a/b').join()}`, 'at most 8'],
    ['--allowed-notify-urls=https://', '--allowed-notify-urls: "https://" is not a pattern'],
    ['--log-level=loud', 'debug'],
    ['--namespace', 'argument missing'],
  ])('refuse %s', ([line, message]) => {
    expect(() => settingsOf(line)).toThrow(message);
  });

  test('are all in the docs', () => {
    const page = readFileSync('docs/reference/configuration.md', 'utf8');
    expect(
      command()
        .options.filter(({ long }) => !page.includes(`\`${long}\``))
        .map(({ long }) => long),
    ).toEqual([]);
  });
});

describe('a Go duration', () => {
  test.for([
    ['0', 0],
    ['300ms', 300],
    ['1.5h', 5_400_000],
    ['.5s', 500],
    ['1m1ms', 60_001],
    ['2000us', 2],
  ])('%s is %d ms', ([text, ms]) => {
    expect(parseDuration(text)).toBe(ms);
  });

  test.for(['', '5', 's', '1d', '-1s', '1h 30m', '1h30', '1S', '1e3s', ' 1s', '1s\n'])(
    '%j is none',
    (text) => {
      expect(parseDuration(text)).toBeUndefined();
    },
  );

  test('is the sum of its parts', () => {
    const part = fc.tuple(
      fc.nat(999),
      fc.constantFrom(['h', 3_600_000], ['m', 60_000], ['s', 1000], ['ms', 1]),
    );
    const sums = fc.property(fc.array(part, { minLength: 1 }), (parts) => {
      const text = parts.map(([amount, [unit]]) => `${amount}${unit}`).join('');
      expect(parseDuration(text)).toBe(parts.reduce((sum, [amount, [, ms]]) => sum + amount * ms, 0));
    });
    fc.assert(sums, { seed: 1 });
  });
});
