// Stories about data: claims, a StatefulSet and generated passwords, under all that people and clusters do to them.
//
// The track `root` declares a claim, a ConfigMap of values, a track on a chart's range, and an inner track under one of
// two names. That one reads a chart in Git, with the root's values and with overrides that no track manages.
import fc from 'fast-check';
import { chartFiles, chartTrack } from './charts.ts';
import { GENERATED_LOGIN, statefulSet } from './data.ts';
import { configMap, filesOf, toYaml } from './manifests.ts';
import { volumeClaim } from './pruning.ts';
import { gitTrack } from './tracks.ts';

export const FIRST_TREE = {
  claim: true,
  inner: 'inner-a',
  key: 'db',
  database: true,
  note: 0,
  broken: false,
};

const DATA = toYaml(statefulSet('{{ .Release.Name }}'), GENERATED_LOGIN);

/** Only the middle version has data, so both a step forward and a step back drop it. */
export const VERSIONS = ['1.0.0', '1.1.0', '1.2.0'];
export const publishedChart = (version: string) =>
  chartFiles(
    'ranged',
    { app: configMap('ranged', { version }), ...(version === '1.1.0' && { DATA }) },
    { version },
  );

export function filesOfTree(
  { claim, inner, key, database, note, broken },
  { repository, chartUrl, interval },
) {
  const valuesFrom = ['values', 'overrides'].map((name) => ({ kind: 'ConfigMap', name, optional: true }));
  // The branch spelt in another way gives the track a poll of its own.
  const onChart = { name: inner, repository, reference: 'refs/heads/main', subPath: 'chart', interval };
  const ranged = chartTrack({
    name: 'ranged',
    chart: { repository: chartUrl, name: 'ranged', version: '1.x' },
    interval,
  });
  const objects = [
    configMap('values', { 'values.yaml': `${key}: ${database}` }),
    { ...ranged, kind: 'GitTrack' },
    inner && { ...gitTrack({ ...onChart, helm: { valuesFrom } }), kind: 'GitTrack' },
    claim && volumeClaim('plain'),
  ];
  const templates = {
    app: configMap('{{ .Release.Name }}', { note: `note ${note >> 1}` }),
    data: `{{ if and .Values.${key} (not .Values.stateless) }}\n${DATA}{{ end }}`,
  };
  return {
    root: null,
    ...filesOf(objects.filter(Boolean), 'root'),
    ...(broken && { 'root/broken.yaml': 'kind: [unclosed' }),
    ...chartFiles('app', templates, { folder: 'chart' }),
    'chart/values.yaml': `# note ${note}\n`,
  };
}

const record = (fields, options = {}) => fc.record(fields, { noNullPrototype: true, ...options });
const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));

const change = fc.oneof(
  record({ claim: fc.boolean() }),
  record({ inner: fc.constantFrom('inner-a', 'inner-b', null) }),
  record({ key: fc.constantFrom('db', 'database') }),
  record({ database: fc.boolean() }),
  record({ note: fc.nat(5) }),
  record({ broken: fc.constantFrom(true, false, false) }),
);
const track = fc.constantFrom('root', 'inner-a', 'inner-b', 'ranged');
const policy = fc.constantFrom('Background', 'Foreground', 'Orphan');

const step = weighted(
  [6, record({ commit: fc.array(change, { minLength: 1, maxLength: 3 }), seenFirstBy: track })],
  [1, record({ forcePushBack: fc.constant(true) })],
  [2, record({ overrides: fc.constantFrom('stateless: true', 'stateless: false', null) })],
  [2, record({ versions: fc.subarray(VERSIONS, { minLength: 1 }) })],
  [2, record({ deleteTrack: track, policy })],
  [1, record({ deleteChildren: fc.constant(true), policy })],
  [1, record({ restore: fc.constant(true) })],
  [1, record({ rollBack: track })],
  [2, record({ approve: track })],
  [1, record({ end: fc.constantFrom('stop', 'kill'), downForSteps: fc.nat(2) })],
);

export const dataStory = record({
  /** Of the root, and of the tracks below it. */
  intervals: fc.constantFrom(['1s', '1h'], ['1h', '1s'], ['1h', '1h']),
  steps: fc.array(step, { minLength: 12, maxLength: 12 }),
});
