// Plays releases, failures, crashes and failovers against staging and two followers that take turns.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';

import { eventually } from '../../hack/eventually.ts';
import { ref } from './manifests.ts';
import { createStages, following } from './stages.ts';

const FOLLOWERS = ['east', 'west'];
const SOAK_MS = 1000;
const ROLLOUT_MS = 200;

const step = fc.oneof(
  { weight: 4, arbitrary: fc.record({ release: fc.constantFrom('good', 'good', 'bad') }) },
  { weight: 4, arbitrary: fc.record({ pause: fc.nat(1500) }) },
  { weight: 1, arbitrary: fc.record({ suspend: fc.boolean() }) },
  { weight: 1, arbitrary: fc.record({ losesEvidence: fc.constant(true) }) },
  { weight: 1, arbitrary: fc.record({ end: fc.constantFrom('stop', 'kill') }) },
);

/** Each has a crash and a failover in the middle of a release, besides those that chance brings. */
export const promotionStory = (length: number) =>
  fc
    .tuple(
      ...[0, 1].map(() => fc.array(step, { minLength: length / 2, maxLength: length / 2 })),
      fc.nat(2000),
    )
    .map(([first, second, pause]) => ({
      steps: [
        ...[...first, { release: 'good' }, { pause }, { end: 'kill' }],
        ...[...second, { release: 'bad' }, { pause }, { end: 'stop' }],
      ],
    }));

export async function playPromotionStory(cluster, { steps }) {
  const rollouts = new Map();
  const overlaps = [];
  const app = await createStages(cluster, ['staging', ...FOLLOWERS], (stage, version) => {
    if (stage === 'staging') return !version.includes('bad');
    if ([...rollouts.keys()].some((other) => other !== stage)) overlaps.push(`${stage} ${version}`);
    clearTimeout(rollouts.get(stage));
    const finish = () => rollouts.delete(stage) && app.setHealth(stage, true).catch(() => undefined);
    rollouts.set(stage, setTimeout(finish, ROLLOUT_MS));
    return undefined;
  });
  const { namespace } = app;
  const args = [`--namespace=${namespace}`, '--leader-election', `--leader-election-namespace=${namespace}`];
  const controllers = [await cluster.startController({ args }), await cluster.startController({ args })];

  async function failOver(end: string) {
    const leads = ({ logs }) => logs.findLast(({ message }) => /^(Leading|Standing by)/.test(message));
    const leader = await eventually(
      () => controllers.find((one) => leads(one)?.message.startsWith('Leading')) ?? false,
    );
    await leader[end]();
    leader.logs.length = leader.lines.length = 0;
    // This spares the standby the wait for a dead leader's Lease.
    if (end === 'kill')
      await cluster.client.patch(ref('Lease', namespace, 'gittrack'), { spec: { holderIdentity: '' } });
    await leader.start();
  }

  let number = 0;
  const release = async (kind: string) => {
    await app.release(`${++number}-${kind}`);
    await cluster.requestSync(app.track('staging'));
  };
  await app.release('0-good');
  await app.add('staging');
  for (const name of FOLLOWERS)
    await app.add(name, following('staging', { soak: `${SOAK_MS}ms`, maxConcurrent: 1 }));
  for (const next of steps) {
    if (next.release) await release(next.release);
    else if (next.end) await failOver(next.end);
    else if (next.losesEvidence) await cluster.client.patchStatus(app.track('staging'), { evidence: null });
    else if ('suspend' in next) await app.patch('staging', { suspend: next.suspend });
    else await sleep(next.pause);
  }
  await app.patch('staging', { suspend: false });
  await release('good');
  for (const name of FOLLOWERS) await app.runs(name, `${number}-good`);
  for (const name of FOLLOWERS)
    await eventually(async () => (await app.status(name)).follow.state === 'Healthy');
  await eventually(() => cluster.expectQuiet({ namespace, ms: 1000 }));
  app.stop();

  const story = JSON.stringify({ steps, seen: app.seen });
  const inStaging = (version: string) =>
    app.seen.find((one) => one.stage === 'staging' && one.version === version);
  for (const { stage, version, at } of app.seen.filter((one) => one.stage !== 'staging')) {
    expect(version, story).toMatch(/good/);
    expect(at - inStaging(version)?.at, `${stage} ${version}: ${story}`).toBeGreaterThanOrEqual(SOAK_MS);
  }
  for (const name of FOLLOWERS) {
    const numbers = app.versionsOf(name).map((version) => parseInt(version));
    expect(numbers, story).toEqual(numbers.toSorted((a, b) => a - b));
  }
  expect(overlaps, story).toEqual([]);
  for (const name of ['staging', ...FOLLOWERS]) await app.patch(name, { suspend: true });
}
