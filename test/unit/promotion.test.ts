// The rules of `follow`, on the pure functions that keep the evidence and decide by it.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import {
  decideFollow,
  followAnnotationsFor,
  followingOf,
  originOfInput,
  originOfTrack,
  promoteValue,
  readTrack,
} from '../../controllers/engine/index.ts';
import {
  evidenceWith,
  MOST_ENTRIES,
  withSoaksEnded,
} from '../../controllers/engine/model/promotion/evidence.ts';
import { soaksAskedOf, sourceIdOfEvidence } from '../../controllers/engine/model/promotion/upstreams.ts';
import { gitTrack, soak } from '../support/index.ts';
import { seeded } from '../support/seeds.ts';

const [START, MINUTE] = [Date.UTC(2030, 0), 60_000];
const sha = (number: number) => String(number).padStart(7, '0').padEnd(40, 'a');
const numberOf = (one) => one && Number(one.revision.slice(0, 7));
const image = (version: string, name = 'web') => ({
  kind: 'Image',
  name: `oci://r.example/${name}`,
  revision: `${version}@sha256:${'0'.repeat(64)}`,
});

/** Tracks, a clock, and the controller's part: it records what is seen, and begins what is offered. */
function world(followers = { production: {} }, upstreams = ['staging']) {
  const tracks = new Map();
  const add = (name: string, fields = {}) => {
    const track = readTrack(
      gitTrack({ name, namespace: 'a', repository: 'https://git.example/r', ...fields }),
    );
    tracks.set(track.key, track);
  };
  const get = (name: string) => tracks.get(`a/${name}`);
  for (const name of upstreams) add(name, { labels: { ring: 'first' } });
  for (const [name, { follow, ...fields }] of Object.entries(followers))
    add(name, { follow: { tracks: upstreams.map((name) => ({ name })), soak: '30m', ...follow }, ...fields });
  const self = {
    now: START,
    tracks,
    add,
    get,
    see(number: number, health: string, { name = 'staging', objects = number, inputs, tag, ...how } = {}) {
      const upstream = get(name);
      const [committedAt, takenAt] = [START + number * 1000, self.now].map((ms) =>
        new Date(ms).toISOString(),
      );
      const revision = { revision: sha(number), tag, inputs, committedAt, takenAt };
      const seen = { revision, objects: String(objects), health, isReturn: false, isAncestor: false, ...how };
      const known = upstream.status.evidence?.revisions ?? [];
      const revisions = evidenceWith(known, seen, soaksAskedOf(upstream, tracks), self.now);
      upstream.status.evidence = { source: sourceIdOfEvidence(upstream), revisions };
    },
    at(minutes: number) {
      self.now = START + minutes * MINUTE;
      return self;
    },
    decide: (name = 'production') => decideFollow(get(name), tracks, self.now),
    /** Returns the number of the commit that the follower then has. */
    take(name = 'production', state = 'Healthy') {
      const { promotion } = followingOf(get(name), tracks, self.now);
      if (promotion) get(name).status.follow = { current: promotion, state };
      return numberOf(promotion);
    },
  };
  return self;
}

const [OK, SLOW, BAD] = ['Healthy', 'Progressing', 'Failed'];
const BACK = { isReturn: true };

describe('with a soak of 30 minutes', () => {
  // Each event is a minute, a commit, its health, and what else is seen.
  test.for([
    [
      'a revision passes at its end',
      [
        [0, 1, OK],
        [30, 1, OK],
      ],
      1,
    ],
    [
      'and not before',
      [
        [0, 1, OK],
        [29, 1, OK],
      ],
      undefined,
      /soaks in a\/staging until 2030-01-01T00:30:00Z/,
    ],
    [
      'the rollout is no part of it',
      [
        [0, 1, SLOW],
        [10, 1, OK],
        [39, 1, OK],
      ],
      undefined,
    ],
    [
      'health from before never counts',
      [
        [0, 1, OK],
        [60, 1, OK],
        [61, 2, SLOW],
        [99, 2, SLOW],
      ],
      1,
      /0000002 waits until/,
    ],
    [
      'time that nobody has watched does not count',
      [
        [0, 1, OK],
        [60, 1, 'Unchecked'],
      ],
      undefined,
    ],
    [
      'a failure takes the evidence away',
      [
        [0, 1, OK],
        [30, 1, OK],
        [31, 1, BAD],
      ],
      undefined,
      /failed in a\/staging/,
    ],
    [
      'one that fails after its soak soaks anew',
      [
        [0, 1, OK],
        [30, 1, OK],
        [40, 1, BAD],
        [41, 1, OK],
        [70, 1, OK],
      ],
      undefined,
      /until .*01:11:00Z/,
    ],
    [
      'so does one that fails before it',
      [
        [0, 1, BAD],
        [1, 1, OK],
        [31, 1, OK],
      ],
      1,
    ],
    [
      'one that degrades within it never passes',
      [
        [0, 1, OK],
        [20, 1, BAD],
        [21, 1, OK],
        [99, 1, OK],
      ],
      undefined,
      /degraded in a\/staging while it soaked/,
    ],
    [
      'unless the upstream gets other values',
      [
        [0, 1, OK],
        [20, 1, BAD],
        [21, 1, OK, { objects: 2 }],
        [51, 1, OK, { objects: 2 }],
      ],
      1,
    ],
    [
      'and any commit after it soaks in full',
      [
        [0, 1, OK],
        [20, 1, BAD],
        [21, 1, OK],
        [60, 1, OK],
        [61, 2, OK, { objects: 1 }],
      ],
      undefined,
      /0000002 soaks .*01:31:00Z/,
    ],
    [
      'one that a commit has reverted does not pass',
      [
        [0, 1, OK],
        [30, 1, OK],
        [31, 2, OK],
        [36, 3, OK, { objects: 1 }],
        [61, 3, OK, { objects: 1 }],
      ],
      1,
      /0000003 soaks/,
    ],
    [
      'but passes when it is brought back',
      [
        [0, 1, OK],
        [1, 2, OK],
        [2, 3, OK, { objects: 1 }],
        [3, 4, OK, { objects: 2 }],
        [33, 4, OK, { objects: 2 }],
      ],
      4,
    ],
    [
      'a replaced one goes on soaking',
      [
        [0, 1, OK],
        [10, 2, SLOW],
        [11, 2, OK],
        [30, 2, OK],
      ],
      1,
      /0000002 soaks/,
    ],
    [
      'but not while its successor is not healthy',
      [
        [0, 1, OK],
        [10, 2, SLOW],
        [40, 2, SLOW],
      ],
      undefined,
    ],
    [
      'nor after that has failed',
      [
        [0, 1, OK],
        [10, 2, BAD],
        [11, 3, OK],
        [40, 3, OK],
      ],
      undefined,
    ],
    [
      'nor if it was not healthy when replaced',
      [
        [0, 1, OK],
        [5, 1, SLOW],
        [6, 2, OK],
        [35, 2, OK],
      ],
      undefined,
    ],
    [
      'one that has passed outlasts a failed successor',
      [
        [0, 1, OK],
        [30, 1, OK],
        [31, 2, BAD],
      ],
      1,
    ],
    [
      'a commit elsewhere passes at once',
      [
        [0, 1, OK],
        [30, 1, OK],
        [31, 2, OK, { objects: 1 }],
      ],
      2,
    ],
    [
      'but not ahead of what came before it',
      [
        [0, 1, OK],
        [29, 2, OK, { objects: 1 }],
      ],
      undefined,
      /0000002 soaks .*00:30:00Z/,
    ],
    [
      'and its failure counts against the same objects',
      [
        [0, 1, OK],
        [30, 2, OK, { objects: 1 }],
        [31, 2, BAD, { objects: 1 }],
      ],
      undefined,
    ],
    [
      'what is rolled back does not pass',
      [
        [0, 1, OK],
        [1, 2, OK],
        [31, 2, OK],
        [32, 1, OK, BACK],
      ],
      1,
      /was rolled back/,
    ],
    [
      'what is returned to soaks anew',
      [
        [0, 1, OK],
        [10, 2, BAD],
        [11, 1, OK, BACK],
        [41, 1, OK, BACK],
      ],
      1,
    ],
    [
      'a pin runs no tests, and so proves nothing new',
      [
        [0, 1, BAD],
        [1, 2, OK],
        [2, 1, OK, BACK],
        [99, 1, OK, BACK],
      ],
      undefined,
    ],
    [
      'nor does a branch that goes back',
      [
        [0, 2, BAD],
        [1, 1, OK, { isAncestor: true }],
        [99, 1, OK, { isAncestor: true }],
      ],
      undefined,
    ],
  ])('%s', ([, events, expected, message]) => {
    const app = world();
    for (const [minute, ...seen] of events) app.at(minute).see(...seen);
    const { offer, waiting } = app.decide();
    expect(numberOf(offer)).toBe(expected);
    if (message) expect(waiting.message).toMatch(message);
  });

  test('a follower with a shorter one is not held by a fault that came after that', () => {
    const app = world({ production: {}, quick: { follow: { soak: '5m' } } });
    for (const [minute, health] of [
      [0, OK],
      [5, OK],
      [20, BAD],
      [21, OK],
      [99, OK],
    ])
      app.at(minute).see(1, health);
    expect([app.take('quick'), app.take()]).toEqual([1, undefined]);
  });

  test('a suspension is no part of it', () => {
    const app = world();
    app.see(1, OK);
    const { evidence } = app.get('staging').status;
    evidence.revisions = withSoaksEnded(evidence.revisions);
    app.at(60).see(1, OK);
    expect(app.decide().waiting).toMatchObject({ waitsFor: 'Soak', until: '2030-01-01T01:30:00Z' });
  });

  test('a commit every 3 seconds starves nobody, and the evidence stays small', () => {
    const app = world({ production: {} }, ['staging', 'canary']);
    const taken = new Set();
    for (let number = 1; number <= 1500; number++) {
      app.at(number / 20).see(number, OK);
      // The second is later, and misses some.
      if (number > 3 && number % 5) app.see(number - 3, OK, { name: 'canary' });
      if (number % 20) continue;
      const has = app.take();
      taken.add(has);
      if (number > 800) expect(number - has).toBeLessThan(800);
      if (has) expect(number - has).toBeGreaterThanOrEqual(600);
    }
    expect(taken.size).toBeGreaterThan(15);
    expect(app.get('staging').status.evidence.revisions.length).toBeLessThanOrEqual(MOST_ENTRIES);
  });
});

const AT_ONCE = { production: { follow: { soak: undefined } } };

describe('a follower stays where it is', () => {
  test.for([
    ['is gone', (app) => app.tracks.delete('a/staging'), /does not exist/],
    ['is suspended', (app) => (app.get('staging').spec.suspend = true), /is suspended/],
    [
      'is unreachable',
      (app) => (app.get('staging').status.cluster = { staleSince: 'then' }),
      /cannot be reached/,
    ],
    ['has lost its status', (app) => (app.get('staging').status = {}), /no evidence yet/],
    [
      'has moved to another branch',
      (app) => (app.get('staging').spec.reference = 'next'),
      /another repository/,
    ],
    [
      'follows it',
      (app) => app.add('staging', { follow: { tracks: [{ name: 'production' }] } }),
      /cycle.*: a\/production → a\/staging → a\/production/,
    ],
  ])('when its upstream %s', ([, change, message]) => {
    const app = world(AT_ONCE);
    app.see(1, OK);
    app.take();
    app.see(2, OK);
    change(app);
    expect(app.take()).toBe(1);
    expect(app.decide().waiting.message).toMatch(message);
  });

  test('when its upstream is rolled back', () => {
    const app = world(AT_ONCE);
    for (const number of [1, 2]) app.see(number, OK);
    app.take();
    app.at(1).see(1, OK, BACK);
    expect(app.take()).toBe(2);
  });

  test('when it is new to following, and ahead', () => {
    const app = world(AT_ONCE);
    const own = {
      kind: 'Git',
      name: 'https://git.example/r',
      revision: sha(5),
      time: '2030-01-01T00:00:05Z',
    };
    app.get('production').status = { revision: sha(5), resolved: { references: [own] } };
    app.see(4, OK);
    expect(app.take()).toBe(5);
    app.see(6, OK);
    expect(app.take()).toBe(6);
  });
});

test('a cycle names no track beyond the first in another namespace', () => {
  const app = world({ production: { follow: { tracks: [{ name: 'one', namespace: 'b' }] } } });
  app.add('one', { namespace: 'b', follow: { tracks: [{ name: 'hidden' }] } });
  app.add('hidden', { namespace: 'b', follow: { tracks: [{ name: 'production', namespace: 'a' }] } });
  expect(app.decide().waiting.message).toMatch(/: a\/production → b\/one → … → a\/production$/);
});

describe('what is promoted', () => {
  test('is what all upstreams ran together', () => {
    const app = world(AT_ONCE, ['staging', 'canary']);
    app.see(1, OK, { inputs: [image('1')] });
    app.see(1, OK, { inputs: [image('2')], objects: 2 });
    app.see(1, OK, { name: 'canary', inputs: [image('1'), image('7', 'api')] });
    expect(app.decide().offer.inputs).toEqual([image('1'), image('7', 'api')]);
    expect(app.decide().waiting).toMatchObject({ track: 'a/canary', waitsFor: 'Health' });
  });

  test("is within the follower's range of tags", () => {
    const app = world({ production: { ...AT_ONCE.production, reference: 'semver:1.x' } });
    app.get('staging').spec.reference = 'semver:*';
    app.see(1, OK, { tag: 'v1.4.0' });
    app.see(2, OK, { tag: 'v2.0.0' });
    expect(app.take()).toBe(1);
    expect(app.decide().waiting.message).toBe('v2.0.0 is not promoted, because it is outside the range 1.x');
  });

  test.for([
    ['6.x', 1],
    ['5.x', undefined],
    ['5.1.0', 1],
  ])('has no chart that its upstream has not run, for a follower with %s', ([version, taken]) => {
    const chart = { repository: 'https://charts.example', name: 'web', version };
    const app = world({ production: { ...AT_ONCE.production, helm: { chart } } });
    app.see(1, OK, {
      inputs: [{ kind: 'Chart', name: chart.repository, reference: 'web:*', revision: '6.2.0@sha256:0' }],
    });
    expect(app.take()).toBe(taken);
    if (!taken) expect(app.decide().waiting.message).toMatch(/the chart web 6.2.0 is outside the range 5.x/);
  });

  test.for([
    ['web:6.x', 'web:6.2.0'],
    ['web:>=6', 'web:6.2.0'],
    ['web:5.1.0', 'web:5.1.0'],
    ['api:6.x', 'api:6.x'],
  ])('makes the chart %s into %s', ([reference, fetched]) => {
    const chart = {
      kind: 'Chart',
      name: 'https://charts.example',
      reference: 'web:6.x',
      revision: '6.2.0@sha256:0',
    };
    const track = { ...world().get('production'), promotion: { revision: sha(1), inputs: [chart] } };
    expect(originOfInput(track, { type: 'chart', url: chart.name, reference }).reference).toBe(fetched);
    expect(originOfTrack(track).reference).toBe(sha(1));
  });
});

describe('a promotion by hand', () => {
  function promoted(target: (app) => unknown) {
    const app = world();
    app.see(1, OK);
    app.at(30).see(1, OK);
    app.take();
    for (const number of [2, 3]) app.at(29 + number).see(number, OK);
    const track = app.get('production');
    track.meta.annotations = {
      'faros.pusher.com/promote': `${promoteValue(track, target(app), app.now)} (by ada)`,
    };
    return app;
  }
  const newest = (app) => app.get('staging').status.evidence.revisions[0];

  test('is on the record, and following resumes once the upstream has caught up', () => {
    const app = promoted(newest);
    expect(app.decide().offer.basis).toBe('promoted by ada, past the evidence');
    expect(app.take()).toBe(3);
    app.at(61).see(3, OK);
    expect(app.take()).toBe(3);
    app.see(4, OK);
    app.at(91).see(4, OK);
    expect(app.take()).toBe(4);
  });

  test('moves nothing after a lost status, or a week later', () => {
    const [lost, late] = [promoted(() => sha(9)), promoted(() => sha(9))];
    expect(numberOf(lost.decide().offer)).toBe(9);
    lost.get('production').status = {};
    expect([lost.take(), late.at(8 * 24 * 60).take()]).toEqual([1, 1]);
  });
});

describe('with maxConcurrent', () => {
  function group(maxConcurrent: number) {
    const names = ['x', 'y', 'z'];
    const app = world(
      Object.fromEntries(names.map((name) => [name, { follow: { soak: undefined, maxConcurrent } }])),
    );
    app.see(1, OK);
    for (const name of names) app.take(name);
    app.at(1).see(2, OK);
    const offered = () =>
      names.filter((name) => {
        const { offer } = app.decide(name);
        return offer && offer.revision !== app.get(name).status.follow.current.revision;
      });
    return Object.assign(app, { offered });
  }

  test('the first in line may begin, and one that is under way keeps its place', () => {
    const app = group(2);
    expect(app.offered()).toEqual(['x', 'y']);
    app.take('y', SLOW);
    expect(app.offered()).toEqual(['x']);
    app.take('x');
    expect(app.offered()).toEqual(['z']);
  });

  test('whoever is furthest behind goes first', () => {
    const app = group(1);
    app.take('x');
    app.at(2).see(3, OK);
    expect(app.offered()).toEqual(['y']);
  });

  test('one that rolls out ends that before it takes more, or it would never give up its turn', () => {
    const app = group(1);
    app.take('x', SLOW);
    app.at(2).see(3, OK);
    const conditions = [{ type: 'Healthy', status: 'Unknown', reason: 'WaitingForHealth' }];
    const { status } = Object.assign(app.get('x'), {
      status: { ...app.get('x').status, conditions, revision: sha(1) },
    });
    // What it waits for before it has applied the revision may come with the next.
    expect(app.offered()).toEqual(['x']);
    status.revision = sha(2);
    expect(app.offered()).toEqual([]);
    status.follow.state = OK;
    expect(app.offered()).toEqual(['y']);
  });

  test('a suspended one stands aside, and an unreachable one does not', () => {
    const app = group(1);
    app.get('x').status.cluster = { staleSince: 'then' };
    expect(app.decide('y').waiting.message).toMatch(/a\/x \(unreachable\)/);
    app.get('x').spec.suspend = true;
    expect(app.offered()).toContain('y');
  });

  test('one that fails stops the others even while suspended, and gets the fix first', () => {
    const app = group(2);
    app.take('y', BAD);
    app.get('y').spec.suspend = true;
    expect(app.offered()).toEqual([]);
    app.at(2).see(3, OK);
    expect(app.offered()).toEqual(['y']);
  });
});

test('a track that a hub tells keeps to that, and never to its branch', () => {
  const hub = world(AT_ONCE);
  const told = (
    name: string,
    annotations = followAnnotationsFor(hub.get(name), { tracks: hub.tracks, followers: hub.tracks }, hub.now),
  ) => {
    const { meta, spec } = hub.get(name);
    return { ...hub.get(name), meta: { ...meta, annotations }, spec: { ...spec, follow: undefined } };
  };
  const followingIn = (track) => followingOf(track, new Map(), hub.now);
  expect(soaksAskedOf(told('staging'), new Map())).toEqual([0]);
  expect(followingIn(told('production'))).toMatchObject({ promotion: undefined });
  hub.see(1, OK);
  expect(numberOf(followingIn(told('production')).promotion)).toBe(1);
  const { offer } = hub.decide();
  // The hub has not seen yet that the track has begun a later one.
  const ahead = { follow: { current: { ...offer, revision: sha(2) } } };
  expect(numberOf(followingIn({ ...told('production'), status: ahead }).promotion)).toBe(2);
  for (const text of ['', '{', JSON.stringify({ offer: { ...offer, revision: 'main' } })])
    expect(followingIn(told('production', { 'faros.pusher.com/follow-decision': text }))).toMatchObject({
      promotion: undefined,
      waiting: { waitsFor: 'Spec' },
    });
});

const event = fc.record({
  minutes: fc.nat(12),
  move: fc.constantFrom('stay', 'stay', 'stay', 'commit', 'commit elsewhere', 'roll back'),
  health: fc.constantFrom(OK, OK, OK, OK, OK, OK, SLOW, BAD, 'Unchecked'),
});

test('in any story, a follower takes only what was seen healthy for its soak, and never goes back', () => {
  let promotions = 0;
  for (const story of seeded(fc.array(event, { minLength: 40, maxLength: 40 }), soak ? 2000 : 200)) {
    const app = world();
    const [log, objectsOf] = [[], [0, 1]];
    let [minute, running, has, isReturn] = [0, 1, 0, false];
    for (const { minutes, move, health } of story) {
      if (move === 'roll back' && running > 1) [running, isReturn] = [running - 1, true];
      else if (move.startsWith('commit')) {
        objectsOf.push(move === 'commit' ? objectsOf.length : objectsOf[running]);
        [running, isReturn] = [objectsOf.length - 1, false];
      }
      const objects = objectsOf[running];
      log.push({ minute: (minute += minutes), running, objects, health, isReturn });
      app.at(minute).see(running, health, { objects, isReturn });
      const taken = app.take() ?? 0;
      expect(taken).toBeGreaterThanOrEqual(has);
      if (taken === has) continue;
      has = taken;
      promotions++;
      const isProof = (start, index) => {
        const since = log.slice(index);
        const end = since.findIndex((one) => one.health === OK && one.minute - start.minute >= 30);
        const isDisproved = since.some((one) => one.health === BAD && one.objects === start.objects);
        return end >= 0 && !isDisproved && since.slice(0, end).every((one) => one.health !== BAD);
      };
      const proof = log.some(
        (one, index) => one.objects === objectsOf[taken] && one.health === OK && isProof(one, index),
      );
      const lastRun = log.findLastIndex((one) => one.running === taken);
      const isUndone = log.slice(lastRun).some((one) => one.isReturn && one.running < taken);
      const wasHealthy = log.some((one) => one.running === taken && one.health === OK);
      expect({ proof, isUndone, wasHealthy }, JSON.stringify(log)).toEqual({
        proof: true,
        isUndone: false,
        wasHealthy: true,
      });
    }
  }
  expect(promotions).toBeGreaterThan(200);
});
