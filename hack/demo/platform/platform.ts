// A small platform for the dashboard: a chart, a failed rollout that blocks others, a held prune and a pending approval.
import assert from 'node:assert/strict';
import { API_VERSION, TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import { readinessOf, readTrack, type Track } from '../../../controllers/engine/index.ts';
import { eventually } from '../../eventually.ts';
import { type DashboardProcess, startDashboard } from '../../processes/dashboard-process.ts';
import { toolsFolder } from '../../tools/index.ts';
import { CONTROL_PLANE_TOOLS, RENDER_TOOLS } from '../../tools/releases.ts';
import { narrator } from '../narrator.ts';
import { runPods } from '../pods.ts';
import type { Defer, Stage } from '../stage.ts';
import { serveChart } from './chart-repository.ts';
import { BILLING_CHANGE, BROKEN_RELEASE, CHART, DROPPED_ARCHIVE, firstFiles } from './files.ts';

const trackRef = (key: string) => {
  const [namespace, name] = key.split('/');
  return { apiVersion: API_VERSION, kind: 'GitTrack', metadata: { namespace, name } };
};

function reaches({ plane }: Stage, key: string, wanted: string, revision?: string): Promise<Track> {
  return eventually(async () => {
    const track = readTrack(await plane.client.get(trackRef(key)));
    const { reason, message } = readinessOf(track);
    assert.ok(
      reason === wanted && (!revision || track.status.revision === revision),
      `${key}: ${reason}: ${message}`,
    );
    return track;
  });
}

async function deploy(stage: Stage): Promise<void> {
  const { plane, git } = stage;
  const repository = await git.createRepository('platform');
  await repository.commit(firstFiles(repository.url, await serveChart(plane, CHART)), 'Set up the platform');
  await repository.git('push', 'origin', 'main:billing');
  await plane.client.create({
    apiVersion: API_VERSION,
    kind: 'ClusterGitTrack',
    metadata: { name: 'platform' },
    spec: { repository: repository.url, reference: 'main', subPath: 'platform' },
  });
  const { status } = await reaches(stage, 'payments/billing', 'AwaitingApproval');
  const annotations = { [TrackAnnotation.approveSync]: status.pendingSync?.id };
  await plane.client.patch(trackRef('payments/billing'), { metadata: { annotations } });
  for (const key of ['payments/billing', 'edge/gateway', 'data/reports', 'store/receipts'])
    await reaches(stage, key, 'Synced');

  const archive = {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { namespace: 'data', name: 'report-archive' },
  };
  await plane.client.patchStatus(archive, { phase: 'Bound' });

  await repository.commit(BILLING_CHANGE, 'Add the reduced VAT rate');
  await repository.git('push', 'origin', 'main:billing');
  await repository.commit(DROPPED_ARCHIVE, 'Move the reports to object storage');
  await reaches(stage, 'payments/billing', 'AwaitingApproval');
  await reaches(stage, 'data/reports', 'PruneHeld');
  const revision = await repository.commit(BROKEN_RELEASE, 'Release storefront 2.4');
  await reaches(stage, 'store/storefront', 'Unhealthy', revision);
  await reaches(stage, 'store/receipts', 'DependencyNotReady');
}

/** The control plane must run the controllers that make pods. */
export async function showPlatform(stage: Stage, defer: Defer): Promise<DashboardProcess> {
  const { plane, kubeconfig } = stage;
  // They go into the folder that is on the controller's PATH already.
  await toolsFolder([...CONTROL_PLANE_TOOLS, ...RENDER_TOOLS], { progress: narrator.say });
  await runPods(stage);
  stage.showsLog = false;
  await deploy(stage);
  const dashboard = await startDashboard({ PATH: plane.tools, TMPDIR: plane.dir, KUBECONFIG: kubeconfig });
  defer(() => dashboard.stop());
  stage.showsLog = true;
  return dashboard;
}
