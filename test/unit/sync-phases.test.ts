// status.phases, from a real plan and its report.
import { expect, test } from 'vitest';
import { statusFor } from '../../controllers/engine/report/status/conditions.ts';
import { withPhases } from '../../controllers/engine/report/status/phases.ts';
import { reportOn } from '../../controllers/engine/report/status/report.ts';
import { childrenOf, decide, declared, rendering, trackNamed } from '../support/decisions.ts';
import { hookOf, inWave } from '../support/hooks.ts';
import { configMap, deployment, job, manifest } from '../support/index.ts';

const plain = trackNamed('a');
const [first, middle, last] = [
  inWave(deployment('first'), -1),
  inWave(deployment('middle'), 2),
  inWave(configMap('last'), 10),
];
const inHealth = (object, state) =>
  childrenOf(plain, [object], { status: { health: { state, message: 'no pod' } } });
const refused = {
  status: {
    conditions: [{ type: 'ObjectInSync', status: 'False', reason: 'ErrorUpdatingChild', message: 'no' }],
  },
};
const phasesIn = (track, report) => withPhases(statusFor(track, report, new Date()), report).phases;

async function phasesOf({ track = plain, objects, children = [], fields = {} }) {
  const files = rendering(objects);
  const report = reportOn({
    track,
    plan: await decide({ track, files, children }),
    declared: declared(track, files),
    commit: { sha: 'commit', subject: '', author: '', time: 0 },
    recipe: { id: '' },
    source: {},
    fetch: { state: 'done' },
    refusals: new Map(),
    liveHealthOf: () => undefined,
  });
  return phasesIn(track, { ...report, fields: { ...report.fields, ...fields } });
}

const notDone = (phases) =>
  phases
    .filter(({ state }) => state !== 'Done')
    .map(({ name, state }) => `${name} ${state}`)
    .join(', ');

test.for([
  ['a first sync', { objects: [first] }, 'Apply Running, Health Not begun'],
  [
    'a dependency',
    { track: trackNamed('a', { spec: { dependsOn: [{ name: 'b' }] } }), objects: [first] },
    'Dependencies Blocked, Render Not begun, Apply Not begun, Health Not begun, Prune Not begun',
  ],
  [
    'a gate',
    {
      objects: [first],
      children: childrenOf(plain, [first]),
      fields: { pendingSync: { waitsFor: 'Approval', revision: 'b', summary: '' } },
    },
    'Approval Waiting, Apply Not begun, Health Not begun, Prune Not begun',
  ],
  [
    'a refused object',
    { objects: [first], children: childrenOf(plain, [first], refused) },
    'Apply Failed, Health Not begun',
  ],
  [
    'an unknown kind',
    { objects: [{ ...manifest('ConfigMap', 'a'), apiVersion: 'example.com/v1' }] },
    'Apply Failed',
  ],
  [
    'hooks',
    {
      objects: [
        first,
        ...['PostSync', 'Sync', 'PreSync'].map((phase) => hookOf(job(phase.toLowerCase()), phase)),
      ],
    },
    'PreSync hooks Not begun, Apply Not begun, Sync hooks Not begun, PostSync hooks Not begun, Health Not begun, Prune Not begun',
  ],
  [
    'a first wave',
    { objects: [last, middle, first], children: inHealth(first, 'Failed') },
    'Wave -1 Failed, Wave 2 Not begun, Wave 10 Not begun, Health Not begun, Prune Not begun',
  ],
  [
    'a middle wave',
    {
      objects: [last, middle, first],
      children: [...inHealth(first, 'Healthy'), ...inHealth(middle, 'Progressing')],
    },
    'Wave 2 Running, Wave 10 Not begun, Health Not begun, Prune Not begun',
  ],
  [
    'a wave that broke after the sync',
    { objects: [first, middle], children: [...inHealth(first, 'Failed'), ...inHealth(middle, 'Healthy')] },
    'Health Failed',
  ],
])('what is not done with %s', async ([, sync, expected]) =>
  expect(notDone(await phasesOf(sync))).toBe(expected),
);

test('a failed fetch begins nothing', () => {
  const fetch = { state: 'failed', reason: 'ErrorFetchingFiles', message: 'no' };
  expect(notDone(phasesIn(plain, { steps: { fetch } }))).toBe(
    'Fetch Failed, Render Not begun, Apply Not begun, Health Not begun, Prune Not begun',
  );
});

test('a detail names the cause, and does not repeat the state', async () => {
  const track = trackNamed('a', { spec: { wait: true } });
  expect(await phasesOf({ track, objects: [first], children: inHealth(first, 'Failed') })).toContainEqual({
    name: 'Health',
    state: 'Failed',
    detail: 'Deployment shop/first: no pod',
  });
});
