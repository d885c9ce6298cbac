// Runs the shell commands of the CI jobs in docs/deploying/previews.md.
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { load } from 'js-yaml';
import { expect, test } from 'vitest';
import { gitEnvironment } from '../../../hack/git-server.ts';
import { run } from '../../../hack/processes/processes.ts';
import { folderWith } from '../../support/charts.ts';
import { configMap, filesOf } from '../../support/index.ts';
import { listen } from '../../support/network.ts';
import { checkoutWith, trackOn, treeOf } from '../../support/previews.ts';
import { builtProgram } from '../../support/program.ts';

const page = readFileSync(path.resolve(import.meta.dirname, '../../../docs/deploying/previews.md'), 'utf8');
const [github, gitlab] = [...page.split('## In CI')[1].matchAll(/^```yaml\n(.*?)^```/gms)].map(([, job]) =>
  load(job),
);

const CASES = [
  {
    change: filesOf([configMap('a', { key: 'new' })], 'web'),
    passes: true,
    title: '### gittrack: 1 to update',
  },
  { change: { 'web/configmap-a.yaml': 'kind: [' }, passes: false, title: '### gittrack: 2 errors' },
];

/** A runner's clone of a branch with this change, and whether the scripts all pass there. */
async function runJob(scripts: string[], change, variables) {
  const { git } = await checkoutWith(
    { ...treeOf(trackOn('web')), ...filesOf([configMap('a')], 'web') },
    change,
  );
  await git('switch', '--create', 'topic');
  await git('commit', '-am', 'change');
  const temp = folderWith({});
  await git('clone', '.', path.join(temp, 'clone'));
  symlinkSync(builtProgram(), path.join(temp, 'gittrack'));
  writeFileSync(path.join(temp, 'gh'), '#!/bin/sh\necho "$1 $2 $3" | cat - "$5" > "$TMPDIR/posted"\n', {
    mode: 0o755,
  });
  const env = {
    ...gitEnvironment(),
    PATH: [temp, process.env.PATH].join(path.delimiter),
    TMPDIR: temp,
    ...variables(temp),
  };
  const codes = [];
  for (const script of scripts.filter((one) => !one.startsWith('npm install')))
    codes.push((await run('bash', ['-e', '-c', script], { cwd: path.join(temp, 'clone'), env })).code);
  return { temp, passes: codes.every((code) => code === 0) };
}

test.for(CASES)('the job for GitHub posts "$title"', async ({ change, passes, title }) => {
  const scripts = github.jobs.preview.steps.flatMap((step) => step.run ?? []);
  const job = await runJob(scripts, change, (temp) => ({
    GITHUB_BASE_REF: 'main',
    NUMBER: '7',
    RUNNER_TEMP: temp,
    GITHUB_STEP_SUMMARY: path.join(temp, 'summary'),
  }));
  const [posted, summary] = ['posted', 'summary'].map((name) =>
    readFileSync(path.join(job.temp, name), 'utf8'),
  );
  expect([job.passes, posted, summary.split('\n')[0]]).toEqual([passes, `pr comment 7\n${summary}`, title]);
});

test.for(CASES)('the job for GitLab posts "$title"', async ({ change, passes, title }) => {
  const notes = [];
  const server = http.createServer(async (request, response) => {
    const body = new URLSearchParams(await text(request)).get('body');
    notes.push([request.url, request.headers['private-token'], body.split('\n')[0]]);
    response.writeHead(201).end();
  });
  const port = await listen(server);
  const job = await runJob(gitlab.preview.script, change, () => ({
    CI_API_V4_URL: `http://127.0.0.1:${port}`,
    CI_MERGE_REQUEST_TARGET_BRANCH_NAME: 'main',
    CI_MERGE_REQUEST_PROJECT_ID: '3',
    CI_MERGE_REQUEST_IID: '7',
    PREVIEW_TOKEN: 'token',
  }));
  expect([job.passes, notes]).toEqual([passes, [['/projects/3/merge_requests/7/notes', 'token', title]]]);
});
