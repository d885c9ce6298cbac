// The open pull requests of a repository, as a tree with one file. The reference is the type of the host.
import { API_HEADERS, repositoryApi } from '../../notify/host-api.ts';
import { BITBUCKET_CLOUD, type HostedRepository, repositoryAt } from '../../notify/repository.ts';
import { DeliveryError, requestedWaitMs, tokenIn } from '../../notify/request.ts';
import type { Access, GitHostType } from '../../notify/types.ts';
import { MIB } from '../../render/limits.ts';
import { PULL_REQUEST_LIST } from '../../render/tree/mounts.ts';
import type { FindLimit } from '../allowed.ts';
import { type Downloads, sha256Of } from '../download/downloads.ts';
import type { Driver } from '../driver.ts';
import { endpointOf, parseEndpoint } from '../endpoint.ts';
import { NotAllowed, SourceError, Unauthorized } from '../errors.ts';
import { AppTokens, gitHubApi, type TokenScope } from '../http/github-app.ts';
import { HttpError, requestReply } from '../http/json-request.ts';
import type { Remote } from '../remote.ts';
import { BITBUCKET_CLOUD_HOST, HOSTS, type PullRequest } from './hosts.ts';
import { type Get, listPullRequests, withWholeShas } from './listing.ts';

const PAGE_BYTES = 16 * MIB;
const LONGEST_PAUSE_MS = 60 * 60_000;

const isHostType = (text: string): text is GitHostType => Object.hasOwn(HOSTS, text);

const accessOf = ({ server, credentials, caCertificate }: Remote): Access => ({
  url: server,
  token: credentials?.type === 'Bearer' ? credentials.token : undefined,
  app: credentials?.type === 'GitHubApp' ? credentials : undefined,
  caCertificate,
});

/** The API counts as part of the repository. On another server than Git's, it must be allowed there too. */
function requireAllowed(url: string, { server, path }: HostedRepository, findLimit: FindLimit): void {
  const [git, web] = [parseEndpoint(url), endpointOf(new URL(path.join('/'), server))];
  const isSameServer = git.scheme === web.scheme && git.host === web.host && git.port === web.port;
  const [own, other] = [findLimit(git), isSameServer ? undefined : findLimit(web)];
  if (own) throw new NotAllowed(own);
  if (other) throw new NotAllowed(other, "the repository's web address, where its pull requests are listed");
}

class PullRequests {
  readonly #appTokens = new AppTokens();
  readonly #last = new Map<GitHostType, PullRequest[]>();
  #pausedUntil = 0;

  constructor(
    private readonly remote: Remote,
    private readonly findLimit: FindLimit,
  ) {}

  async list(type: GitHostType, signal: AbortSignal): Promise<PullRequest[]> {
    const access = accessOf(this.remote);
    const { app, caCertificate } = access;
    const repository = repositoryAt(type, this.remote.url, access);
    requireAllowed(this.remote.url, repository, this.findLimit);
    if (performance.now() < this.#pausedUntil) throw rateLimited();
    if (app && type !== 'GitHub')
      throw new SourceError(`${type} takes no GitHub App; give the Secret a token`);
    const scope: TokenScope | undefined = app && {
      app,
      api: gitHubApi(repository.server),
      repository: repository.path,
      permissions: { pull_requests: 'read' },
      caCertificate,
    };
    const token = scope ? await this.#appTokens.get(scope, signal) : access.token && tokenIn(access);
    const [api, headers] = [repositoryApi(type, repository), token ? API_HEADERS[type](token) : {}];
    const get: Get = (route) =>
      requestReply({ url: new URL(route, api), headers, caCertificate, signal, mostBytes: PAGE_BYTES }).catch(
        (error: unknown) => {
          if (scope) this.#appTokens.forget(scope);
          throw error instanceof HttpError ? this.#explain(error) : error;
        },
      );
    const before = this.#last.get(type);
    const requests =
      type === 'Bitbucket' && repository.server.href === BITBUCKET_CLOUD
        ? await withWholeShas(await listPullRequests(BITBUCKET_CLOUD_HOST, get, before), get, before)
        : await listPullRequests(HOSTS[type], get, before);
    this.#last.set(type, requests);
    return requests;
  }

  #explain({ reply }: HttpError): SourceError {
    const { status } = reply;
    const waitMs = status === 403 || status === 429 ? requestedWaitMs(reply) : undefined;
    if (status === 429 || waitMs !== undefined) {
      this.#pausedUntil = performance.now() + Math.min(waitMs ?? 60_000, LONGEST_PAUSE_MS);
      return rateLimited();
    }
    const failure = `its pull requests cannot be listed (HTTP ${status})`;
    if ([401, 403, 404].includes(status))
      return new Unauthorized(
        `${failure}; check the URL, and that generate.pullRequests names a token that may read them`,
      );
    return new SourceError(
      status < 400 ? `${failure}; redirects are not followed, so use the final URL` : failure,
    );
  }
}

const rateLimited = () =>
  new SourceError(
    "the host's rate limit is reached; give generate.pullRequests a token, or lengthen the interval",
  );

export function pullRequestsDriver(remote: Remote, findLimit: FindLimit, downloads: Downloads): Driver {
  const pullRequests = new PullRequests(remote, findLimit);
  return downloads.driver(async (type, signal, onStep) => {
    if (!isHostType(type)) throw new SourceError('this type of Git host is not known');
    onStep('connecting');
    const requests = await pullRequests.list(type, signal).catch((error: unknown) => {
      throw error instanceof DeliveryError ? new SourceError(error.message) : error;
    });
    const bytes = Buffer.from(JSON.stringify(requests));
    const sha = sha256Of(bytes);
    return downloads.held(type, sha) ?? downloads.add(type, { sha }, [{ bytes, name: PULL_REQUEST_LIST }]);
  });
}
