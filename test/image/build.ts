// Builds the real Dockerfile with buildah, which needs no engine, cgroups or registry of images.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { findOnPath, output } from '../../hack/processes/processes.ts';
import { toolsFolder } from '../../hack/tools/index.ts';
import { PACKAGE_MANAGERS } from '../../hack/tools/package-managers.ts';
import { RENDER_TOOLS } from '../../hack/tools/releases.ts';

const [, BASE, NODE, SUITE] = /^FROM (node:(\d+)-(\w+)-slim)$/m.exec(readFileSync('Dockerfile', 'utf8'));

/** Says what the machine lacks, before minutes of work. Returns what fetches Node. */
function checkMachine() {
  if (process.getuid() !== 0) throw new Error('The image is built and run with chroot, so run this as root.');
  for (const program of ['buildah', 'mmdebstrap'])
    if (!findOnPath(program)) throw new Error(`${program} is missing: run \`apt-get install ${program}\`.`);
  const conda = PACKAGE_MANAGERS.find(({ packages, program }) => packages === 'conda' && findOnPath(program));
  if (!conda) throw new Error(`Node ${NODE} comes from conda-forge: install micromamba.`);
  return conda;
}

/** Debian's essential packages, Node and the user `node`. Like the real base, it has no CA bundle, git or curl. */
async function buildStandIn(buildah, folder: string) {
  const conda = checkMachine();
  const node = path.join(folder, 'node');
  const container = await buildah('from', 'scratch');
  const root = await buildah('mount', container);
  await Promise.all([
    output('mmdebstrap', ['--quiet', '--variant=essential', SUITE, root]),
    conda.unpack([`nodejs=${NODE}`], { target: node, cache: path.join(folder, 'conda') }, process.env),
  ]);
  for (const unwanted of ['ssl', 'include']) rmSync(path.join(node, unwanted), { recursive: true });
  await buildah('copy', container, node, '/opt/node');
  const script = `ln -s /opt/node/bin/node /opt/node/bin/npm /usr/local/bin &&
    echo node:x:1000: >>/etc/group && echo node:x:1000:1000::/home/node:/bin/bash >>/etc/passwd &&
    install -d -o 1000 -g 1000 /home/node`;
  await output('chroot', [root, 'sh', '-c', script]);
  const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
  await buildah('config', `--env=PATH=${PATH}`, container);
  await buildah('commit', '--rm', '--quiet', container, `docker.io/library/${BASE}`);
}

/** Lends the build stage this machine's npm registry, its packages, and its programs for rendering. */
async function volumesForBuild(folder: string) {
  const setting = async (name: string) => (await output('npm', ['config', 'get', name])).trim();
  const [tools, cache, npmrc] = [
    await toolsFolder(RENDER_TOOLS),
    await setting('cache'),
    path.join(folder, 'npmrc'),
  ];
  const authorities = process.env.NODE_EXTRA_CA_CERTS;
  const settings = [`registry=${await setting('registry')}`, 'prefer-offline=true', 'update-notifier=false'];
  writeFileSync(npmrc, [...settings, ...(authorities ? ['cafile=/root/ca.pem'] : [])].join('\n'));
  mkdirSync(cache, { recursive: true });
  return [
    `${npmrc}:/root/.npmrc:ro`,
    `${cache}:/root/.npm`,
    `${tools}:/root/.cache/gittrack/${path.basename(tools)}:ro`,
    ...(authorities ? [`${authorities}:/root/ca.pem:ro`] : []),
  ].map((volume) => `--volume=${volume}`);
}

/** Returns the image's file system as a folder, and its settings. All is kept in `folder`. */
export async function buildImage(folder: string) {
  const storage = ['--storage-driver=vfs', `--root=${folder}/storage`, `--runroot=${folder}/run`];
  const buildah = async (...args: string[]) =>
    (await output('buildah', [...storage, ...args], { env: { ...process.env, TMPDIR: folder } })).trim();
  await buildStandIn(buildah, folder);
  const volumes = await volumesForBuild(folder);
  await buildah('build', '--isolation=chroot', '--pull-never', ...volumes, '--tag=gittrack:local', '.');
  const { OCIv1 } = JSON.parse(await buildah('inspect', '--type=image', 'gittrack:local'));
  const root = await buildah('mount', await buildah('from', '--pull-never', 'gittrack:local'));
  return { root, config: OCIv1.config };
}
