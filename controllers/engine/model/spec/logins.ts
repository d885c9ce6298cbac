// The forms in which a Secret may hold the login of a chart repository, a registry or a GitHub App.
import * as z from 'zod';
import { serverOf } from '../../../../internal/hosts.ts';
import { tryParseJson } from '../../../../internal/json.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import type { Credentials, GitHubApp, Remote } from '../../../../internal/sources/remote.ts';

export const DOCKER_CONFIG = '.dockerconfigjson';

const text = z.string().optional();
const dockerConfig = z.object({
  auths: z.record(z.string(), z.object({ auth: text, username: text, password: text, registrytoken: text })),
});

/** Docker Hub goes by several names. */
const locationOf = (url: string) =>
  `${url
    .trim()
    .toLowerCase()
    .replace(/^\w+:\/\//, '')
    .replace(/^(index|registry-1)\.docker\.io/, 'docker.io')
    .replace(/(\/v[12])?\/*$/, '')}/`;

function dockerLogin(config: string, url: string, title: string): Credentials {
  const auths = dockerConfig.safeParse(tryParseJson(config)).data?.auths;
  if (!auths)
    throw new Error(
      `${DOCKER_CONFIG} in the ${title} is not a Docker configuration: make it with kubectl create secret docker-registry`,
    );
  const [, entry] =
    Object.entries(auths)
      .filter(([server]) => locationOf(url).startsWith(locationOf(server)))
      .sort(([a], [b]) => b.length - a.length)[0] ?? [];
  if (!entry) throw new Error(`the ${title} has no login for ${displayUrl(url)}: add one`);
  if (entry.registrytoken) return { type: 'Bearer', token: entry.registrytoken };
  const userPassword = entry.username
    ? `${entry.username}:${entry.password ?? ''}`
    : Buffer.from(entry.auth ?? '', 'base64').toString();
  return { type: 'HTTPBasicAuth', userPassword };
}

/** Undefined for a Secret that holds only a CA. */
export function loginIn(
  data: Record<string, string | undefined>,
  url: string,
  title: string,
): Credentials | undefined {
  const { [DOCKER_CONFIG]: config, username, password, token, identity, githubAppPrivateKey } = data;
  if (/^(git\+)?ssh/.test(serverOf(url) ?? '')) {
    if (!identity) throw new Error(`the ${title} needs an SSH key under the key identity`);
    return { type: 'SSH', privateKey: identity, knownHosts: data.known_hosts || undefined };
  }
  if (githubAppPrivateKey) return gitHubAppIn(data, githubAppPrivateKey, title);
  if (config) return dockerLogin(config, url, title);
  if (username && password) return { type: 'HTTPBasicAuth', userPassword: `${username.trim()}:${password}` };
  if (token) return { type: 'Bearer', token };
  if (data['ca.crt'] && !username && !password) return undefined;
  throw new Error(`the ${title} needs username and password, token, ${DOCKER_CONFIG}, or only ca.crt`);
}

/** The keys are those that Flux and Argo CD use. */
export function gitHubAppIn(
  data: Record<string, string | undefined>,
  privateKey: string,
  title: string,
): GitHubApp {
  const [appId = '', installationId] = [data.githubAppID?.trim(), data.githubAppInstallationID?.trim()];
  if (!/^[\w.]{1,64}$/.test(appId))
    throw new Error(`the ${title} needs the GitHub App's ID or client ID under the key githubAppID`);
  if (installationId !== undefined && !/^\d{1,20}$/.test(installationId))
    throw new Error(`githubAppInstallationID in the ${title} is not a number: correct it, or remove it`);
  return { type: 'GitHubApp', appId, installationId, privateKey };
}

/** For a Git host's API. The keys are those of a receiver of commit statuses. */
export function apiLoginIn(
  data: Record<string, string | undefined>,
  title: string,
): Pick<Remote, 'credentials' | 'server'> {
  const [token, server] = [data.token?.trim(), data.url?.trim() || undefined];
  if (data.githubAppPrivateKey)
    return { server, credentials: gitHubAppIn(data, data.githubAppPrivateKey, title) };
  if (token) return { server, credentials: { type: 'Bearer', token } };
  if (token === '' || !(server ?? data['ca.crt'])) throw new Error(`the ${title} has no token: add it`);
  return { server };
}
