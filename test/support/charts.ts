// Charts, and the real places that they are published in: a repository that `helm repo index` fills, and a registry.
import { hash, randomUUID, sign, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { dump } from 'js-yaml';
import { loopbackCertificate } from '../../hack/certificate.ts';
import { output, temporaryFolder } from '../../hack/processes/processes.ts';
import { runRegistry } from '../../hack/processes/registry.ts';
import { manifest, toYaml } from './manifests.ts';

export const LOGIN = { username: 'reader', password: 'open-sesame' };
const HTPASSWD = 'reader:$2a$10$J7YMrhbScIlY1gUNXja4r.gS/abZWYBKzRBxSefTyyG.MDfHmx1Tu';
const BASIC = `Basic ${btoa(`${LOGIN.username}:${LOGIN.password}`)}`;

/** A chart's files. Each of `templates` is a text, or an object whose strings may hold `{{ … }}` without quotes in it. */
export function chartFiles(
  name: string,
  templates,
  { version = '1.0.0', folder = '', values = {}, ...chart } = {},
) {
  const files = {
    'Chart.yaml': toYaml({ apiVersion: 'v2', name, version, ...chart }),
    'values.yaml': toYaml(values),
    ...Object.fromEntries(
      Object.entries(templates).map(([file, content]) => [
        file.includes('/') ? file : `templates/${file}.yaml`,
        typeof content === 'string' ? content : dump(content, { lineWidth: -1 }),
      ]),
    ),
  };
  return Object.fromEntries(Object.entries(files).map(([file, text]) => [path.join(folder, file), text]));
}

export function folderWith(files): string {
  const folder = temporaryFolder('files').path;
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content);
  }
  return folder;
}

/** A folder of the checkout, as files for a commit. */
export function filesUnder(folder: string) {
  const paths = readdirSync(folder, { recursive: true }).map((name) => path.join(folder, name));
  return Object.fromEntries(
    paths.filter((file) => statSync(file).isFile()).map((file) => [file, readFileSync(file, 'utf8')]),
  );
}

/** Runs a tool that must see none of the user's settings. */
export function tool(program: string, args: string[], { env = {}, ...options } = {}) {
  return output(program, args, {
    ...options,
    env: { PATH: process.env.PATH, HOME: (home ??= folderWith({})), ...env },
  });
}
let home: string;

/** Returns the archive's path. */
export async function packageChart(files, destination = folderWith({})): Promise<string> {
  return /saved it to: (.*)/.exec(await tool('helm', ['package', folderWith(files), '-d', destination]))[1];
}

async function listenOnLoopback(server: http.Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

/** Serves a folder, with ETags. `intercept` gets each request first, and returns true if it has answered. */
export async function startFileServer({ withLogin = false } = {}) {
  const dir = folderWith({});
  const server = http.createServer((request, response) => {
    const { url, headers } = request;
    response.on('finish', () => site.requests.push({ url, headers, status: response.statusCode }));
    if (site.intercept?.(request, response)) return;
    const file = path.join(dir, new URL(url, site.url).pathname);
    if (withLogin && headers.authorization !== BASIC) return response.writeHead(401).end();
    if (!existsSync(file)) return response.writeHead(404).end();
    const bytes = readFileSync(file);
    const etag = `"${hash('sha1', bytes)}"`;
    response.writeHead(headers['if-none-match'] === etag ? 304 : 200, { etag }).end(bytes);
  });
  const site = {
    dir,
    url: await listenOnLoopback(server),
    requests: [],
    intercept: undefined,
    put(name, content) {
      mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
      writeFileSync(path.join(dir, name), content);
    },
    async publish(files, ...indexFlags) {
      const archive = await packageChart(files, dir);
      await tool('helm', ['repo', 'index', dir, ...indexFlags]);
      return archive;
    },
    stop: () => void server.close().closeAllConnections(),
  };
  return site;
}

/** Grants whatever is asked for to whoever has the login, in tokens that the registry checks. */
async function startTokenService({ cert, key }) {
  const encoded = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const server = http.createServer(({ url, headers }, response) => {
    if (headers.authorization !== BASIC) return response.writeHead(401).end();
    const scopes = new URL(url, 'http://host').searchParams.getAll('scope').map((scope) => scope.split(':'));
    const access = scopes.map(([type, name, actions]) => ({ type, name, actions: actions.split(',') }));
    const claims = { iss: 'tests', aud: 'registry', exp: Math.floor(Date.now() / 1000) + 3600, access };
    const body = `${encoded({ alg: 'ES256', x5c: [new X509Certificate(cert).raw.toString('base64')] })}.${encoded(claims)}`;
    const signature = sign('sha256', Buffer.from(body), { key, dsaEncoding: 'ieee-p1363' });
    response.end(JSON.stringify({ token: `${body}.${signature.toString('base64url')}` }));
  });
  return { server, realm: await listenOnLoopback(server) };
}

/** `auth` is `basic`, which comes with TLS, or `token`. `notify` is an endpoint for its events. */
export async function startRegistry({ auth, notify } = {}) {
  const certificate = loopbackCertificate();
  const dir = folderWith({ 'cert.pem': certificate.cert, 'key.pem': certificate.key, htpasswd: HTPASSWD });
  const inDir = (name) => path.join(dir, name);
  const tokens = auth === 'token' ? await startTokenService(certificate) : undefined;
  const hasTls = auth === 'basic';
  const config = {
    ...(notify && { notifications: { endpoints: [{ name: 'tests', timeout: '10s', ...notify }] } }),
    ...(hasTls && { auth: { htpasswd: { realm: 'tests', path: inDir('htpasswd') } } }),
    ...(tokens && {
      auth: {
        token: {
          realm: tokens.realm,
          service: 'registry',
          issuer: 'tests',
          rootcertbundle: inDir('cert.pem'),
        },
      },
    }),
  };
  const tls = hasTls ? { certificate: inDir('cert.pem'), key: inDir('key.pem') } : undefined;
  const { host, storage, stop } = await runRegistry(dir, { tls, config });

  const login = auth ? ['--username', LOGIN.username, '--password', LOGIN.password] : [];
  const flags = [...login, ...(hasTls ? ['--ca-file', inDir('cert.pem')] : ['--plain-http'])];
  return {
    host,
    url: `oci://${host}`,
    ca: certificate.cert,
    storage,
    push: async (files, folder = 'charts') =>
      tool('helm', ['push', await packageChart(files), `oci://${host}/${folder}`, ...flags]),
    /** Pushes new content as `name:tag`, and returns its `tag@digest`. */
    async pushImage(image: string) {
      const cwd = folderWith({ layer: randomUUID() });
      const said = await tool('oras', ['push', `${host}/${image}`, 'layer', ...flags], { cwd });
      return `${image.replace(/.*:/, '')}@${/Digest: (\S+)/.exec(said)[1]}`;
    },
    deleteTag: (name: string, tag: string) =>
      rmSync(path.join(storage, `docker/registry/v2/repositories/${name}/_manifests/tags/${tag}`), {
        recursive: true,
      }),
    async stop() {
      tokens?.server.close().closeAllConnections();
      await stop();
    },
  };
}

/** A track that has only a chart. */
export function chartTrack({ name = 'app', namespace, chart, helm = {}, ...spec }) {
  return manifest(
    namespace ? 'GitTrack' : 'ClusterGitTrack',
    { name, namespace },
    { spec: { helm: { chart, ...helm }, ...spec } },
  );
}
