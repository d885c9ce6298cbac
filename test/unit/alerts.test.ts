import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Metrics } from '../../controllers/shared/events/metrics.ts';
import { run } from '../../hack/processes/processes.ts';

const RULES = 'config/prometheus/alerts.yaml';

async function promtool(...args: string[]) {
  const { code, stdout, stderr } = await run('promtool', args).catch((error) => {
    throw new Error(
      'The alert rules were not checked: promtool could not be fetched, as printed at the start.',
      { cause: error },
    );
  });
  expect(code, stdout + stderr).toBe(0);
}

test('the alert rules are valid', () => promtool('check', 'rules', '--lint-fatal', RULES));

test('each alert fires when it should, and only then', () =>
  promtool('test', 'rules', 'test/fixtures/alerts-test.yaml'));

test('the alert rules name only metrics that the controller has', () => {
  const { registry } = new Metrics({ isLeader: () => true, tracks: () => [], children: () => [] });
  const named = readFileSync(RULES, 'utf8').match(/\b(gittrack|faros)_\w+/g);
  expect(named.filter((name) => !registry.getSingleMetric(name))).toEqual([]);
});
