import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { output, temporaryFolder } from '../../hack/processes/processes.ts';
import { toolsFolder } from '../../hack/tools/index.ts';
import { parseKubernetesVersion } from '../../hack/tools/kubernetes-version.ts';
import { RELEASES } from '../../hack/tools/releases.ts';

const DOWNLOADS = Object.keys(RELEASES).filter((tool) => RELEASES[tool].download);
const script = (body) => `#!/bin/sh\n${body}\n`;
const sha256 = (content) => createHash('sha256').update(content).digest('hex');
const pathOf = (url) => new URL(url).pathname;

function writeProgram(file, body) {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, script(body), { mode: 0o755 });
}

/** A local server laid out as the projects' download sites, whose programs print their own names. */
async function setUp() {
  const folder = temporaryFolder('test');
  const files = new Map();
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    // GitHub redirects every download.
    if (!request.url.startsWith('/moved'))
      return response.writeHead(302, { location: `/moved${request.url}` }).end();
    const content = files.get(request.url.slice('/moved'.length));
    response.writeHead(content ? 200 : 404).end(content);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => (server.close().closeAllConnections(), folder.remove()));

  const local = (url) => `http://127.0.0.1:${server.address().port}${pathOf(url)}`;
  const releases = { ...RELEASES };
  for (const tool of DOWNLOADS) {
    const { url, checksumUrl, member } = RELEASES[tool].download;
    let content = script(`echo ${tool}`);
    let checksums = sha256(content);
    if (member) {
      writeProgram(path.join(folder.path, member), `echo ${tool}`);
      await output('tar', ['-czf', 'archive', member], { cwd: folder.path });
      content = readFileSync(path.join(folder.path, 'archive'));
      checksums = `${sha256('other')}  other.zip\n${sha256(content)}  ${path.basename(url)}\n`;
    }
    files.set(pathOf(url), content).set(pathOf(checksumUrl), checksums);
    releases[tool] = {
      ...RELEASES[tool],
      download: { url: local(url), checksumUrl: local(checksumUrl), member },
    };
  }

  const messages = [];
  const env = { XDG_CACHE_HOME: path.join(folder.path, 'cache'), PATH: path.join(folder.path, 'bin') };
  const install = (tools) => toolsFolder(tools, { env, releases, progress: (line) => messages.push(line) });
  const cached = () => readdirSync(path.join(env.XDG_CACHE_HOME, 'gittrack'), { recursive: true }).slice(1);
  return { env, files, requests, messages, install, cached };
}

const says = async (folder, tool) => (await output(path.join(folder, tool), [])).trim();

test('with no conda, each tool is downloaded once, and only when it is asked for', async () => {
  const { install, requests, messages } = await setUp();
  expect(readdirSync(await install(['kubectl']))).toEqual(['kubectl']);
  expect(messages[0]).toMatch(/^Downloading kubectl/);
  const folder = await install(DOWNLOADS);
  for (const tool of DOWNLOADS) expect(await says(folder, tool)).toBe(tool);
  expect(requests.filter((url) => url === pathOf(RELEASES.kubectl.download.url))).toHaveLength(1);
  requests.length = 0;
  expect(await install(DOWNLOADS)).toBe(folder);
  expect(requests).toEqual([]);
});

test('installations at the same time all succeed, and leave only the tools', async () => {
  const { install, cached } = await setUp();
  const folders = await Promise.all([1, 2, 3].map(() => install(DOWNLOADS)));
  expect(new Set(folders).size).toBe(1);
  expect(
    cached()
      .map((file) => path.basename(file))
      .sort(),
  ).toEqual([...DOWNLOADS].sort());
});

test.each([
  ['differs from its checksum', 'url', script('echo altered'), /has the checksum \w+, but should have/],
  ['has no checksum', 'checksumUrl', '<html>Log in</html>', /has no checksum for kubectl/],
  ['is missing', 'url', undefined, /Could not install kubectl: .*HTTP 404.*GITTRACK_BINARIES/],
])('a download that %s is refused, and nothing is cached', async (_name, field, content, message) => {
  const { install, files, cached } = await setUp();
  files.set(pathOf(RELEASES.kubectl.download[field]), content);
  await expect(install(['kubectl'])).rejects.toThrow(message);
  expect(cached()).toEqual([]);
});

test('conda-forge goes before downloads, through the first manager that works', async () => {
  const { env, install, requests, messages } = await setUp();
  writeProgram(path.join(env.PATH, 'micromamba'), 'echo no network >&2; exit 1');
  writeProgram(
    path.join(env.PATH, 'conda'),
    `PATH=/usr/bin:/bin; mkdir -p "$5/bin"; printf '#!/bin/sh\\necho %s' "$*" > "$5/bin/helm"; chmod +x "$5/bin/helm"`,
  );
  expect(await says(await install(['helm']), 'helm')).toContain(
    `--override-channels -c conda-forge ${RELEASES.helm.conda}`,
  );
  expect(messages.join('\n')).toContain('no network');
  expect(requests).toEqual([]);
  expect(await says(await install(['etcd']), 'etcd')).toBe('etcd');
});

test('a program that needs libraries runs from the cache with them, and without a package it is named', async () => {
  const { env, install } = await setUp();
  await expect(install(['sshd'])).rejects.toThrow('Could not install sshd: no package manager gave it');
  writeProgram(
    path.join(env.PATH, 'conda'),
    `PATH=/usr/bin:/bin; mkdir -p "$5/bin" "$5/lib"; cd "$5"; echo library > lib/file
     printf '#!/bin/sh\\ncat "$LD_LIBRARY_PATH/file"' > bin/ssh-keygen; chmod +x bin/ssh-keygen`,
  );
  expect(await says(await install(['ssh-keygen']), 'ssh-keygen')).toBe('library');
});

test('the version of Kubernetes is a setting, and a wrong one is refused with the choices', () => {
  expect(parseKubernetesVersion('1.30')).toEqual({ release: '1.30.3', minor: 30 });
  expect(parseKubernetesVersion('')).toEqual(parseKubernetesVersion(undefined));
  for (const setting of ['1.29', '1.3', 'latest'])
    expect(() => parseKubernetesVersion(setting)).toThrow(`is "${setting}", but must be one of 1.30, 1.31,`);
});

test('GITTRACK_BINARIES is used as it is, and what it lacks is named', async () => {
  const { env, install, requests } = await setUp();
  env.GITTRACK_BINARIES = env.PATH;
  writeProgram(path.join(env.PATH, 'kubectl'), '');
  expect(await install(['kubectl'])).toBe(env.PATH);
  await expect(install(['etcd', 'kubectl', 'helm'])).rejects.toThrow('which lacks etcd, helm.');
  expect(requests).toEqual([]);
});
