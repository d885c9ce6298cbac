// What keeps a commit from being applied, and what the status then says: hooks, dependencies and faults.
import { describe, expect, test } from 'vitest';
import { Inventory } from '../../controllers/engine/model/inventory.ts';
import { specDigest } from '../../controllers/engine/model/resource/target.ts';
import { chooseRevision } from '../../controllers/engine/plan/revision/choose.ts';
import { reportOnHalt } from '../../controllers/engine/report/status/choice-report.ts';
import { statusFor } from '../../controllers/engine/report/status/conditions.ts';
import { conditionOf } from '../support/conditions.ts';
import { childOf, childrenFrom, childrenOf, rendering, trackNamed } from '../support/decisions.ts';
import { renderFiles } from '../support/file-trees.ts';
import { hookOf } from '../support/hooks.ts';
import { configMap, filesOf, job, toYaml } from '../support/manifests.ts';
import { changed, clusterTrackNamed, notReady, pass, READY } from '../support/passes.ts';
import { settings } from '../support/revisions.ts';

const stalledBy = (reason: string, message = /./) => ({ ...notReady(reason, message), status: 'True' });

/** The track once it has these objects, and its children. */
async function synced(track, objects, others = []) {
  const [files, children] = [rendering(objects), childrenOf(track, objects)];
  const result = await pass({ track, files, children, others });
  expect(result.ready).toMatchObject(READY);
  return result.track;
}

describe('a hook', () => {
  const MIGRATE = hookOf(job('migrate'), 'PreSync');

  /** The child of the one hook that the plan starts, with its Job in this state. */
  function hookChild({ track, plan }, state: string) {
    const [{ desired }] = plan.order.steps;
    const applied = { digest: specDigest(desired.spec), uid: 'job', fingerprint: '' };
    return childOf(track, desired, { status: { applied, health: { state } } });
  }

  test.for([
    ['does not parse', `${toYaml(MIGRATE)}  broken: [`],
    ['names no phase', toYaml(hookOf(job('migrate'), 'Presink'))],
  ])("that is a track's first holds up the objects though it %s", async ([, text]) => {
    const track = await synced(trackNamed('app'), [settings('one')]);
    const children = childrenFrom(track, await renderFiles(filesOf([settings('one')])));
    const filesWith = (hook) => renderFiles({ 'job-migrate.yaml': hook, ...filesOf([settings('two')]) });
    const broken = await pass({ track, files: await filesWith(text), children });
    expect(broken).toMatchObject({ stalled: stalledBy('ErrorParsingFiles'), operations: [] });

    const files = await filesWith(toYaml(MIGRATE));
    const mended = await pass({ track: broken.track, files, children });
    expect(mended.operations).toEqual(['create migrate']);
    const after = await pass({
      track: mended.track,
      files,
      children: [...children, hookChild(mended, 'Healthy')],
    });
    expect(after.operations).toEqual(['update settings']);
  });

  test('that runs holds up a commit that drops it and changes an object', async () => {
    const track = await synced(trackNamed('app'), [settings('one')]);
    const children = childrenOf(track, [settings('one')]);
    const started = await pass({ track, files: rendering([settings('one'), MIGRATE]), children });
    expect(started.operations).toEqual(['create migrate']);

    const next = (previous, state, key = 'one') =>
      pass({
        track: previous.track,
        files: rendering([settings('two')]),
        children: [...childrenOf(track, [settings(key)]), hookChild(started, state)],
      });
    const first = await next(started, 'Progressing');
    const ready = notReady('RunningHooks', /migrate is still running for an earlier change/);
    for (const waiting of [first, await next(first, 'Progressing')])
      expect(waiting).toMatchObject({ ready, operations: [] });
    const ended = await next(first, 'Healthy');
    expect(ended.operations).toEqual(['update settings']);
    expect((await next(ended, 'Healthy', 'two')).operations).toEqual(['prune migrate']);
  });
});

describe('spec.dependsOn', () => {
  const files = rendering([configMap('a')]);
  const firstPass = (track, others) =>
    pass({ track, files, children: [], others: others.map((other) => [other]) });
  const on = (name: string, dependency: string) =>
    trackNamed(name, { spec: { dependsOn: [{ name: dependency }] } });
  const CYCLES = [on('a', 'b'), on('b', 'c'), on('c', 'a'), on('d', 'd')];
  const passInCycles = (track) =>
    firstPass(
      track,
      CYCLES.filter((other) => other !== track),
    );

  test.for(['a b c a', 'b c a b', 'c a b c', 'd d'])(
    'reports the cycle %s on its first track',
    async (cycle) => {
      const track = CYCLES.find(({ meta }) => meta.name === cycle[0]);
      const path = cycle.replace(/\w/g, 'shop/$&').replaceAll(' ', ' → ');
      expect(await passInCycles(track)).toMatchObject({
        stalled: stalledBy('DependencyCycle', new RegExp(`: ${path}$`)),
        operations: [],
      });
    },
  );

  test('goes on when a cycle is broken', async () => {
    const stalled = await Promise.all(CYCLES.map(async (track) => (await passInCycles(track)).track));
    let [a, b, c] = stalled;
    c = await synced(changed(c, { spec: { dependsOn: undefined } }), [configMap('a')], [[a], [b]]);
    expect((await firstPass(b, [a, c])).operations).toEqual(['create a']);
    b = await synced(b, [configMap('a')], [[a], [c]]);
    expect((await firstPass(a, [b, c])).operations).toEqual(['create a']);
    a = await synced(a, [configMap('a')], [[b], [c]]);
    expect((await firstPass(stalled[3], [a, b, c])).operations).toEqual([]);
  });

  const wide = (dependency) => clusterTrackNamed('wide', { dependsOn: [dependency] });

  test.for([
    ['a GitTrack means its own namespace', on('second', 'app'), /shop\/app, which does not exist/],
    ['a ClusterGitTrack means no namespace', wide({ name: 'app' }), /dependency app, which does not exist/],
    [
      'a ClusterGitTrack means the namespace that it names',
      wide({ name: 'app', namespace: 'elsewhere' }),
      undefined,
    ],
  ])('of %s', async ([, track, message]) => {
    const elsewhere = await synced(trackNamed('app', { metadata: { namespace: 'elsewhere' } }), [
      configMap('a'),
    ]);
    const { ready, operations } = await firstPass(track, [elsewhere]);
    expect(operations).toEqual(message ? [] : ['create a']);
    if (message) expect(ready).toMatchObject(notReady('DependencyNotReady', message));
    else await synced(track, [configMap('a')], [[elsewhere]]);
  });
});

test('a ClusterGitTrack says what to do about an object with no namespace', async () => {
  const track = clusterTrackNamed('homeless', { defaultNamespace: undefined });
  const { stalled } = await pass({
    track,
    files: await renderFiles(filesOf([configMap('a')])),
    children: [],
  });
  expect(stalled).toMatchObject(stalledBy('ErrorParsingFiles', /configmap-a\.yaml.*spec\.defaultNamespace/));
});

test('a window whose schedule is not valid makes the spec invalid', () => {
  const track = trackNamed('app', {
    spec: { windows: [{ kind: 'Deny', schedule: '0 25 * * *', duration: '1h' }] },
  });
  const choice = chooseRevision({ track, inventory: new Inventory(['GitTrack']) });
  const status = statusFor(track, reportOnHalt(track, choice), new Date());
  expect(conditionOf({ status }, 'Ready')).toMatchObject(
    notReady('InvalidSpec', /windows\[0\].schedule is not valid/),
  );
});
