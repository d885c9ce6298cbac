/**
 * The three clouds, on loopback. A program that has `clouds.env` reaches them by their real names, through a proxy that
 * answers every request itself and forwards none. AWS is moto. The others are written from their documentation. All of
 * them have the real API server check a ServiceAccount's token.
 *
 *   clouds.requests          `{ host, path, authorization, status }` of each
 *   clouds.granted           `{ cloud, account, audience }` of each exchange that has worked
 *   clouds.refused           the accounts that no cloud trusts, as `namespace/name`
 *   clouds.lifetime          of new tokens, in seconds
 *   clouds.programs          a folder with `az` and `gcloud`, as a person who is logged in has them
 */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { loopbackCertificate } from '../../../hack/certificate.ts';
import { folderWith } from '../charts.ts';
import { awsHosts } from './aws.ts';
import { azureHosts } from './azure.ts';
import { gcpHosts } from './gcp.ts';

/** Sends the request on to a server on loopback, and returns its answer. */
async function forward(to: string, { method, headers, body }) {
  const request = http.request(to, { method, headers }).end(body);
  const [response] = await once(request, 'response');
  return { status: response.statusCode, headers: response.headers, body: await buffer(response) };
}

/** @param backends `registry` and `moto` are the addresses of real servers, where a test needs them. */
export async function startClouds(cluster, backends: { registry?: string; moto?: string } = {}) {
  const tokens = new Map<string, string>();
  const clouds = {
    requests: [],
    granted: [],
    refused: new Set<string>(),
    lifetime: 3600,
    forward,
    backends,
    issue(purpose: string) {
      const token = `cloud-token-${randomUUID()}`;
      tokens.set(token, purpose);
      return token;
    },
    opens: (token: string, purpose: string) => tokens.get(token) === purpose,
    async trusts(cloud: string, token: string, audience: string) {
      const { status } = await cluster.client.request('POST', '/apis/authentication.k8s.io/v1/tokenreviews', {
        body: { spec: { token, audiences: [audience] } },
      });
      const account = status.authenticated && status.user.username.split(':').slice(2).join('/');
      return Boolean(
        account && !clouds.refused.has(account) && clouds.granted.push({ cloud, account, audience }),
      );
    },
    toRegistry: (request) =>
      forward(`http://${backends.registry}${request.path}`, {
        ...request,
        headers: { accept: request.headers.accept ?? '*/*' },
      }),
    /** The last part of the repository's path is its name on the cluster's Git server. */
    toGit: (request) =>
      forward(cluster.git.url + /\/[^/]+\/(info\/refs|git-upload-pack).*/.exec(request.path)[0], request),
  };
  const hosts = { ...awsHosts(clouds), ...azureHosts(clouds), ...gcpHosts(clouds) };
  const certificate = loopbackCertificate(Object.keys(hosts));

  async function answer(incoming, response) {
    const { method, headers, url: path } = incoming;
    const [host, authorization = '', body] = [
      headers.host.replace(/:443$/, ''),
      headers.authorization,
      await buffer(incoming),
    ];
    const [scheme, value = ''] = authorization.split(' ');
    const request = {
      ...{ method, headers, path, body, form: new URLSearchParams(body.toString()) },
      bearer: scheme === 'Bearer' ? value : '',
      basic: scheme === 'Basic' ? /^([^:]*):(.*)/s.exec(atob(value)).slice(1) : [],
    };
    const {
      status = 200,
      headers: given = {},
      json,
      body: bytes,
    } = (await hosts[host]?.(request)) ?? { status: 404 };
    clouds.requests.push({ host, path, authorization, status });
    response.writeHead(status, json ? { ...given, 'content-type': 'application/json' } : given);
    response.end(json ? JSON.stringify(json) : bytes);
  }

  // A backend may stop before the controller does.
  const front = https.createServer(certificate, (...args) => answer(...args).catch(() => args[1].destroy()));
  const sockets = new Set();
  const proxy = http.createServer((_, response) => response.writeHead(502).end());
  proxy.on('connect', (_, socket) => {
    sockets.add(socket.on('error', () => undefined));
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    front.emit('connection', socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');

  const expiry = new Date(Date.now() + 86_400_000);
  const printing = (value) => `echo '${JSON.stringify(value)}'`;
  const azureToken = (scope) =>
    printing({ accessToken: clouds.issue(`${scope}/.default`), expires_on: Math.floor(+expiry / 1000) });
  const programs = folderWith({
    'ca.pem': certificate.cert,
    az: `#!/bin/sh\ncase "$*" in *vault*) ${azureToken('https://vault.azure.net')};; *) ${azureToken('https://containerregistry.azure.net')};; esac\n`,
    gcloud: `#!/bin/sh\n[ "$CLOUDSDK_CORE_CHECK_GCE_METADATA" = false ] && ${printing({ credential: { access_token: clouds.issue('google'), token_expiry: expiry } })}\n`,
  });
  for (const name of ['az', 'gcloud']) chmodSync(path.join(programs, name), 0o755);

  const address = `http://127.0.0.1:${proxy.address().port}`;
  return Object.assign(clouds, {
    programs,
    env: {
      https_proxy: address,
      no_proxy: '127.0.0.1,localhost',
      SSL_CERT_FILE: path.join(programs, 'ca.pem'),
    },
    stop() {
      proxy.close();
      for (const socket of sockets) socket.destroy();
    },
  });
}
