// The request with which each Git host takes a commit status.
import type { JsonObject } from '../json.ts';
import { GITHUB_HEADERS, gitHubApi } from '../sources/http/github-app.ts';
import { digest, truncate } from '../text.ts';
import { BITBUCKET_CLOUD, type HostedRepository } from './repository.ts';
import type { CommitStatus, GitHostType } from './types.ts';

export interface StatusRequest {
  url: URL;
  headers: Record<string, string>;
  body: JsonObject;
}

type Format = (repository: HostedRepository, status: CommitStatus, token: string) => StatusRequest;

/** An abandoned commit has not worked, so no rule that waits for success may let it through. Gitea's `warning` would. */
const STATES = {
  waiting: { gitHub: 'pending', gitLab: 'skipped', bitbucket: 'INPROGRESS', azure: 'pending' },
  running: { gitHub: 'pending', gitLab: 'running', bitbucket: 'INPROGRESS', azure: 'pending' },
  success: { gitHub: 'success', gitLab: 'success', bitbucket: 'SUCCESSFUL', azure: 'succeeded' },
  failure: { gitHub: 'failure', gitLab: 'failed', bitbucket: 'FAILED', azure: 'failed' },
  abandoned: { gitHub: 'error', gitLab: 'canceled', bitbucket: 'STOPPED', azure: 'error' },
};

const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const basic = (login: string) => ({ authorization: `Basic ${Buffer.from(login).toString('base64')}` });

const gitHubBody = ({ state, context, description, link }: CommitStatus) => ({
  state: STATES[state].gitHub,
  target_url: link,
  context,
  description,
});

const gitHub: Format = ({ server, path }, status, token) => ({
  url: new URL(`repos/${path.join('/')}/statuses/${status.sha}`, gitHubApi(server)),
  headers: { ...GITHUB_HEADERS, ...bearer(token) },
  body: gitHubBody(status),
});

const gitea: Format = ({ server, path }, status, token) => ({
  url: new URL(`api/v1/repos/${path.join('/')}/statuses/${status.sha}`, server),
  headers: { authorization: `token ${token}` },
  body: gitHubBody(status),
});

/**
 * A status is a job of the commit's pipeline. A pending one would keep that unfinished for as long as a wait lasts, and
 * with no `ref` it joins the newest pipeline of any branch.
 */
const gitLab: Format = ({ server, path }, { sha, state, context, description, ref, link }, token) => ({
  url: new URL(`api/v4/projects/${path.join('%2F')}/statuses/${sha}`, server),
  headers: bearer(token),
  body: { state: STATES[state].gitLab, name: context, description, ref, target_url: link },
});

const bitbucket: Format = ({ server, path: [owner = '', name = ''] }, status, token) => {
  const { sha, state, context, description, link } = status;
  // An access token stands alone. A person's API token comes with their email address.
  const headers = token.includes(':') ? basic(token) : bearer(token);
  // A key may have 40 characters, and a link is required.
  const body = {
    key: digest(context),
    name: context,
    description,
    state: STATES[state].bitbucket,
  };
  if (server.href === BITBUCKET_CLOUD)
    return {
      url: new URL(
        `https://api.bitbucket.org/2.0/repositories/${owner}/${name}/commit/${sha}/statuses/build`,
      ),
      headers,
      body: { ...body, url: link ?? `${server.href}${owner}/${name}/commits/${sha}` },
    };
  const commit = `projects/${owner}/repos/${name}/commits/${sha}`;
  return {
    url: new URL(`rest/api/latest/${commit}/builds`, server),
    headers: { ...headers, 'x-atlassian-token': 'no-check' },
    body: {
      ...body,
      url: link ?? server.href + commit,
      ...(state === 'abandoned' && { state: 'CANCELLED' }),
    },
  };
};

const azureDevOps: Format = ({ server, path }, { sha, state, context, description, link }, token) => {
  const api = path.map((segment) => (segment === '_git' ? '_apis/git/repositories' : segment)).join('/');
  return {
    url: new URL(`${api}/commits/${sha}/statuses?api-version=6.0`, server),
    // Otherwise a token that is refused gets the sign-in page, with HTTP 203.
    headers: { ...basic(`:${token}`), 'x-tfs-fedauthredirect': 'Suppress' },
    body: { state: STATES[state].azure, context: { name: context }, description, targetUrl: link },
  };
};

const FORMATS: Record<GitHostType, Format> = {
  GitHub: gitHub,
  GitLab: gitLab,
  Gitea: gitea,
  Bitbucket: bitbucket,
  AzureDevOps: azureDevOps,
};

export function statusRequest(
  type: GitHostType,
  repository: HostedRepository,
  status: CommitStatus,
  token: string,
): StatusRequest {
  // GitHub takes 140 characters, and refuses those outside the Basic Multilingual Plane, such as emoji.
  const description = truncate(status.description.replace(/[^\0-\uffff]/gu, '\ufffd'), 140);
  // GitLab would refuse the whole status for a longer one.
  const link = status.link && status.link.length <= 255 ? status.link : undefined;
  return FORMATS[type](
    repository,
    { ...status, sha: encodeURIComponent(status.sha), description, link },
    token,
  );
}
