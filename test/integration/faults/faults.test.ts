// Each run of the scenario meets a fault, and must end as the clean run did. CI runs a sample, and the soak all.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import pLimit from 'p-limit';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type ApiExchange, startApiProxy } from '../../support/api-proxy.ts';
import { soak, useCluster } from '../../support/index.ts';
import { play, prepareRun } from '../../support/scenario.ts';
import { dice, seeded } from '../../support/seeds.ts';
import { SHORT_FENCE } from '../../support/two-tracks.ts';

const cluster = useCluster();
let proxy, controller, cleanState, cleanWrites;
/** By namespace, what meets the requests of the run there. */
const interceptors = new Map();
let watchInterceptor;

const range = (length: number) => Array.from({ length }, (_, index) => index + 1);
const pass = ({ forward }: ApiExchange) => forward();

/** Events are left out: nothing depends on one. */
const isCounted = ({ isWrite, resource }) => isWrite && resource !== 'events';

/** Plays the scenario. `arm` sets the fault up for the run, and returns how to tell whether it struck. */
async function survive(label: string, arm: (run) => () => boolean, options?) {
  const run = await prepareRun(cluster);
  const struck = arm(run);
  try {
    expect(await play(cluster, run, options)).toEqual(cleanState);
    const errors = controller.errors(`${run.namespace}/`).map(({ message }) => message);
    expect(errors.filter((message) => !options?.excused?.test(message)).join('\n')).toBe('');
  } catch (error) {
    error.message = `${label}, in ${run.namespace}: ${error.message}`;
    throw error;
  } finally {
    interceptors.delete(run.namespace);
  }
  return struck();
}

/** Runs each case to its end, so that none spills into the next test, and counts those that met their fault. */
async function surviveEach(fault: string, cases, atOnce: number, runCase) {
  const limit = pLimit(atOnce);
  const results = await Promise.allSettled(cases.map((one) => limit(() => runCase(one))));
  const failures = results.filter(({ status }) => status === 'rejected').map(({ reason }) => reason);
  const tally = {
    runs: cases.length,
    struck: results.filter(({ value }) => value).length,
    failed: failures.length,
  };
  if (soak) console.log(fault, tally);
  if (failures.length > 0)
    throw new AggregateError(failures, `${failures.length} of ${cases.length} runs failed`);
  expect(tally.struck).toBeGreaterThan(0);
}

/** How many writes a run takes varies a little, so one of the last may not come. */
function atWrite(position: number, strike: (exchange: ApiExchange) => unknown, options?) {
  return survive(
    `write ${position}`,
    ({ namespace }) => {
      let writes = 0;
      interceptors.set(namespace, (exchange) =>
        (isCounted(exchange.request) && ++writes === position ? strike : pass)(exchange),
      );
      return () => writes >= position;
    },
    options,
  );
}

/** Every write for the soak. For CI, a seeded one from each of some equal stretches of the scenario. */
function positions(inCi: number, seed: number, inSoak = cleanWrites): number[] {
  const count = soak ? inSoak : inCi;
  const stretch = Math.floor(cleanWrites / count);
  return seeded(fc.nat(stretch - 1), count, seed).map((offset, index) => index * stretch + offset + 1);
}

/** Each of the two fetches lists refs, and then gets a pack. */
function atEachGitRequest(fault: string, strike, options?) {
  const isDue = new Map();
  cluster.git.intercept = (exchange) =>
    isDue.get(exchange.request.repository)?.() ? strike(exchange) : exchange.serve();
  const armAt =
    (position: number) =>
    ({ repository }) => {
      let requests = 0;
      isDue.set(/([^/]+)\.git$/.exec(repository.url)[1], () => ++requests === position);
      return () => requests >= position;
    };
  return surviveEach(fault, range(4), 4, (position) =>
    survive(`request ${position}`, armAt(position), options),
  ).finally(() => (cluster.git.intercept = undefined));
}

beforeAll(async () => {
  proxy = await startApiProxy(cluster);
  proxy.intercept = (exchange) =>
    (
      (exchange.request.verb === 'watch' ? watchInterceptor : interceptors.get(exchange.request.namespace)) ??
      pass
    )(exchange);
  controller = await cluster.startController({ kubeconfig: proxy.kubeconfig, args: [SHORT_FENCE] });
  const run = await prepareRun(cluster);
  cleanState = await play(cluster, run);
  cleanWrites = proxy.requests.filter(
    (request) => isCounted(request) && request.namespace === run.namespace,
  ).length;
});

afterAll(() => proxy.stop());

test('a clean run creates, adopts, updates, moves and prunes', () => {
  const resources = Object.entries(cleanState).filter(([name]) => !name.startsWith('GitTrack'));
  const summary = resources.map(([name, { data, owners }]) => [name, data, cleanState[owners[0]].owners]);
  expect(summary).toEqual([
    ['ConfigMap added', { key: 'value' }, ['GitTrack left']],
    ['ConfigMap adopted', { key: 'value' }, ['GitTrack left']],
    ['ConfigMap changed', { key: 'new' }, ['GitTrack left']],
    ['ConfigMap moved', { key: 'value' }, ['GitTrack right']],
    ['Secret key', { password: btoa('new') }, ['GitTrack right']],
  ]);
  expect(Object.keys(cleanState)).toHaveLength(2 + 5 + 5);
});

describe('a run ends as a clean one, deletes nothing more and goes quiet, after', () => {
  const WRITE_FAULTS = [
    ['the lost reply to a committed write', ({ forward, cut }) => forward({ beforeReply: cut })],
    ['a 409', ({ fail }) => fail(409)],
    ['a 410', ({ fail }) => fail(410)],
    ['a 429', ({ fail }) => fail(429, { retryAfter: 1 })],
    ['a 500', ({ fail }) => fail(500)],
  ];
  test.each(WRITE_FAULTS)('%s', (fault, strike) =>
    surviveEach(fault, positions(2, fault.length + fault.charCodeAt(4)), 4, (position) =>
      atWrite(position, strike),
    ),
  );

  test('a 409 to the write that lifts a fence, with no news to follow', async () => {
    const isLift = ({ resource, body }) =>
      resource === 'gittracks' && body?.metadata.finalizers?.length === 0;
    const struck = await survive('lift', ({ namespace }) => {
      const refused = new Set();
      interceptors.set(namespace, ({ request, forward, fail }) => {
        const attempt = `${request.name}/${request.body?.metadata?.resourceVersion}`;
        if (!request.isWrite || !isLift(request) || refused.has(attempt)) return forward();
        refused.add(attempt);
        fail(409);
      });
      return () => refused.size > 0;
    });
    expect(struck).toBe(true);
  });

  test('a fifth of all reads and writes failing', () =>
    surviveEach('a fifth of all requests failing', range(soak ? 20 : 1), 4, (seed) =>
      survive(
        `seed ${seed}`,
        ({ namespace }) => {
          const roll = dice(WRITE_FAULTS.length * 5 - 1, seed);
          let struck = false;
          interceptors.set(namespace, (exchange) => {
            const [fault, strike] = WRITE_FAULTS[roll()] ?? [];
            // Nothing shows that an event is waiting out its Retry-After, so it could end the quiet that follows.
            if (fault === 'a 429' && exchange.request.resource === 'events') return pass(exchange);
            struck ||= strike !== undefined;
            return (strike ?? pass)(exchange);
          });
          return () => struck;
        },
        // An adoption takes five requests, so some seeds fail it ten times in a row, which backs off for a minute.
        { timeout: 300_000 },
      ),
    ));

  test('a crash between a write and its reply', () =>
    surviveEach('a crash', positions(2, 1), 1, async (position) => {
      let restarted;
      const crash = () => (restarted = controller.kill().then(() => controller.start()));
      return atWrite(position, ({ forward }) => forward({ beforeReply: crash })).finally(() => restarted);
    }));

  /** Loses all events from now on, as a dead connection does, and then ends the watch. */
  const loseEvents = (end) => (exchange, watch) => {
    watch.dead = true;
    setTimeout(() => end(exchange), 400);
    return false;
  };
  test.each([
    ['delayed watches', () => sleep(250)],
    ['cut watches', ({ cut }) => cut()],
    ['dropped events', loseEvents(({ cut }) => cut())],
    ['dropped events and a 410', loseEvents(({ fail }) => fail(410))],
  ])('%s', async (fault, strike) => {
    const roll = dice(9, fault.length);
    const struck = new Set();
    watchInterceptor = (exchange) => {
      const watch = { dead: false };
      const onEvent = ({ object }) => {
        if (watch.dead || roll() > 0) return !watch.dead;
        struck.add(object.metadata?.namespace);
        return strike(exchange, watch);
      };
      return exchange.forward({ onEvent });
    };
    const reopenWatches = () => proxy.watches().forEach(({ cut }) => cut());
    reopenWatches();
    await surviveEach(fault, range(soak ? 10 : 1), 2, (round) =>
      survive(
        `round ${round}`,
        ({ namespace }) =>
          () =>
            struck.has(namespace),
      ),
    ).finally(() => {
      watchInterceptor = undefined;
      reopenWatches();
    });
  });

  /** Hands the whole body to `alter`, which yields what to send in its place. */
  const withBody =
    (alter) =>
    ({ serve }) =>
      serve(async function* (body) {
        const chunks = [];
        for await (const chunk of body) chunks.push(chunk);
        yield* alter(Buffer.concat(chunks));
      });
  test.each([
    [
      'a cut reply from Git',
      withBody(async function* (bytes) {
        yield bytes.subarray(0, bytes.length / 2);
        await new Promise(setImmediate);
        throw new Error('cut');
      }),
    ],
    [
      'a corrupt reply from Git',
      withBody((bytes) => [bytes.fill('X', bytes.length - 60, bytes.length - 50)]),
    ],
  ])('%s', (fault, strike) => atEachGitRequest(fault, strike));

  test('a hung reply from Git', async () => {
    await controller.restart({ args: [SHORT_FENCE, '--fetch-timeout=5s'] });
    // On a busy machine sound fetches outlast so short a limit too, and three in a row are an error.
    await atEachGitRequest('a hung reply from Git', () => undefined, {
      excused: /timed out after 5s/,
    }).finally(() => controller.restart({ args: [SHORT_FENCE] }));
  });

  // The collector, too, has to find the server again, and backs off for up to a minute.
  test(
    'a restart of the API server between a write and its reply',
    { timeout: soak ? 3_600_000 : 300_000 },
    () =>
      surviveEach('a restart of the API server', positions(1, 3, 4), 1, async (position) => {
        let restarted;
        const strike = ({ forward, cut }) =>
          forward({
            beforeReply() {
              cut();
              restarted = cluster.apiServer.restart();
            },
          });
        return atWrite(position, strike, { timeout: 150_000 }).finally(() => restarted);
      }),
  );
});
