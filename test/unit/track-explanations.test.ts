// What Ready leads with, and the root cause that it names behind a chain of dependencies.
import { describe, expect, test } from 'vitest';
import { Inventory } from '../../controllers/engine/model/inventory.ts';
import { waitForDependencies } from '../../controllers/engine/plan/dependencies.ts';
import { statusFor } from '../../controllers/engine/report/status/conditions.ts';
import { problemsIn } from '../../controllers/engine/report/status/problems.ts';
import { reportOn } from '../../controllers/engine/report/status/report.ts';
import { childrenOf, decide, rendering, trackNamed } from '../support/decisions.ts';
import { configMap } from '../support/manifests.ts';

const answer = (reason, message) => ({
  status: { conditions: [{ type: 'ObjectInSync', status: 'False', reason, message }] },
});
const health = (state) => ({ status: { health: { state, message: state.toLowerCase() } } });
const CHILDREN = {
  fine: {},
  refused: answer('ErrorCreatingChild', 'unknown field x'),
  drifted: answer('DriftDetected', 'a change is left alone'),
  contested: answer('FieldContested', 'it keeps coming back'),
  failed: health('Failed'),
  slow: health('Progressing'),
};

/** Each name is a key of CHILDREN, perhaps with a number after it. */
const childrenNamed = (track, names) =>
  names.flatMap((name) => childrenOf(track, [configMap(name)], CHILDREN[name.replace(/\d+$/, '')]));

describe('with several problems', () => {
  async function reportFor(names, overdue = false) {
    const track = trackNamed('app', { spec: { wait: true } });
    const files = rendering(names.map((name) => configMap(name)));
    const plan = await decide({ track, files, children: childrenNamed(track, names) });
    const declared = {
      rendering: files,
      errors: [],
      unknownKinds: [],
      outOfScope: [],
      hooks: [],
      notRun: [],
      objects: new Set(names),
    };
    const commit = { sha: 'commit', subject: '', author: '' };
    const report = reportOn({
      track,
      commit,
      declared,
      plan,
      fetch: { state: 'done' },
      source: {},
      refusals: new Map(),
      overdue,
      liveHealthOf: () => undefined,
    });
    const status = statusFor(track, report, new Date(0));
    return { report, status, ready: status.conditions[0], stalled: status.conditions[2].status };
  }

  test.for([
    ['drifted slow refused', 'refused slow drifted', 'ObjectsNotInSync', 'True'],
    ['drifted failed refused', 'refused failed drifted', 'ObjectsNotInSync', 'True'],
    ['drifted failed', 'failed drifted', 'Unhealthy', 'True'],
    ['drifted slow', 'slow drifted', 'WaitingForHealth', 'False'],
    ['drifted fine', 'drifted', 'ObjectsNotInSync', 'True'],
    ['contested refused', 'refused contested', 'ObjectsNotInSync', 'True'],
    ['drifted1 drifted2 drifted3 refused', 'refused drifted1 drifted2 drifted3', 'ObjectsNotInSync', 'True'],
  ])('%s are told as %s', async ([names, order, reason, stalled]) => {
    const result = await reportFor(names.split(' '));
    expect(result.ready.message.match(/(?<=shop\/)\w+/g).join(' ')).toBe(order);
    expect([result.ready.reason, result.stalled]).toEqual([reason, stalled]);
  });

  test('a common cause is told once, and leaves room for a rare one', async () => {
    const { ready } = await reportFor(['refused1', 'refused2', 'refused3', 'refused4', 'contested']);
    expect(ready.message).toBe(
      '5 objects not in sync: ConfigMap shop/refused1 (all.yaml): unknown field x (the same for 3 more); ' +
        'ConfigMap shop/contested (all.yaml): it keeps coming back',
    );
  });

  test('a timeout is no news when one of its resources becomes healthy, also after a restart', async () => {
    const [first, second] = [
      await reportFor(['slow1', 'slow2'], true),
      await reportFor(['slow1', 'fine'], true),
    ];
    const { fingerprint, isStored } = problemsIn(first.report, {}).health;
    expect(isStored).toBe(false);
    expect(problemsIn(second.report, first.status).health).toMatchObject({ fingerprint, isStored: true });
  });
});

describe('behind a chain of dependencies', () => {
  function track(name, reason, { on = [], spec = {}, revision = 'old', conditions = [], ...status } = {}) {
    const ready = { type: 'Ready', status: reason === 'Synced' ? 'True' : 'False', reason };
    return trackNamed(name, {
      spec: { dependsOn: on.map((name) => ({ name })), ...spec },
      status: { observedGeneration: 1, revision, conditions: [ready, ...conditions], ...status },
    });
  }

  function messageOf(tracks, children = []) {
    const inventory = new Inventory(['GitTrack']);
    for (const known of tracks) inventory.replaceTrack(undefined, known);
    for (const child of children) inventory.replaceChild(undefined, child);
    return waitForDependencies(tracks[0], 'new', inventory)?.message;
  }

  const apps = track('apps', 'Synced', { on: ['migrate'] });
  const unparsed = [
    { type: 'Stalled', status: 'True' },
    { type: 'FilesParsed', status: 'False', message: '1 error: a.yaml' },
  ];

  test.for([
    ['Suspended', { spec: { suspend: true } }, [], 'the track shop/infra is suspended'],
    ['Synced', {}, [], 'the track shop/infra is still syncing'],
    ['Progressing', {}, ['fine', 'slow'], 'the track shop/infra is still syncing'],
    ['Synced', { observedGeneration: -1 }, [], 'no controller has seen the spec of the track shop/infra yet'],
    [
      'ObjectsNotInSync',
      {},
      ['drifted', 'refused'],
      'ConfigMap shop/refused is not applied: unknown field x (track shop/infra)',
    ],
    ['ObjectsNotInSync', {}, ['drifted'], 'ConfigMap shop/drifted has drifted (track shop/infra)'],
    ['Unhealthy', {}, ['slow', 'failed'], 'ConfigMap shop/failed failed (track shop/infra)'],
    ['PruneHeld', {}, [], 'a prune is held until it is approved (track shop/infra)'],
    ['WaitingForHealth', {}, ['slow1', 'slow2', 'slow3'], 'resources are not healthy yet (track shop/infra)'],
    ['WaitingForHealth', {}, ['fine', 'slow2', 'slow3'], 'resources are not healthy yet (track shop/infra)'],
    ['WaitingForHealth', {}, ['fine', 'slow'], 'ConfigMap shop/slow is not healthy yet (track shop/infra)'],
    [
      'HealthTimeout',
      { spec: { timeout: '2m' } },
      ['slow'],
      'ConfigMap shop/slow is not healthy after 2m (track shop/infra)',
    ],
    [
      'ErrorParsingFiles',
      { conditions: unparsed },
      [],
      'the files have errors: 1 error: a.yaml (track shop/infra)',
    ],
  ])('a root that is %s, with %j and %j', ([reason, changes, names, cause]) => {
    const infra = track('infra', reason, changes);
    const behind = (state) =>
      messageOf([apps, track('migrate', state, { on: ['infra'] }), infra], childrenNamed(infra, names));
    const start = `new is blocked: ${cause}. It waits for the dependency shop/migrate, which`;
    expect(behind('Synced')).toBe(`${start} has not applied new`);
    expect(behind('DependencyNotReady')).toBe(`${start} is not Ready`);
  });

  test('a missing track is named, near or far', () => {
    expect(messageOf([apps])).toBe(
      'new is blocked: it waits for the dependency shop/migrate, which does not exist',
    );
    expect(messageOf([apps, track('migrate', 'Synced', { on: ['infra'] })])).toMatch(
      /: the track shop\/infra does not exist\./,
    );
  });

  test('a branch that needs a person comes before one that is under way', () => {
    const both = track('apps', 'Synced', { on: ['a', 'b'] });
    expect(messageOf([both, track('a', 'Progressing'), track('b', 'PruneHeld')])).toMatch(
      /prune is held.*dependency shop\/b/,
    );
  });

  test('the chain is followed into another repository, whose revision is not known', () => {
    const spec = { repository: 'https://example.com/other.git' };
    const rest = [track('infra', 'Synced', { on: ['base'], spec }), track('base', 'PruneHeld', { spec })];
    const migrate = (reason) => track('migrate', reason, { on: ['infra'], spec });
    expect(messageOf([apps, migrate('DependencyNotReady'), ...rest])).toMatch(/\(track shop\/base\)/);
    expect(messageOf([apps, migrate('Synced'), ...rest])).toBeUndefined();
  });

  test('what is behind a dependency that is met does not matter', () => {
    expect(messageOf([apps, track('migrate', 'Synced', { on: ['gone'], revision: 'new' })])).toBeUndefined();
  });

  test('a cycle further down ends the search', () => {
    const loop = (reason) => [
      apps,
      track('migrate', reason, { on: ['infra'] }),
      track('infra', reason, { on: ['migrate'] }),
    ];
    expect(messageOf(loop('DependencyCycle'))).toMatch(/forms a cycle \(track shop\/migrate\)/);
    expect(messageOf(loop('Synced'))).toMatch(/still syncing/);
  });
});

test('while a commit does not render, no more objects count as in sync than as applied', async () => {
  // The last commit had an object with no child, and another one's child is still to be pruned.
  const track = trackNamed('app', { status: { objectsDiscovered: 2, objectsApplied: 1 } });
  const problem = { file: 'all.yaml', message: 'invalid YAML' };
  const files = rendering([], { problems: [problem] });
  const none = { unknownKinds: [], outOfScope: [], hooks: [], notRun: [], objects: new Map() };
  const { fields } = reportOn({
    track,
    commit: { sha: 'commit', subject: '', author: '' },
    declared: { ...none, rendering: files, errors: [{ ...problem, key: problem.file }] },
    plan: await decide({ track, files, children: childrenNamed(track, ['fine1', 'fine2']) }),
    fetch: { state: 'done' },
    source: {},
    refusals: new Map(),
  });
  expect(fields).toMatchObject({ objectsDiscovered: 2, objectsApplied: 1, objectsInSync: 1 });
});
