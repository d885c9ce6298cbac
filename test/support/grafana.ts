// Runs the Grafana dashboard's queries in Prometheus's own engine, through promtool.
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { run } from '../../hack/processes/processes.ts';

const { panels, templating } = JSON.parse(readFileSync('config/chart/files/grafana-dashboard.json', 'utf8'));

/** Each query, as for "All", with the labels that its legend or variable reads. */
function queries() {
  const ofPanels = panels
    .flatMap(({ targets }) => targets)
    .map(({ expr, legendFormat = '' }) => [expr, legendFormat.match(/(?<=\{\{)\w+/g) ?? []]);
  const ofVariables = templating.list
    .filter(({ type }) => type === 'query')
    .map(({ query }) => /^label_values\((.*), (\w+)\)$/.exec(query))
    .map(([, expr, label]) => [expr, [label]]);
  return [...ofPanels, ...ofVariables].map(([expr, labels]) => ({
    expr: expr.replaceAll('$__rate_interval', '5m').replace(/\$(job|namespace)\b/g, '.*'),
    labels,
  }));
}

/** Checks that every query finds something in a controller's samples. Counters grow by their value each minute. */
export async function expectGrafanaToShow(samples, folder: string) {
  const input_series = samples.map(({ name, labels, value }) => {
    const pairs = Object.entries({ job: 'gittrack', instance: 'pod', ...labels });
    return {
      series: `${name}{${pairs.map(([key, text]) => `${key}=${JSON.stringify(text)}`).join()}}`,
      values: `${value}+${/_(total|bucket|count|sum)$/.test(name) ? value : 0}x5`,
    };
  });
  // A series that lacks the label matches the bare vector, and is dropped.
  const promql_expr_test = queries().map(({ expr, labels }) => ({
    expr: `count((${expr}) ${labels.map((label) => `unless on (${label}) vector(0)`).join(' ')}) > bool 0`,
    eval_time: '5m',
    exp_samples: [{ labels: '{}', value: 1 }],
  }));
  const file = path.join(folder, 'grafana-test.json');
  writeFileSync(file, JSON.stringify({ tests: [{ interval: '1m', input_series, promql_expr_test }] }));
  const { code, stdout, stderr } = await run('promtool', ['test', 'rules', file]);
  expect(code, stdout + stderr).toBe(0);
}
