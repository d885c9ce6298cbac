// Each feature through the controller, the command line and the dashboard, at a small and a large size.
import { randomUUID } from 'node:crypto';
import { dump } from 'js-yaml';
import { isReady, type Track } from '../../../controllers/engine/index.ts';
import { type JsonObject, stringAt } from '../../../internal/json.ts';
import { startBrowser } from '../../processes/browser.ts';
import { runCommand } from '../command.ts';
import { type Figures, timed } from '../figures.ts';
import { configMapRef, inParallel, type Rig, upTo } from '../rig.ts';
import { type Bench, shownAfter, visit } from '../ui/visit.ts';
import { change, configMap, nthObject, workload } from '../workload.ts';
import { serveTags } from './registry.ts';

const SIZES = [2, 200];
const TAGS_FOR_EACH_TRACK = 250;

/** One feature at one size, in a namespace of its own. */
class Trial {
  readonly rig: Rig;

  constructor(
    private readonly bench: Bench,
    private readonly title: string,
    readonly namespace: string,
  ) {
    this.rig = bench.rig;
  }

  async time(what: string, work: () => Promise<unknown>): Promise<void> {
    this.bench.figures.add(`${this.title}: ${what}`, 's', (await timed(work)) / 1000);
  }

  command(...args: string[]): Promise<void> {
    return this.time(`gittrack ${args.join(' ')}`, () => runCommand(this.rig, this.namespace, args));
  }

  page(selector: string, path = `/tracks/gittrack-local/${this.namespace}/app`): Promise<void> {
    return visit(this.bench, path, async (page) =>
      this.bench.figures.add(`${this.title}: the dashboard`, 's', (await shownAfter(page, selector)) / 1000),
    );
  }

  until(names: string[], holds: (track: Track) => boolean): Promise<void> {
    return inParallel(names, (name) => this.rig.untilTrack(this.namespace, name, holds));
  }
}

const filesOf = (folder: string, objects: JsonObject[]) =>
  Object.fromEntries(
    objects.map((object, index) => [`${folder}/${index}.yaml`, dump(object, { noRefs: true })]),
  );

/** A commit drops all claims of a track. */
async function data(trial: Trial, size: number): Promise<void> {
  const { rig, namespace } = trial;
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const claims = filesOf(
    'app/claims',
    upTo(size).map((index) => ({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: `claim-${index}` },
      spec,
    })),
  );
  const repository = await rig.repository({ ...workload(1), ...claims });
  await trial.time('first sync', () => rig.firstSync(namespace, repository));
  await repository.commit(Object.fromEntries(Object.keys(claims).map((file) => [file, null])));
  await trial.time('until the prune is held', async () => {
    await rig.requestSync(namespace, 'app');
    await trial.until(['app'], ({ status }) => status.pendingPrune !== undefined);
  });
  await trial.command('status', 'app');
  await trial.command('diff', 'app');
  await trial.page('.phases');
  await trial.command('approve', 'app', '--yes');
}

/** Each object has a value from a Secret, which then changes. */
async function hiddenValues(trial: Trial, size: number): Promise<void> {
  const { rig, namespace } = trial;
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name: 'values' } };
  await rig.plane.client.create({ ...secret, stringData: { token: randomUUID() } });
  const objects = upTo(size).map((index) => configMap(`app-${index}`, '${token}'));
  const repository = await rig.repository(filesOf('app', objects));
  await trial.time('first sync', async () => {
    await rig.createTrack(namespace, repository, 'app', {
      substitute: { from: [{ kind: 'Secret', name: 'values' }] },
    });
    await trial.until(['app'], isReady);
  });
  const [token, configMaps] = [randomUUID(), await rig.mirror(configMapRef(namespace))];
  await trial.time('until a new value is live', async () => {
    await rig.plane.client.patch(secret, { stringData: { token } });
    await inParallel(upTo(size), (index) =>
      configMaps.until(`app-${index}`, (one) => stringAt(one, 'data', 'value')?.startsWith(token) === true),
    );
  });
  await repository.commit(change('changed'));
  await trial.command('diff', 'app');
  await trial.command('tree', 'app');
  await trial.command('trace', 'configmap/app-1');
  await trial.page('.graph');
}

/** A commit changes the folder of an upstream and those of all its followers. */
async function promotion(trial: Trial, size: number): Promise<void> {
  const { rig, namespace } = trial;
  const followers = upTo(size).map((index) => `follower${index}`);
  const all = ['app', ...followers];
  const filesWith = (value: string) =>
    Object.fromEntries(all.flatMap((name) => Object.entries(change(value, name))));
  const repository = await rig.repository(filesWith('initial'));
  await rig.firstSync(namespace, repository);
  await trial.time('first sync', async () => {
    const follow = { tracks: [{ name: 'app' }] };
    await inParallel(followers, (name) => rig.createTrack(namespace, repository, name, { follow }));
    await trial.until(all, isReady);
  });
  const revision = await repository.commit(filesWith('changed'));
  await trial.time('until all have a commit', async () => {
    await rig.requestSync(namespace, 'app');
    await trial.until(all, (track) => isReady(track) && track.status.revision === revision);
  });
  await trial.command('status');
  await trial.page('.group', '/pipelines');
}

/** All tracks run one image, which gets a new version. */
async function images(trial: Trial, size: number): Promise<void> {
  const { rig, namespace } = trial;
  const tags = upTo(size * TAGS_FOR_EACH_TRACK).map((index) => `1.${index}.0`);
  const registry = await serveTags(tags);
  try {
    const names = upTo(size).map((index) => `app${index || ''}`);
    const name = `${registry.host}/app`;
    const fileOf = (folder: string) =>
      dump(nthObject(3, folder), { noRefs: true }).replace('example.com/app', name);
    const repository = await rig.repository(
      Object.fromEntries(names.map((one) => [`${one}/0.yaml`, fileOf(one)])),
    );
    const untilNewest = () =>
      trial.until(
        names,
        (track) => isReady(track) && track.status.history?.[0]?.images?.includes(tags.at(-1) ?? '') === true,
      );
    await trial.time('first sync', async () => {
      await inParallel(names, (one) =>
        rig.createTrack(namespace, repository, one, { images: [{ name, range: '1.x' }] }),
      );
      await untilNewest();
    });
    tags.push(`1.${tags.length}.0`);
    await trial.time('until all run a new version', async () => {
      await rig.requestSync(namespace, 'app');
      await untilNewest();
    });
    await trial.command('status', 'app');
    await trial.command('diff', 'app');
    await trial.page('.phases');
  } finally {
    registry.stop();
  }
}

export async function features(rig: Rig, figures: Figures): Promise<void> {
  const bench = { rig, figures, browser: await startBrowser() };
  const all = {
    claims: data,
    'hidden values': hiddenValues,
    followers: promotion,
    'tracks on an image': images,
  };
  try {
    for (const [what, measure] of Object.entries(all))
      for (const size of SIZES) {
        const namespace = await rig.namespace(`${measure.name.toLowerCase()}-${size}`);
        await rig.startController(undefined, [`--namespace=${namespace}`]);
        await measure(new Trial(bench, `${size} ${what}`, namespace), size);
        await rig.stopController();
      }
  } finally {
    await bench.browser.close();
  }
}
