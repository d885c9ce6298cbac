import { describe, expect, test } from 'vitest';
import { imagesProblem } from '../../controllers/engine/model/spec/images.ts';
import { objectionTo } from '../../controllers/engine/plan/follow/objections.ts';
import { chooseImage } from '../../controllers/engine/render/images/choose.ts';
import { chooseImages, imagesOrStandIns } from '../../controllers/engine/render/images/images.ts';
import { Unavailable } from '../../controllers/engine/render/supplier.ts';
import { fullName } from '../../internal/images/names.ts';
import { rankingOf } from '../../internal/images/ranking.ts';
import { Unverified } from '../../internal/sources/errors.ts';
import { objectsOf, problemsOf, renderFiles } from '../support/file-trees.ts';
import { configMap, deployment, filesOf, job, manifest } from '../support/manifests.ts';

const NAME = 'r.example.com/web';
const HOUR = 3_600_000;

test.each([
  ['nginx', 'docker.io/library/nginx'],
  ['index.docker.io/nginx', 'docker.io/library/nginx'],
  ['registry-1.docker.io/library/nginx', 'docker.io/library/nginx'],
  ['shop/web', 'docker.io/shop/web'],
  ['localhost/web', 'localhost/web'],
  ['Registry:5000/web', 'registry:5000/web'],
])('%s is %s', (name, full) => expect(fullName(name)).toBe(full));

test.each([
  [{ range: '1.x' }, '1.9.0 v1.10.0 2.0.0 1.11.0-rc.1 latest 1', 'v1.10.0 1.9.0'],
  [{ range: '*' }, '1.2 1.2.0 20250314', '1.2.0 1.2'],
  [{ pattern: String.raw`^main-(?<order>\d+)$` }, 'main-9 main-010 dev-11 main-x', 'main-010 main-9'],
  [
    { pattern: String.raw`-(?P<order>\d+)$` },
    'ffe-9007199254740992 abc-9007199254740993',
    'abc-9007199254740993 ffe-9007199254740992',
  ],
  [
    { pattern: '(?<order>.+)' },
    `2025.9.1 2025.10 2025.10.1 sha256-${'a'.repeat(64)}.sig`,
    '2025.10.1 2025.10 2025.9.1',
  ],
  [{ pattern: '^(?<order>(a+)+)$' }, `${'a'.repeat(100)}b a`, 'a'],
])('%o ranks %s', (rule, tags, expected) =>
  expect(rankingOf(rule)(tags.split(' ')).join(' ')).toBe(expected),
);

test.each([
  [[{ name: NAME }], '[0] needs exactly one'],
  [[{ name: `${NAME}:1`, tag: 'a' }], '[0].name must be like'],
  [[{ name: `oci://${NAME}`, tag: 'a' }], '[0].name must be like'],
  [[{ name: `user:secret@${NAME}`, tag: 'a' }], '[0].name must be like'],
  [[{ name: `${NAME}/../other`, tag: 'a' }], '[0].name must be like'],
  [[{ name: NAME, range: 'newest' }], '[0].range: "newest" is not a version'],
  [[{ name: NAME, tag: 'a/b' }], '[0].tag: it is no tag'],
  [[{ name: NAME, pattern: '^main-' }], '[0].pattern: it needs a group'],
  [[{ name: NAME, pattern: '(?<order>' }], '[0].pattern: error parsing'],
  [[{ name: NAME, pattern: '(?<order>.{999}.{999})' }], '[0].pattern: it is too complex'],
  [
    [
      { name: 'nginx', tag: 'a' },
      { name: 'docker.io/nginx', tag: 'b' },
    ],
    '[1] names docker.io/nginx a second',
  ],
  [
    [
      { name: 'a', tag: 'a', variable: 'A' },
      { name: 'b', tag: 'b', variable: 'A_TAG' },
    ],
    '[1].variable is taken',
  ],
])('%j is refused', (images, problem) => expect(imagesProblem({ spec: { images } })).toContain(problem));

describe('the choice', () => {
  /** Each step is what the registry has, as `tag@digest`, an hour after the last. A digest `unsigned` is refused. */
  async function story(rule, steps: string[], failed = []) {
    const [image, choices] = [{ name: NAME, ...rule }, []];
    let known;
    for (const [hour, step] of steps.entries()) {
      const offered = new Map(step.split(' ').map((revision) => [revision.split('@')[0], revision]));
      const registry = {
        tags: async () => (step === 'down' ? Promise.reject(new Unavailable('down')) : [...offered.keys()]),
        async resolve(tag) {
          if (!offered.get(tag).endsWith('unsigned')) return offered.get(tag);
          throw Object.assign(new Unavailable('not signed'), { cause: new Unverified() });
        },
      };
      const { status } = await chooseImage({ image, known, failed, registry, now: hour * HOUR });
      known = JSON.parse(JSON.stringify(status));
      choices.push(known.chosen ?? '-');
    }
    return choices.join(' ');
  }
  const [range, tag] = [{ range: '1.x' }, { tag: 'latest' }];
  const aged = (rule) => ({ ...rule, minimumAge: '2h' });

  test.each([
    [
      'stays when a tag is deleted',
      range,
      ['1.1@a 1.2@b', '1.1@a', '', 'down', '1.3@c'],
      '1.2@b 1.2@b 1.2@b 1.2@b 1.3@c',
    ],
    ['takes a tag that is pushed again', range, ['1.1@a', '1.1@b', '1.1@a'], '1.1@a 1.1@b 1.1@b'],
    [
      'never returns to an earlier digest',
      tag,
      ['latest@a', 'latest@b', 'latest@c', 'latest@a'],
      'latest@a latest@b latest@c latest@c',
    ],
    [
      'passes over what is not signed',
      range,
      ['1.1@a 1.3@unsigned', '1.2@b 1.3@unsigned', '1.3@c'],
      '1.1@a 1.2@b 1.3@c',
    ],
    ['counts the age through an outage', aged(range), ['1.1@a', 'down', '1.1@a'], '- - 1.1@a'],
    [
      'is not starved by frequent tags',
      aged(range),
      ['1.1@a', '1.1@a 1.2@b', '1.1@a 1.2@b 1.3@c', '1.1@a 1.2@b 1.3@c 1.4@d'],
      '- - 1.1@a 1.2@b',
    ],
    [
      'gives a new digest a new age',
      aged(tag),
      ['latest@a', 'latest@b', 'latest@b', 'latest@b'],
      '- - - latest@b',
    ],
    [
      'does not take what was withdrawn while it waited',
      aged(range),
      ['1.1@a', '1.1@a 1.2@b', '1.1@a 1.2@b', '1.1@a'],
      '- - 1.1@a 1.1@a',
    ],
  ])('%s', async (_, rule, steps, expected) => expect(await story(rule, steps)).toBe(expected));

  test('knows a failed digest under any tag', async () => {
    const failed = [{ name: NAME, revision: '1.2@b', returnedTo: '1.1@a' }];
    expect(await story(range, ['1.1@a 1.2@b', '1.2@b 1.3@b', '1.3@b 1.4@c'], failed)).toBe(
      '1.1@a 1.1@a 1.4@c',
    );
  });

  test('goes on when more tags come within the age than it can remember', async () => {
    const steps = Array.from({ length: 70 }, (_, hour) =>
      Array.from({ length: hour + 1 }, (_, minor) => `1.${minor}@d${minor}`).join(' '),
    );
    expect(await story({ ...range, minimumAge: '30h' }, steps)).toMatch(/ 1\.0@d0 .* 1\.3\d@d3\d$/);
  });
});

describe('with spec.verify, an image that was chosen before', () => {
  const down = new Unavailable('down');
  const refused = Object.assign(new Unavailable('not signed'), { cause: new Unverified() });

  test.each([
    ['stays while the registry is down', true, down, undefined],
    ['is refused if it has never been checked', undefined, down, down],
    ['is refused once its key is gone', true, refused, refused],
  ])('%s', async (_, isVerified, answer, obstacle) => {
    const track = {
      meta: { namespace: 'shop' },
      spec: { images: [{ name: NAME, tag: 'a' }], verify: { secretName: 'keys' } },
      status: { images: [{ name: NAME, chosen: 'a@sha256:1', isVerified }] },
    };
    const { images, statuses } = await chooseImages({ snapshot: () => Promise.reject(answer) }, track);
    expect(images).toEqual(obstacle ?? [{ name: NAME, revision: 'a@sha256:1' }]);
    expect(statuses[0].isVerified).toBe(obstacle ? undefined : true);
  });
});

test.each([
  ['an image in its range', '1.2.0@a', true, /^none$/],
  ['no image outside it', '2.0.0@a', true, /web:2.0.0 does not match the range 1.x/],
  ['none that has failed for it', '1.3.0@bad', true, /has failed here.*gittrack resume/],
  ['no entry that lacks the image', undefined, true, /before it followed/],
  ['that, if the upstream does not follow the image', undefined, false, /^none$/],
])('a follower takes %s', (_, revision, isShared, expected) => {
  const images = [{ name: NAME, range: '1.x' }];
  const failedImages = [{ name: NAME, revision: '1.1.0@bad', rollback: 'id' }];
  const why = objectionTo(
    { inputs: revision && [{ kind: 'Image', name: `oci://${NAME}`, revision }] },
    { meta: {}, spec: { repository: 'https://git.example/r', images }, status: { failedImages } },
    { spec: isShared ? { images } : {} },
  );
  expect(why ?? 'none').toMatch(expected);
});

test('a first image that is too young says what waits for it', async () => {
  const track = { meta: {}, spec: { images: [{ name: NAME, tag: 'a', minimumAge: '1h' }] }, status: {} };
  const { images } = await chooseImages({ snapshot: async () => ({ commit: { sha: 'a@sha256:1' } }) }, track);
  expect(images).toMatchObject({
    state: 'waiting',
    message: expect.stringContaining('no commit is applied'),
  });
});

test('a preview with no cluster does without a registry that refuses it', async () => {
  const track = { meta: {}, spec: { images: [{ name: NAME, range: '1.x' }] }, status: {} };
  expect(
    await imagesOrStandIns({ snapshot: () => Promise.reject(new Unavailable('HTTP 401')) }, track),
  ).toMatchObject({
    images: [{ revision: expect.stringMatching(/^unknown@sha256:0+$/) }],
    note: expect.stringContaining('HTTP 401'),
  });
});

describe('a rendering', () => {
  const images = [{ name: 'nginx', revision: '1.10@sha256:1', variable: 'WEB' }];
  const imagesIn = (rendering) =>
    JSON.stringify(objectsOf(rendering)).match(/(?<="(image|reference)":")[^"]*/g);

  test('has the image in every container and volume, under any spelling, and nowhere else', async () => {
    const pod = {
      initContainers: [{ image: 'docker.io/library/nginx:1@sha256:0' }],
      containers: [{ image: 'nginx-exporter:1' }, { image: 'example.com/nginx' }],
      volumes: [{ image: { reference: 'library/nginx:1' } }],
    };
    const rendering = await renderFiles(
      filesOf([
        configMap('a', { image: 'nginx:1' }),
        manifest('batch/v1/CronJob', 'b', {
          spec: { jobTemplate: { spec: job('b', { image: 'nginx' }).spec } },
        }),
        manifest('example.com/v1/Rollout', 'c', { spec: pod }),
      ]),
      { images },
    );
    expect(imagesIn(rendering)).toEqual([
      'nginx:1',
      'nginx:1.10@sha256:1',
      'nginx-exporter:1',
      'example.com/nginx',
      'docker.io/library/nginx:1.10@sha256:1',
      'library/nginx:1.10@sha256:1',
    ]);
  });

  test.each([
    [undefined, '$${WEB}'],
    [{ from: [] }, '${WEB}'],
  ])('fills the variables as text, with substitute %j', async (substitute, escaped) => {
    const text =
      'apiVersion: example.com/v1\nkind: App\nmetadata: {name: a}\nspec:\n- ${WEB}\n- ${WEB_TAG}\n- ${WEB_DIGEST}\n- $${WEB}';
    const rendering = await renderFiles({ 'a.yaml': text }, { images, substitute });
    expect(problemsOf(rendering)).toBe('');
    expect(objectsOf(rendering)[0].spec).toEqual(['nginx:1.10@sha256:1', '1.10', 'sha256:1', escaped]);
  });

  test("fills the variables in a generator's template", async () => {
    const template = {
      apiVersion: 'faros.pusher.com/v1alpha1',
      kind: 'GitTrack',
      metadata: { name: '${name}' },
      spec: { repository: 'https://git.example/r', reference: 'v${WEB_TAG}' },
    };
    const rendering = await renderFiles(
      { 'a.txt': '' },
      { images, generate: { list: [{ name: 'a' }], template } },
    );
    expect(problemsOf(rendering)).toBe('');
    expect(objectsOf(rendering)).toMatchObject([{ spec: { reference: 'v1.10' } }]);
  });

  test('reuses no file after the image has changed', async () => {
    const files = filesOf([deployment('web', { image: 'nginx' })]);
    const first = await renderFiles(files, { images });
    const next = [{ name: 'nginx', revision: '2@sha256:2' }];
    expect(imagesIn(await renderFiles(files, { images: next }, first))).toEqual(['nginx:2@sha256:2']);
  });
});
