// The request with which each Git host takes a commit status.
import type { JsonObject } from '../json.ts';
import { digest, truncate } from '../text.ts';
import { API_HEADERS, repositoryApi } from './host-api.ts';
import { BITBUCKET_CLOUD, type HostedRepository } from './repository.ts';
import type { CommitStatus, GitHostType } from './types.ts';

export interface StatusRequest {
  url: URL;
  headers: Record<string, string>;
  body: JsonObject;
}

type Format = (
  status: CommitStatus,
  repository: HostedRepository,
) => { route: string; headers?: Record<string, string>; body: JsonObject };

/** An abandoned commit has not worked, so no rule that waits for success may let it through. Gitea's `warning` would. */
const STATES = {
  waiting: { gitHub: 'pending', gitLab: 'skipped', bitbucket: 'INPROGRESS', azure: 'pending' },
  running: { gitHub: 'pending', gitLab: 'running', bitbucket: 'INPROGRESS', azure: 'pending' },
  success: { gitHub: 'success', gitLab: 'success', bitbucket: 'SUCCESSFUL', azure: 'succeeded' },
  failure: { gitHub: 'failure', gitLab: 'failed', bitbucket: 'FAILED', azure: 'failed' },
  abandoned: { gitHub: 'error', gitLab: 'canceled', bitbucket: 'STOPPED', azure: 'error' },
};

const gitHub: Format = ({ sha, state, context, description, link }) => ({
  route: `statuses/${sha}`,
  body: { state: STATES[state].gitHub, target_url: link, context, description },
});

/**
 * A status is a job of the commit's pipeline. A pending one would keep that unfinished for as long as a wait lasts, and
 * with no `ref` it joins the newest pipeline of any branch.
 */
const gitLab: Format = ({ sha, state, context, description, ref, link }) => ({
  route: `statuses/${sha}`,
  body: { state: STATES[state].gitLab, name: context, description, ref, target_url: link },
});

const bitbucket: Format = (
  { sha, state, context, description, link },
  { server, path: [owner = '', name = ''] },
) => {
  // A key may have 40 characters, and a link is required.
  const body = { key: digest(context), name: context, description, state: STATES[state].bitbucket };
  if (server.href === BITBUCKET_CLOUD)
    return {
      route: `commit/${sha}/statuses/build`,
      body: { ...body, url: link ?? `${server.href}${owner}/${name}/commits/${sha}` },
    };
  const url = link ?? `${server.href}projects/${owner}/repos/${name}/commits/${sha}`;
  return {
    route: `commits/${sha}/builds`,
    headers: { 'x-atlassian-token': 'no-check' },
    body: { ...body, url, ...(state === 'abandoned' && { state: 'CANCELLED' }) },
  };
};

const azureDevOps: Format = ({ sha, state, context, description, link }) => ({
  route: `commits/${sha}/statuses?api-version=6.0`,
  body: { state: STATES[state].azure, context: { name: context }, description, targetUrl: link },
});

const FORMATS: Record<GitHostType, Format> = {
  GitHub: gitHub,
  GitLab: gitLab,
  Gitea: gitHub,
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
  const { route, headers, body } = FORMATS[type](
    { ...status, sha: encodeURIComponent(status.sha), description, link },
    repository,
  );
  return {
    url: new URL(route, repositoryApi(type, repository)),
    headers: { ...API_HEADERS[type](token), ...headers },
    body,
  };
}
