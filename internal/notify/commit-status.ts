import { isObject, tryParseJson } from '../json.ts';
import { AppNotInstalled, type AppTokens, gitHubApi } from '../sources/http/github-app.ts';
import { HttpError, requestJson } from '../sources/http/json-request.ts';
import type { HostedRepository } from './repository.ts';
import { DeliveryError, requireAllowed, type SendOptions, tokenIn } from './request.ts';
import { statusRequest } from './status-requests.ts';
import type { CommitStatus, GitHostType } from './types.ts';

type Post = (status: CommitStatus) => Promise<string>;

const isRefusal = (error: unknown, words: string) =>
  error instanceof HttpError && error.reply.status === 400 && error.reply.text.includes(words);

async function postToGitLab(post: Post, status: CommitStatus): Promise<void> {
  try {
    await post(status);
  } catch (error) {
    const isWait = status.state === 'waiting';
    // An older GitLab has no `skipped`, and the commit shows nothing until it deploys.
    if (isWait && isRefusal(error, 'state does not have a valid value')) return;
    if (!isRefusal(error, 'Cannot transition status')) throw error;
    // The commit has that state already. Or its job runs, and must end before another can be skipped.
    if (!isWait) return;
    await post({ ...status, state: 'abandoned' });
    await post(status);
  }
}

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
    const send: Post = (one) => {
      const { body, ...request } = statusRequest(type, repository, one, token);
      return requestJson({ ...request, body: JSON.stringify(body), caCertificate, signal });
    };
    if (type === 'GitLab') return postToGitLab(send, status);
    const reply = await send(status);
    if (type === 'AzureDevOps' && !isObject(tryParseJson(reply)))
      throw new DeliveryError('the server answered with a web page; check that the token is valid');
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
