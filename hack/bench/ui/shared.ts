// The shared dashboard with many pages open, each of another user. BENCH_TRACKS and BENCH_PAGES make a trial smaller.
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

import { LEASE_MS } from '../../../cmd/ui/server/login/routes.ts';
import { isReady } from '../../../controllers/engine/index.ts';
import { at, type Json, listAt, parseJson } from '../../../internal/json.ts';
import { startBrowser } from '../../processes/browser.ts';
import { reservePort } from '../../processes/ports.ts';
import { bind, DASHBOARD_USER, startSharedDashboard } from '../../sign-on/shared-dashboard.ts';
import { Visitor } from '../../sign-on/visitor.ts';
import { type Figures, timed } from '../figures.ts';
import { inParallel, type Rig, upTo } from '../rig.ts';
import { cpuSeconds, memoryMb } from '../usage.ts';
import { change, workload } from '../workload.ts';

const TRACKS = Number(process.env.BENCH_TRACKS ?? 500);
const PAGES = Number(process.env.BENCH_PAGES ?? 100);
const TEAMS = Math.ceil(TRACKS / 20);
export const SHARED_TITLE = `The shared dashboard, with ${PAGES} pages on ${TRACKS} tracks in ${TEAMS} namespaces`;

const teamOf = (index: number) => `team${index % TEAMS}`;
const trackOf = (index: number) => ({
  context: 'in-cluster',
  namespace: teamOf(index),
  name: `app${index % TRACKS}`,
});
/** Half of the users may read all, and the others three namespaces. */
const groupsOf = (index: number) =>
  index % 2 === 0 ? ['platform'] : upTo(3).map((next) => teamOf(index + next));
/** Half of each sort look at all their tracks, and the others at one. */
const queryOf = (index: number): Json =>
  index % 4 < 2 ? { view: 'overview' } : { view: 'track', track: trackOf(index) };

const isWhole = (frame: Json) =>
  !at(frame, 'isLoading') &&
  (listAt(listAt(frame, 'view')[0], 'tracks').length > 0 ||
    at(frame, 'view', 'resources', 'isComplete') === true);

/** Resolves with the first whole view. The page stays open until the signal aborts. */
function openPage(visitor: Visitor, query: Json, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const follow = async () => {
      let isShown = false;
      for await (const line of visitor.lines(query, signal))
        if ((isShown ||= isWhole(parseJson(line)))) resolve();
      throw new Error('The stream of a page ended.');
    };
    follow().catch((error: unknown) => {
      reject(new Error('A page showed nothing.', { cause: error }));
      if (!signal.aborted) throw error;
    });
  });
}

/** From the start of the navigation, for a user who is signed in and whose rights are not known yet. */
async function firstViewInBrowser({ origin, cookies }: Visitor): Promise<number> {
  const browser = await startBrowser();
  try {
    const context = await browser.newContext({ ignoreHTTPSErrors: true });
    await context.addCookies(
      [...cookies].map(([name, value]) => ({ name, value, url: origin, secure: true })),
    );
    const page = await context.newPage();
    await page.goto(origin, { waitUntil: 'commit' });
    const time = await page.waitForFunction(() => document.querySelector('tbody tr') && performance.now());
    return (await time.jsonValue()) ?? NaN;
  } finally {
    await browser.close();
  }
}

export async function sharedDashboard(rig: Rig, figures: Figures): Promise<void> {
  const { plane } = rig;
  const previews = `127.0.0.1:${(await reservePort()).number}`;
  await rig.startController(undefined, [`--preview-bind-address=${previews}`]);
  const people = new Map(upTo(PAGES + 2).map((index) => [`user${index}`, { groups: groupsOf(index) }]));
  const dashboard = await startSharedDashboard(plane, people, [previews], 1);
  const [pid = 0] = dashboard.pids;
  const closed = new AbortController();
  setMaxListeners(0, closed.signal);
  try {
    const tracks = upTo(TRACKS).map(trackOf);
    const repository = await rig.repository(
      Object.fromEntries(tracks.flatMap(({ name }) => Object.entries(workload(1, name)))),
    );
    const rules = [{ apiGroups: [''], resources: ['configmaps', 'events'], verbs: ['get', 'list', 'watch'] }];
    await plane.client.create({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name: 'reader' },
      rules,
    });
    for (const team of upTo(TEAMS).map(teamOf)) await rig.namespace(team);
    for (const role of ['gittrack-viewer', 'reader']) {
      await bind(plane, 'Group', 'oidc:platform', role);
      await inParallel(upTo(TEAMS).map(teamOf), (team) => bind(plane, 'Group', `oidc:${team}`, role, team));
    }
    await inParallel(tracks, ({ namespace, name }) => rig.createTrack(namespace, repository, name));
    await inParallel(tracks, ({ namespace, name }) => rig.untilTrack(namespace, name, isReady));
    figures.add('memory of the controller, with no page open', 'MB', memoryMb(rig.controller.pid, 'now'));

    const signIn = (index: number) => new Visitor(dashboard.origin).signIn(`user${index}`);
    const openPages = async (from: number, to: number) => {
      for (const index of upTo(to).slice(from)) {
        const visitor = await signIn(index);
        figures.add(
          'first view, by HTTP',
          'ms',
          await timed(() => openPage(visitor, queryOf(index), closed.signal)),
        );
      }
      // Every page renews its stream once in this time.
      const [requests, cpu] = [plane.audit(DASHBOARD_USER), cpuSeconds(pid)];
      await sleep(LEASE_MS);
      const all = requests();
      const checks = all.filter(({ resource }) => resource === 'selfsubjectaccessreviews').length;
      // An idle watch is renewed by a list of one object and a new watch, however many pages share it.
      const renewals = all.filter(({ verb, uri }) => verb === 'watch' || uri.includes('?limit=1&'));
      const watches = new Set(renewals.map(({ uri }) => uri.replace(/\?.*/, '')));
      const perMinute = 60_000 / LEASE_MS;
      figures.add(`${to} pages at rest: checks of rights`, 'a minute', checks * perMinute);
      figures.add(`${to} pages at rest: watches that were renewed`, '', watches.size);
      figures.add(`${to} pages at rest: requests for that`, '', renewals.length);
      figures.add(
        `${to} pages at rest: other requests`,
        'a minute',
        (all.length - checks - renewals.length) * perMinute,
      );
      figures.add(`${to} pages at rest: processor`, 's a minute', (cpuSeconds(pid) - cpu) * perMinute);
    };
    await openPages(0, Math.ceil(PAGES / 5));
    await openPages(Math.ceil(PAGES / 5), PAGES);
    for (const index of [PAGES, PAGES + 1])
      figures.add('first view in Chromium, beside them', 'ms', await firstViewInBrowser(await signIn(index)));

    figures.add('memory of the controller, with the pages open', 'MB', memoryMb(rig.controller.pid, 'now'));

    const revision = await repository.commit(change('new', 'app0'));
    await inParallel(tracks, ({ namespace, name }) => rig.requestSync(namespace, name));
    await inParallel(tracks, ({ namespace, name }) =>
      rig.untilTrack(namespace, name, ({ status }) => status.revision === revision),
    );
    figures.add('peak memory of the dashboard, with all tracks changing', 'MB', memoryMb(pid, 'peak'));

    const visitor = await signIn(0);
    for (const track of tracks.slice(0, 20))
      figures.add(
        'a diff from the controller',
        'ms',
        await timed(async () => {
          const answer = await visitor.ask('diff', { track });
          if (!at(answer, 'summary')) throw new Error(JSON.stringify(answer));
        }),
      );
    figures.add(
      'memory of the controller, after a commit and 20 diffs',
      'MB',
      memoryMb(rig.controller.pid, 'now'),
    );
  } finally {
    closed.abort();
    await dashboard.stop();
  }
}
