// Each build happens in a copy of the checkout, whose own dist/ other tests are running.
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { gitEnvironment } from '../../../hack/git-server.ts';
import { output } from '../../../hack/processes/processes.ts';
import { configMap, filesOf, ref, useCluster } from '../../support/index.ts';
import { startCommand } from '../../support/pods.ts';

const cluster = useCluster();
const { name, version } = JSON.parse(readFileSync('package.json', 'utf8'));
const scratch = () => mkdtempSync(path.join(cluster.dir, 'package-'));

/** The user's npm settings and cache, without what an outer `npm test` adds, such as the checkout's own tools. */
function npmEnvironment() {
  const inherited = Object.entries(process.env).filter(
    ([key]) => !/^(NODE_ENV|npm_(?!config_(cache|registry|userconfig)$).*)$/.test(key),
  );
  return {
    ...Object.fromEntries(inherited),
    PATH: process.env.PATH.split(path.delimiter)
      .filter((folder) => !folder.endsWith('node_modules/.bin'))
      .join(path.delimiter),
    npm_config_prefer_offline: 'true',
    npm_config_audit: 'false',
    npm_config_update_notifier: 'false',
    // With no headers there, ssh2's optional native parts fail at once, instead of downloading them and compiling.
    npm_package_config_node_gyp_nodedir: scratch(),
    npm_config_nodedir: scratch(),
  };
}
const npm = (cwd: string, ...args: string[]) => output('npm', args, { cwd, env: npmEnvironment() });

function copyOfCheckout(
  entries = readdirSync('.').filter((entry) => !['node_modules', 'dist', '.git'].includes(entry)),
) {
  const folder = scratch();
  for (const entry of entries) cpSync(entry, path.join(folder, entry), { recursive: true });
  return folder;
}

async function expectSync(command: string[], files = filesOf([configMap('a')]), env = {}) {
  const namespace = await cluster.createNamespace();
  const controller = await startCommand(cluster, [...command, `--namespace=${namespace}`], env);
  try {
    await cluster.waitReady(
      await cluster.createTrack({ namespace, repository: await cluster.createRepository(files) }),
    );
    await cluster.client.get(ref('ConfigMap', namespace, 'a'));
  } finally {
    expect(await controller.stop()).toBe(0);
  }
  expect(controller.complaints()).toEqual([]);
}

/** Installs globally, as the docs say, and uses the result. */
async function expectInstallable(source: string) {
  const prefix = scratch();
  await npm(prefix, 'install', '--global', `--prefix=${prefix}`, source);
  const [bin, folder] = [path.join(prefix, 'bin'), path.join(prefix, 'lib/node_modules', name)];
  const bytesOnDisk = readdirSync(prefix, { recursive: true })
    .map((file) => statSync(path.join(prefix, file)).blocks * 512)
    .reduce((sum, bytes) => sum + bytes);
  expect(bytesOnDisk).toBeLessThan(25e6);
  // Every package is bundled, so one that comes along belongs in devDependencies.
  expect(readdirSync(folder)).not.toContain('node_modules');

  expect(await output(path.join(bin, 'kubectl-gittrack'), ['--version'])).toBe(`${version}\n`);
  expect(await output(path.join(bin, 'gittrack'), ['install', '--export'], { cwd: scratch() })).toContain(
    'kind: Deployment',
  );
  const notices = readFileSync(path.join(folder, 'dist/THIRD-PARTY-LICENSES.txt'), 'utf8');
  for (const bundled of [
    '@kubernetes/client-node',
    'isomorphic-git',
    'js-yaml',
    'winston',
    'ssh2',
    'zod',
    'preact',
    '@dagrejs/dagre',
  ])
    expect(notices).toContain(`\n${bundled} `);
  expect(readdirSync(path.join(folder, 'dist/page'))).toContain('index.html');
  await expectSync([path.join(bin, 'gittrack'), 'controller']);
}

/** Carries out the Dockerfile with a folder in place of each stage's file system, and this machine's Node as its base. */
async function buildImage() {
  const [everything, ...allowed] = readFileSync('.dockerignore', 'utf8').trim().split('\n');
  expect(everything).toBe('*');
  const context = copyOfCheckout(allowed.map((line) => line.slice(1)));
  const stages = new Map();
  let stage;
  const inside = ({ root, workdir }, file: string) => path.join(root, path.resolve(workdir, file));

  function copy(words: string[]) {
    const from = words[0].startsWith('--from=') && stages.get(words.shift().slice('--from='.length));
    const target = inside(stage, words.pop());
    for (const source of words.map((word) => path.join(from ? from.root : context, word))) {
      const destination = statSync(source).isDirectory() ? target : path.join(target, path.basename(source));
      cpSync(source, destination, { recursive: true, verbatimSymlinks: true });
    }
  }

  for (const line of readFileSync('Dockerfile', 'utf8')
    .replaceAll('\\\n', '')
    .match(/^[A-Z].*/gm)) {
    const [instruction, ...words] = line.split(' ');
    const rest = words.join(' ');
    if (instruction === 'FROM')
      stages.set(words[2], (stage = { root: scratch(), workdir: '/', base: words[0] }));
    else if (instruction === 'WORKDIR') mkdirSync(inside(stage, (stage.workdir = rest)));
    else if (instruction === 'COPY') copy(words);
    else if (instruction === 'RUN')
      await output('sh', ['-c', rest], { cwd: inside(stage, '.'), env: npmEnvironment() });
    else if (['ENV', 'USER', 'EXPOSE', 'ENTRYPOINT', 'CMD'].includes(instruction)) stage[instruction] = rest;
    else throw new Error(`Teach this test the instruction ${instruction}`);
  }
  return stage;
}

describe.concurrent('outside the checkout, the controller syncs a repository', { timeout: 400_000 }, () => {
  test('installed from `npm pack`', async () => {
    const source = copyOfCheckout();
    symlinkSync(path.resolve('node_modules'), path.join(source, 'node_modules'));
    await npm(source, 'pack');
    await expectInstallable(path.join(source, `${name}-${version}.tgz`));
  });

  test('installed globally from a git URL', async () => {
    const source = copyOfCheckout();
    for (const args of ['init --quiet', 'add --all', 'commit --quiet --message=Release'])
      await output('git', args.split(' '), { cwd: source, env: gitEnvironment() });
    await expectInstallable(`git+${pathToFileURL(source)}`);
  });

  test("built by the Dockerfile's steps, with the image's own kustomize and helm", async () => {
    const { root, base, USER, ENTRYPOINT, CMD } = await buildImage();
    expect(base).toMatch(/^node:24-/);
    expect(USER).toMatch(/^[1-9]\d*:\d+$/);
    expect(existsSync(path.join(root, 'app/node_modules'))).toBe(false);
    const PATH = path.join(root, 'usr/local/bin');
    expect(await output(path.join(PATH, 'helm'), ['version'])).toContain('Version');

    symlinkSync(process.execPath, path.join(PATH, 'node'));
    const command = [...JSON.parse(ENTRYPOINT), ...JSON.parse(CMD)].map((word) =>
      word.startsWith('/') ? root + word : word,
    );
    const files = { ...filesOf([configMap('a')]), 'kustomization.yaml': 'resources: [configmap-a.yaml]\n' };
    await expectSync(command, files, { PATH });
  });
});
