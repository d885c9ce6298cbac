import { expect, test } from 'vitest';
import { ChartRuns } from '../../internal/render/helm/chart-runs.ts';

test.each([
  ['{{ include "render" (dict "values" .Values.labels "context" $) }}', false],
  ['{{ fail "set the keys now, or \\"values\\" is empty" }}', false],
  ['{{ `a while ago` }}', false],
  ['{{`{"time":{"from":"now-1h","to":"now"}}`}}', false],
  ['{{ dict "values" (values .Values.labels) }}', true],
  ['{{ printf `"` now `"` }}', true],
  ['{{ tpl "{{ printf \\"%s\\" now \\"x\\" }}" . }}', true],
  ['{{ tpl `{{ randAlpha 3 }}` . }}', true],
])('whether %s needs a second run of helm: %s', (template, mayDiffer) => {
  const runs = new ChartRuns();
  runs.scan(template);
  expect(runs.isRandom || runs.readsClock).toBe(mayDiffer);
});
