import { AppNotInstalled, type AppTokens, GITHUB_HEADERS, gitHubApi } from '../sources/http/github-app.ts';
import { HttpError, requestJson } from '../sources/http/json-request.ts';
import { truncate } from '../text.ts';
import { type HostedRepository } from './repository.ts';
import { DeliveryError, requireAllowed, type SendOptions, tokenIn } from './request.ts';
import type { CommitStatus, GitHostType } from './types.ts';

/** An abandoned commit has not worked, so no rule that waits for success may let it through. Gitea's `warning` would. */
const STATES: Record<GitHostType, Record<CommitStatus['state'], string>> = {
  GitHub: {
    waiting: 'pending',
    running: 'pending',
    success: 'success',
    failure: 'failure',
    abandoned: 'error',
  },
  GitLab: {
    waiting: 'pending',
    running: 'running',
    success: 'success',
    failure: 'failed',
    abandoned: 'canceled',
  },
  Gitea: {
    waiting: 'pending',
    running: 'pending',
    success: 'success',
    failure: 'failure',
    abandoned: 'error',
  },
};

function endpointFor(type: GitHostType, { server, path }: HostedRepository, sha: string, token: string) {
  const statuses = `statuses/${encodeURIComponent(sha)}`;
  switch (type) {
    case 'GitHub':
      return {
        url: new URL(`repos/${path.join('/')}/${statuses}`, gitHubApi(server)),
        headers: { ...GITHUB_HEADERS, authorization: `Bearer ${token}` },
      };
    case 'GitLab':
      return {
        url: new URL(`api/v4/projects/${path.join('%2F')}/${statuses}`, server),
        headers: { authorization: `Bearer ${token}` },
      };
    case 'Gitea':
      return {
        url: new URL(`api/v1/repos/${path.join('/')}/${statuses}`, server),
        headers: { authorization: `token ${token}` },
      };
  }
}

function bodyFor(type: GitHostType, { state, context, description }: CommitStatus): string {
  return JSON.stringify({
    state: STATES[type][state],
    [type === 'GitLab' ? 'name' : 'context']: context,
    // GitHub takes 140 characters, and refuses those outside the Basic Multilingual Plane, such as emoji.
    description: truncate(description.replace(/[^\0-\uffff]/gu, '\ufffd'), 140),
  });
}

/** GitLab refuses a state that the commit has already. */
const isRepeat = (error: unknown) =>
  error instanceof HttpError &&
  error.reply.status === 400 &&
  error.reply.text.includes('Cannot transition status');

export async function sendCommitStatus(
  type: GitHostType,
  repository: HostedRepository,
  status: CommitStatus,
  options: SendOptions & { appTokens: AppTokens },
): Promise<void> {
  const { access, appTokens, signal } = options;
  const { app, caCertificate } = access;
  const { server, path } = repository;
  requireAllowed(new URL(path.join('/'), server), options);
  const post = async (token: string) => {
    await requestJson({
      ...endpointFor(type, repository, status.sha, token),
      body: bodyFor(type, status),
      caCertificate,
      signal,
    }).catch((error: unknown) => {
      if (!isRepeat(error)) throw error;
    });
  };
  if (type !== 'GitHub' || !app) return post(tokenIn(access));

  const permissions = { statuses: 'write' } as const;
  const scope = { app, api: gitHubApi(server), repository: path, permissions, caCertificate };
  const token = await appTokens.get(scope, signal);
  try {
    if (!token) throw new AppNotInstalled();
    await post(token);
  } catch (error) {
    appTokens.forget(scope);
    const wasRevoked = error instanceof HttpError && error.reply.status === 401;
    throw wasRevoked ? new DeliveryError("GitHub rejected the App's token (HTTP 401)", {}) : error;
  }
}
