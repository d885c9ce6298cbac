import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';

import { promotionOf } from '../../cmd/shared/changes/promotions.ts';
import { waitTime } from '../../cmd/shared/display/age.ts';
import { listedChanges } from '../../cmd/shared/display/states.ts';
import { runAlike } from '../../cmd/ui/protocol/views.ts';
import { warningsOfDistance } from '../../cmd/ui/server/actions/drafts.ts';
import { summaryOf } from '../../cmd/ui/server/views/tracks.ts';
import { pipelinesOf, readTrack, upstreamKeysOf } from '../../controllers/engine/index.ts';
import { linkedSetsOf } from '../../controllers/engine/report/views/pipelines/graph.ts';
import { repositoryIdOf } from '../../controllers/engine/model/promotion/upstreams.ts';
import { gitTrack } from '../support/index.ts';
import { seeded } from '../support/seeds.ts';

const [OLD, NEW] = ['a', 'b'].map((digit) => digit.repeat(40));
const [THEN, LATER] = ['2030-01-01T00:00:00Z', '2030-01-01T00:30:00Z'];
const image = (tag: string) => ({ kind: 'Image', name: 'r.example/web', revision: `${tag}@sha256:${tag}` });

function track(key: string, { status = {}, ...fields } = {}) {
  const [name, namespace = 'a'] = key.split('/').reverse();
  const one = readTrack(gitTrack({ name, namespace, repository: 'https://git.example/r', ...fields }));
  const conditions = [{ type: 'Ready', status: 'True', reason: 'Synced' }];
  one.status = { observedGeneration: one.meta.generation, conditions, revision: OLD, ...status };
  return one;
}
const after = (...names: string[]) => ({ follow: { tracks: names.map((name) => ({ name })) } });
const behind = (matchLabels) => ({ follow: { selector: { matchLabels } } });
const view = (tracks) => pipelinesOf(tracks, (namespace) => namespace === 'a');
const shapeOf = ({ stages }) =>
  stages.map(({ groups }) => groups.map(({ tracks }) => tracks.map(({ name }) => name).join()).join(' | '));
const many = (amount: number, make) => Array.from({ length: amount }, (_, index) => make(index));

describe('the stages', () => {
  test.for([
    [
      'a chain',
      [track('c', after('b')), track('b', after('a')), track('a'), track('alone')],
      [['a', 'b', 'c']],
    ],
    ['a fan-out', [track('a'), track('b', after('a')), track('c', after('a'))], [['a', 'b,c']]],
    [
      'the longest path',
      [track('a'), track('b', after('a')), track('c', after('a', 'b'))],
      [['a', 'b', 'c']],
    ],
    [
      'two applications',
      [track('a'), track('b', after('a')), track('c'), track('d', after('c'))],
      [
        ['a', 'b'],
        ['c', 'd'],
      ],
    ],
    [
      'rings, each within its namespace',
      [
        ...['a', 'b', 'other/c'].map((key) => track(key, { labels: { ring: '1' } })),
        ...['d', 'e'].map((key) => track(key, behind({ ring: '1' }))),
      ],
      [['a,b', 'd,e']],
    ],
  ])('of %s', ([, tracks, expected]) => {
    expect(view(tracks).map(shapeOf)).toEqual(expected);
    expect(view(tracks).flatMap(({ notes }) => notes)).toEqual([]);
  });

  test.for([
    [[track('a', after('b')), track('b', after('a')), track('c', after('b'))], /in a cycle/],
    [[track('a', after('a'))], /in a cycle/],
    [[track('a', { labels: { x: 'y' }, ...behind({ x: 'y' }) })], /in a cycle/],
    [[track('a', after('gone'))], /a\/gone does not exist/],
    [[track('a', behind({ ring: '1' }))], /No track matches ring=1/],
    [[track('b/a', behind({ ring: '1' }))], /ring=1 are not all shown/],
    [
      [track('a', { follow: { tracks: [{ name: 'web', namespace: 'b' }] } })],
      /b\/web is outside what you may list/,
    ],
  ])('say what is wrong or out of sight (%#)', ([tracks, note]) => {
    const [pipeline, ...others] = view(tracks);
    expect([pipeline.notes, others]).toEqual([[expect.stringMatching(note)], []]);
    expect(shapeOf(pipeline).join().split(/[,|]/)).toHaveLength(tracks.length);
  });

  test('of a ring set apart the clusters that differ, the most pressing first', () => {
    const failed = {
      conditions: [
        { type: 'Ready', status: 'False', message: 'No' },
        { type: 'Stalled', status: 'True' },
      ],
    };
    const statuses = [{}, {}, { revision: NEW, ...failed }, { cluster: { staleSince: THEN } }];
    const ring = statuses.map((status, index) =>
      track(`web-${index}`, { ...after('web-canary'), cluster: { secretName: `eu-${index}` }, status }),
    );
    const [pipeline] = view([track('web-canary'), ...ring]);
    expect(shapeOf(pipeline)).toEqual(['web-canary', 'web-2 | web-0,web-1 | web-3']);
    expect(pipeline).toMatchObject({ name: 'web', state: 'Failed' });
    expect(pipeline.stages[1].groups[0]).toMatchObject({
      runs: 'bbbbbbb',
      tracks: [{ cluster: 'eu-2', cause: 'No' }],
    });
  });

  test('link what the controller links, whatever the selectors', () => {
    const [key, value] = [fc.constantFrom('x', 'y'), fc.constantFrom('1', '2')];
    const labels = fc.dictionary(key, value, { noNullPrototype: true });
    const operator = fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist');
    const expression = fc.record({ key, operator, values: fc.array(value, { minLength: 1, maxLength: 3 }) });
    const selector = fc.record({
      matchLabels: labels,
      matchExpressions: fc.array(expression, { maxLength: 2 }),
    });
    const fields = fc.record({ labels, follow: fc.record({ selector }) });
    for (const all of seeded(fc.array(fields, { maxLength: 8 }), 200)) {
      const tracks = all.map((one, index) => track(`${index % 3 ? 'a' : 'b'}/t${index}`, one));
      const byKey = new Map(tracks.map((one) => [one.key, one]));
      const nodes = linkedSetsOf(tracks)
        .flat()
        .filter(({ subject }) => subject.track);
      expect(nodes).toHaveLength(tracks.length);
      for (const { subject, upstreams } of nodes)
        expect(upstreams[0].upstreams.map((one) => one.subject.track.key).sort()).toEqual(
          upstreamKeysOf(subject.track, byKey),
        );
    }
  });

  test.for([
    ['one chain', (index) => (index > 0 ? after(`t${index - 1}`) : {})],
    ['one cycle', (index, all) => after(`t${(index + 1) % all}`)],
    ['two rings', (index) => (index % 2 ? behind({ ring: '1' }) : { labels: { ring: '1' } })],
    [
      'a selector for each application',
      (index) =>
        index % 2 ? behind({ ring: '1', app: `x${index - 1}` }) : { labels: { ring: '1', app: `x${index}` } },
    ],
  ])('of 2,000 tracks in %s take twice the reads of 1,000', ([, fieldsOf]) => {
    const readsFor = (amount: number) => {
      let reads = 0;
      const counted = (one) =>
        new Proxy(one, { get: (target, field) => ((reads += Number(field !== 'key')), target[field]) });
      const pipelines = view(many(amount, (index) => counted(track(`t${index}`, fieldsOf(index, amount)))));
      expect(pipelines.flatMap(shapeOf).join().split(/[,|]/)).toHaveLength(amount);
      return reads;
    };
    expect(readsFor(2000) / readsFor(1000)).toBeLessThan(2.05);
  });
});

describe('what comes next', () => {
  const next = { revision: OLD, inputs: [image('1.1.0')], takenAt: THEN };
  const source = repositoryIdOf(track('x'));
  const current = { revision: OLD, inputs: [image('1.0.0')], takenAt: THEN, source };
  const offered = { ...next, source };
  const waits = (waitsFor, words, more?) => ({
    current,
    waiting: { waitsFor, next, message: `aaaaaaa with web 1.1.0 ${words}`, ...more },
  });
  const soak = waits('Soak', 'soaks until then', { track: 'a/up', until: LATER });
  const gate = (waitsFor, more?) => ({ id: 'id', revision: NEW, waitsFor, ...more });
  const version = 'aaaaaaa, web:1.1.0';

  test.for([
    ['nothing', { status: { follow: { current } } }, []],
    [
      'a soak',
      { status: { follow: soak } },
      [{ version, text: 'soaks in a/up', until: LATER, promoteAs: '1.1.0' }],
    ],
    ['a soak, while suspended', { suspend: true, status: { follow: soak } }, [{ promoteAs: undefined }]],
    ['a failure', { status: { follow: waits('Fix', 'failed') } }, [{ version, text: 'failed', since: THEN }]],
    [
      'no evidence',
      { status: { follow: { waiting: { waitsFor: 'Upstream', message: 'None' } } } },
      [{ version: undefined, text: 'None' }],
    ],
    [
      'an approval, and a soak behind it',
      { status: { follow: { ...soak, offered }, pendingSync: gate('Approval') } },
      [{ version, waitsFor: 'Approval' }, { waitsFor: 'Soak' }],
    ],
    [
      'a first approval',
      {
        status: {
          follow: { offered: { ...offered, inputs: undefined } },
          images: [{ name: 'web', chosen: '1.1.0@x' }],
          pendingSync: gate('Approval'),
        },
      },
      [{ version }],
    ],
    [
      'a window',
      { status: { pendingSync: gate('Window', { opensAt: LATER }) } },
      [{ version: 'bbbbbbb', until: LATER }],
    ],
    ['a suspension', { suspend: true, status: { follow: { offered } } }, [{ version, waitsFor: 'Resume' }]],
    ['an image', { status: { images: [{ chosen: '1@x', message: 'Too young' }] } }, [{ text: 'Too young' }]],
  ])('with %s', ([, fields, expected]) => {
    const [{ stages }] = view([track('up'), track('down', { ...after('up'), ...fields })]);
    expect(stages[1].groups[0].next).toMatchObject(expected);
  });

  test('is named by its digest where the tag stays, and `promote` knows that name', async () => {
    const latest = (digest: string) => [{ ...image('latest'), revision: `latest@sha256:${digest}` }];
    const waiting = { ...soak.waiting, next: { ...next, inputs: latest('2') } };
    const status = { follow: { current: { ...current, inputs: latest('1') }, waiting } };
    const down = track('down', { ...after(), status });
    const { promoteAs } = view([down])[0].stages[0].groups[0].next[0];
    expect(promoteAs).toBe('latest@sha256:2');
    expect((await promotionOf({}, down, promoteAs)).target).toEqual(waiting.next);
  });

  test('has the time that is left, or else the time so far', () => {
    vi.useFakeTimers({ now: Date.parse(THEN) + 10 * 60_000 });
    onTestFinished(() => void vi.useRealTimers());
    const waits = [{ since: THEN, until: LATER }, { since: THEN }, { until: THEN }, {}];
    expect(waits.map(waitTime)).toEqual(['20m left', '10m so far', 'due 10m ago', undefined]);
  });
});

describe('a track in another cluster', () => {
  const remote = (status) => track('web', { cluster: { secretName: 'eu' }, status });

  test.for([
    ['1 to delete, 1 to update', 1, []],
    ['1 to delete, 10 to create, 2 to update', 1, ['and 11 more']],
    ['5 to delete, 1 to update', 5, ['and 4 more, with 3 to delete']],
  ])('with %s, counts what its status does not list', ([summary, deletions, more]) => {
    expect(listedChanges({ summary, deletions, changes: ['a', 'b'] })).toEqual(['a', 'b', ...more]);
  });

  test('has a warning in its plans while the cluster is not reached', () => {
    const warnings = [{}, { staleSince: THEN }].map((cluster) => warningsOfDistance(remote({ cluster })));
    expect(warnings).toEqual([[], [expect.stringContaining(`eu at ${THEN}`)]]);
  });

  test('differs from one with the same commit and another image', () => {
    const running = (images: string) => summaryOf({}, remote({ history: [{ revision: OLD, images }] }));
    expect(['web:1', 'web:2'].map((one) => runAlike(running('web:1'), running(one)))).toEqual([true, false]);
  });
});
