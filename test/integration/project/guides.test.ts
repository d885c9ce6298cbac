// Plays the example of every page in docs as its reader would. test/support/guides.ts says how to write one.
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { gitEnvironment } from '../../../hack/git-server.ts';
import { output, run } from '../../../hack/processes/processes.ts';
import { startClouds } from '../../support/clouds/index.ts';
import { GUIDE_SERVICES } from '../../support/guide-services.ts';
import { EXAMPLE_URL, exampleIn, outputChecker, readGuide, stepsOf } from '../../support/guides.ts';
import { eventually, useCluster } from '../../support/index.ts';
import { installPolicies } from '../../support/people.ts';
import { builtProgram, programEnvironment } from '../../support/program.ts';

const DOCS = path.resolve(import.meta.dirname, '../../../docs');
const PAGES = readdirSync(DOCS, { recursive: true }).filter(
  (name) => name.endsWith('.md') && exampleIn(path.join(DOCS, name)),
);
/** A reader who is ahead of the controller runs these again. Every other command gets one try. */
const ONLY_LOOKS = /^(kubectl get|gittrack (status|tree|trace)) /;
/** `gittrack sync --wait` prints this only on a slow machine. */
const SLOW_FETCH_NOTE = /^note: the request has no answer yet.*\n/m;

describe('the guides', () => {
  // They share it, so each takes namespaces and ClusterGitTrack names of its own.
  const cluster = useCluster({ controllers: ['persistentvolumeclaim-protection-controller'] });
  let clouds;
  beforeAll(async () => {
    clouds = await startClouds(cluster);
    await Promise.all([installPolicies(cluster), cluster.startController({ env: clouds.env })]);
  });
  afterAll(() => clouds?.stop());

  /** A shell that has gittrack and the cluster, in a folder `deploy` that is yet to be cloned. */
  function openTerminal() {
    const home = mkdtempSync(path.join(cluster.dir, 'reader-'));
    symlinkSync(builtProgram(), path.join(home, 'gittrack'));
    const kubeconfig = path.join(home, 'kubeconfig');
    copyFileSync(cluster.kubeconfig, kubeconfig);
    const env = {
      ...programEnvironment(),
      ...gitEnvironment(),
      PATH: [home, process.env.PATH].join(path.delimiter),
      HOME: home,
      TMPDIR: home,
      KUBECONFIG: kubeconfig,
      GIT_AUTHOR_NAME: 'Ada',
    };
    async function cloneNewRepository(folder: string) {
      const { url } = await cluster.createRepository();
      await output('git', ['-c', 'init.defaultBranch=main', 'clone', url, folder], { cwd: home, env });
      return url;
    }
    const cwd = path.join(home, 'deploy');
    const type = (command: string) => run('sh', ['-c', `exec 2>&1; ${command}`], { cwd, env });
    return { cwd, type, kubeconfig, cloneNewRepository };
  }

  test.concurrent.for(PAGES)('%s works as written', async (name, { onTestFinished }) => {
    const { cwd, type, kubeconfig, cloneNewRepository } = openTerminal();
    const url = await cloneNewRepository('deploy');
    const steps = readGuide(path.join(DOCS, name), {
      [EXAMPLE_URL]: url,
      ...(await GUIDE_SERVICES[name]?.({
        cluster,
        url,
        cwd,
        type,
        kubeconfig,
        cloneNewRepository,
        atEnd: onTestFinished,
      })),
    });
    const checkOutput = outputChecker();
    expect(steps.filter(({ shown }) => shown)).not.toEqual([]);

    async function play(command: string, shown: string) {
      const { code, stdout } = await type(command);
      if (shown) checkOutput(shown, stdout.replace(SLOW_FETCH_NOTE, ''));
      else expect(code, stdout).toBe(0);
    }

    for (const { file, text, command, shown } of steps) {
      if (file) {
        mkdirSync(path.dirname(path.join(cwd, file)), { recursive: true });
        writeFileSync(path.join(cwd, file), text);
        continue;
      }
      let tries = 0;
      const attempt = async () => {
        // Each try starts a program, which takes the processor from the controller that it waits for.
        if (tries++ > 0) await sleep(1000);
        await play(command, shown);
      };
      await eventually(attempt, ONLY_LOOKS.test(command) ? {} : { timeout: 0 }).catch((error) =>
        expect.fail(`$ ${command}\n${error.message}`),
      );
    }
  });
});

test('the examples are found, also each that has a service', () => {
  expect(PAGES).toEqual(expect.arrayContaining(['start/quickstart.md', ...Object.keys(GUIDE_SERVICES)]));
});

describe('a stale guide is noticed', () => {
  test('by its words', () => {
    const check = outputChecker();
    check('Ready:  True\n…\nIn sync: 2', 'Ready: True Path: web In sync: 2\n');
    expect(() => check('Ready: True', 'Ready: False')).toThrow('But it printed');
    expect(() => check('Ready: True', 'Ready: True\nwarning: late')).toThrow('But it printed');
  });

  test('by its commits', () => {
    const check = outputChecker();
    check('at 3b00250', 'at 1111111');
    expect(() => check('at 3b00250', 'at 2222222')).toThrow('the hash shown as 3b00250');
    expect(() => check('at f790fb4', 'at 1111111')).toThrow('different hashes');
  });

  test('by a block that would not be played', () => {
    expect(() => stepsOf('```sh\ngittrack status\n```\n')).toThrow('neither a file nor commands');
  });
});
