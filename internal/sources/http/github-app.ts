// Trades a GitHub App's private key for tokens, each of which opens one repository for one purpose.
import { createPrivateKey, type KeyObject, sign } from 'node:crypto';
import { type Json, numberAt, stringAt, tryParseJson } from '../../json.ts';
import { SourceError } from '../errors.ts';
import { HttpError, requestJson } from './json-request.ts';
import type { GitHubApp } from '../remote.ts';

/** A token lasts an hour. This does not rely on GitHub's clock agreeing with ours. */
const REUSE_MS = 45 * 60_000;

export const GITHUB_HEADERS = { accept: 'application/vnd.github+json' };

/** Where the API of the GitHub at this web address is. The result ends in a slash. */
export function gitHubApi(server: URL): URL {
  const isHosted = /^(github|[\w-]+\.ghe)\.com$/.test(server.host);
  return isHosted ? new URL(`https://api.${server.host}/`) : new URL('api/v3/', server);
}

export interface TokenScope {
  app: GitHubApp;
  api: URL;
  /** The owner and the name. */
  repository: string[];
  permissions: { contents: 'read' } | { statuses: 'write' } | { pull_requests: 'read' };
  caCertificate: string | undefined;
}

export class AppNotInstalled extends SourceError {
  constructor() {
    super(
      'the GitHub App is not installed on the repository, or lacks a permission; check the URL and the installation',
    );
  }
}

function rsaKeyIn(pem: string): KeyObject {
  try {
    const key = createPrivateKey(pem);
    if (key.asymmetricKeyType === 'rsa') return key;
  } catch {
    // The same advice serves a key that does not parse.
  }
  throw new SourceError(
    "the GitHub App's private key is not an RSA key in PEM; use the file that GitHub gave",
  );
}

function jsonWebToken({ appId, privateKey }: GitHubApp): string {
  const now = Math.floor(Date.now() / 1000);
  // GitHub allows ten minutes. A minute is left at each end for a clock that is off.
  const signed = [
    { alg: 'RS256', typ: 'JWT' },
    { iss: appId, iat: now - 60, exp: now + 540 },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${signed}.${sign('sha256', Buffer.from(signed), rsaKeyIn(privateKey)).toString('base64url')}`;
}

function explain(error: unknown): never {
  if (!(error instanceof HttpError)) throw error;
  const { status } = error.reply;
  if (status === 404 || status === 422) throw new AppNotInstalled();
  throw new HttpError(
    status === 401
      ? "GitHub rejected the App (HTTP 401); check githubAppID, the private key and the controller's clock"
      : `GitHub gave the App no token (HTTP ${status})`,
    error.reply,
  );
}

const idIn = (reply?: Json) => numberAt(reply, 'id')?.toString();
const tokenIn = (reply?: Json) => stringAt(reply, 'token');

async function requestToken(scope: TokenScope, signal: AbortSignal): Promise<string> {
  const { app, api, repository, permissions, caCertificate } = scope;
  const headers = { ...GITHUB_HEADERS, authorization: `Bearer ${jsonWebToken(app)}` };
  /** The text of one field of the answer, which goes into a URL or a header. */
  async function call(
    path: string[],
    field: (reply?: Json) => string | undefined,
    form: RegExp,
    body?: string,
  ): Promise<string> {
    const url = new URL(path.map(encodeURIComponent).join('/'), api);
    const text = await requestJson({ url, headers, body, caCertificate, signal }).catch(explain);
    const value = field(tryParseJson(text)) ?? '';
    if (form.test(value)) return value;
    throw new SourceError("the server's API does not answer as GitHub's does; check the URL");
  }
  const installation =
    app.installationId ?? (await call(['repos', ...repository, 'installation'], idIn, /^\d+$/));
  const body = JSON.stringify({ repositories: repository.slice(-1), permissions });
  return call(['app', 'installations', installation, 'access_tokens'], tokenIn, /^[!-~]+$/, body);
}

/** Keeps each token while it is good. */
export class AppTokens {
  readonly #tokens = new Map<string, { token: string | undefined; until: number }>();

  /** Undefined where the App is not installed. */
  async get(scope: TokenScope, signal: AbortSignal): Promise<string | undefined> {
    for (const [key, { until }] of this.#tokens) if (until < Date.now()) this.#tokens.delete(key);
    const key = JSON.stringify(scope);
    const known = this.#tokens.get(key);
    if (known) return known.token;
    const token = await requestToken(scope, signal).catch((error: unknown) => {
      if (error instanceof AppNotInstalled) return undefined;
      throw error;
    });
    this.#tokens.set(key, { token, until: Date.now() + REUSE_MS });
    return token;
  }

  /** For when a token was refused, or was needed after all. */
  forget(scope: TokenScope): void {
    this.#tokens.delete(JSON.stringify(scope));
  }
}
