// What a release offered keeps working, and what it stored in a cluster is read whole.
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { program } from '../../../cmd/subcommands.ts';
import { untilEstablished } from '../../../hack/control-plane/crds.ts';
import { endOfJob } from '../../support/app.ts';
import { CLAIM_CONTROLLERS } from '../../support/data.ts';
import { ownerUids } from '../../support/deletion.ts';
import { runJobs } from '../../support/hooks.ts';
import {
  configMap,
  eventually,
  filesOf,
  isWrite,
  ref,
  secret,
  useCluster,
  USERS,
} from '../../support/index.ts';
import { apiOf, commandLineOf, helpOf, lostSince, metricsOf } from '../../support/offers.ts';
import { installPolicies } from '../../support/people.ts';
import { createPruneScene, titleOf } from '../../support/pruning.ts';
import { builtRelease, RELEASES, startRelease } from '../../support/releases.ts';
import { answerAll, EXPIRED, HELD, KEPT_BY_HELM, storeTracks } from '../../support/stored-tracks.ts';

const BUILD_TIMEOUT_MS = 600_000;
const CHILD_KINDS = ['GitTrackObject', 'ClusterGitTrackObject'];
const BOOKKEEPING = /^((cluster)?gittrack(object)?s|events|leases|selfsubjectaccessreviews)$/;

describe.for(RELEASES)('an upgrade from $version', ({ version, commit }) => {
  const cluster = useCluster({ crds: 'none', controllers: CLAIM_CONTROLLERS });
  let release, scene, tracks, controller, requests, before, after;

  async function survey() {
    const reasons = await answerAll(cluster, tracks);
    await eventually(() => cluster.expectQuiet({ ms: 1000 }));
    const children = (await Promise.all(CHILD_KINDS.map((kind) => cluster.client.list(ref(kind))))).flat();
    const declared = children.map(({ spec }) => JSON.parse(atob(spec.data)));
    const resources = await scene.live(
      declared.filter(({ metadata }) => metadata.name !== EXPIRED.metadata.name),
    );
    const { pendingPrune } = (await cluster.client.get(tracks.held)).status;
    const pendingSync = tracks.gated && (await cluster.client.get(tracks.gated)).status.pendingSync;
    return { reasons, children, resources, pendingPrune, pendingSync, api: await apiOf(cluster) };
  }

  /** Some metrics have samples only after a commit and a revert. */
  async function commitAndDrift(password: string) {
    const revision = await scene.push(tracks.plain, filesOf([secret('token', { password })], 'plain'));
    await cluster.waitReady(tracks.plain, revision);
    await cluster.client.patch(scene.named('Secret', 'token'), { data: { password: btoa('by hand') } });
    await eventually(async () =>
      expect(atob((await scene.get('Secret', 'token')).data.password)).toBe(password),
    );
  }

  beforeAll(async () => {
    release = await builtRelease(commit);
  }, BUILD_TIMEOUT_MS);

  beforeAll(async () => {
    await cluster.kubectl(['apply', '--server-side', '--field-manager=admin', '-f', release.crds]);
    await untilEstablished(cluster, ['-f', release.crds]);
    // It would take 30 s to learn of the kinds.
    await cluster.controllerManager.restart();
    const old = await startRelease(cluster, release.program);
    try {
      scene = await createPruneScene(cluster);
      tracks = await storeTracks(cluster, scene, version);
      await commitAndDrift('before');
      before = { ...(await survey()), metrics: await metricsOf(old) };
    } finally {
      await old.stop();
    }

    requests = cluster.audit(USERS.controller);
    await cluster.installCrds();
    await installPolicies(cluster);
    controller = await cluster.startController();
    after = { ...(await survey()), writes: requests().filter((entry) => isWrite(entry) && !entry.dryRun) };
  });

  test('writes no resource, but to take the owner off data, and off what Helm keeps', () => {
    const unowned = [`${scene.namespace}-data`, 'data', 'db', 'random'];
    if (version === '0.1.0') unowned.push(KEPT_BY_HELM.metadata.name);
    const written = after.writes.filter(({ resource }) => !BOOKKEEPING.test(resource));
    expect(written.map(({ name }) => name).sort()).toEqual(unowned.sort());

    const isKept = ({ kind, metadata }) => unowned.includes(metadata.name) && kind !== 'Deployment';
    // An inner track's status and sync requests move its resourceVersion.
    const versionsOf = ({ resources }) =>
      resources.map((resource) => {
        const { uid, generation, resourceVersion } = resource.metadata;
        const mayMove = isKept(resource) || resource.kind === 'GitTrack';
        return [titleOf(resource), uid, generation, mayMove || resourceVersion];
      });
    expect(before.resources.length).toBeGreaterThan(25);
    expect(versionsOf(after)).toEqual(versionsOf(before));
    expect(before.resources.filter(isKept).flatMap(ownerUids)).toHaveLength(unowned.length);
    expect(after.resources.filter(isKept).flatMap(ownerUids)).toEqual([]);
  });

  test('replaces no child, and changes neither its manifest, nor its track, nor a claim on it', () => {
    const portray = ({ children }) =>
      children.map((child) => ({
        title: titleOf(child),
        uid: child.metadata.uid,
        spec: child.spec,
        owners: ownerUids(child),
        claims: Object.keys(child.metadata.annotations).filter((key) => key.startsWith('claim.')),
      }));
    expect(portray(before).flatMap(({ claims }) => claims)).toHaveLength(1);
    expect(portray(after)).toEqual(portray(before));
    expect(after.writes.filter(({ verb }) => verb.startsWith('delete'))).toEqual([]);
  });

  test('leaves each track in its state', () => {
    expect(before.reasons).toMatchObject({
      chart: 'Synced',
      annotated: 'Synced',
      password: 'Synced',
      numbered: 'Synced',
      held: 'PruneHeld',
      report: 'ObjectsNotInSync',
      claimant: 'ErrorUpdatingChildren',
      suspended: 'Suspended',
    });
    if (tracks.gated) expect(before.reasons).toMatchObject({ gated: 'AwaitingApproval', pinned: 'Pinned' });
    expect(after.reasons).toEqual(before.reasons);
    expect(after.pendingSync).toEqual(before.pendingSync);
  });

  if (version !== '0.1.0')
    test('hides what a template has made of a secret value, and asks for no approval of that', async () => {
      expect(after.reasons.escaped).toBe('Synced');
      const { annotations } = (await scene.get('GitTrackObject', 'configmap-escaped')).metadata;
      expect(annotations['faros.pusher.com/late-hidden-fields']).toBe('["/data/hash"]');
    });

  test('keeps the id of a held prune, which then releases it', async () => {
    expect(after.pendingPrune).toEqual(before.pendingPrune);
    const held = await scene.live(HELD);
    await scene.approve(tracks.held, before.pendingPrune);
    await cluster.waitReady(tracks.held);
    await scene.waitDeleted(held);
  });

  test('runs no hook and keeps a generated password at a restart or a commit elsewhere, but runs them for a change', async () => {
    const jobs = await cluster.uids(scene.named('Job'));
    const { data } = await scene.get('Secret', 'random');
    await controller.restart();
    for (const track of [tracks.annotated, tracks.password])
      await cluster.waitReady(track, await scene.push(track, { 'annotated/README.md': track.metadata.name }));
    expect(await cluster.uids(scene.named('Job'))).toEqual(jobs);
    expect((await scene.get('Secret', 'random')).data).toEqual(data);

    const { runs, stop } = await runJobs(
      cluster,
      scene.namespace,
      ({ metadata }) => metadata.uid !== jobs[metadata.name] && 'Complete',
    );
    onTestFinished(stop);
    if (version === '0.1.0')
      await cluster.client.patchStatus(scene.named('Job', 'never-ends'), endOfJob('Complete'));
    await eventually(() => expect(runs).toHaveLength(Object.keys(jobs).length));
    const revision = await scene.push(tracks.annotated, filesOf([configMap('new')], 'annotated'));
    await cluster.waitReady(tracks.annotated, revision);
    expect(runs.slice(Object.keys(jobs).length).sort()).toEqual([
      'by-argo',
      'by-faros',
      'expired',
      'never-ends',
    ]);
  });

  test('keeps every subcommand and flag', async () => {
    const offered = await commandLineOf(helpOf(release.program));
    expect(offered).toEqual(expect.arrayContaining(['approve', 'diff -o', 'controller --shard']));
    const helpNow = (name?: string) =>
      (name ? program.commands.find((command) => command.name() === name) : program).helpInformation();
    expect(lostSince(offered, await commandLineOf(helpNow))).toEqual([]);
  });

  test('keeps every field of the CRDs, with its type, values and default', () => {
    expect(before.api).toContain('v1alpha1/GitTrack.spec.prune may be Never');
    expect(lostSince(before.api, after.api)).toEqual([]);
  });

  test('goes on applying and reverting, leaves the hotfix, and keeps every metric with its labels', async () => {
    await commitAndDrift('after');
    await cluster.requestSync(tracks.report);
    await cluster.waitCondition(tracks.report, 'Ready', { reason: 'ObjectsNotInSync' });
    for (const { data } of await scene.live([configMap('hotfixed'), secret('hotfixed')]))
      expect(data.key).toBe(btoa('hotfix'));
    expect(before.metrics).toContain('gittrack_ready has the label namespace');
    await eventually(async () => expect(lostSince(before.metrics, await metricsOf(controller))).toEqual([]));
  });
});
