// Where each Git host has the API of a repository, and how it takes a token.
import { GITHUB_HEADERS, gitHubApi } from '../sources/http/github-app.ts';
import { BITBUCKET_CLOUD, type HostedRepository } from './repository.ts';
import type { GitHostType } from './types.ts';

/** It ends in a slash. */
export function repositoryApi(type: GitHostType, { server, path }: HostedRepository): URL {
  const name = path.join('/');
  switch (type) {
    case 'GitHub':
      return new URL(`repos/${name}/`, gitHubApi(server));
    case 'Gitea':
      return new URL(`api/v1/repos/${name}/`, server);
    case 'GitLab':
      return new URL(`api/v4/projects/${path.join('%2F')}/`, server);
    case 'Bitbucket':
      return server.href === BITBUCKET_CLOUD
        ? new URL(`https://api.bitbucket.org/2.0/repositories/${name}/`)
        : new URL(`rest/api/latest/projects/${path.join('/repos/')}/`, server);
    case 'AzureDevOps':
      return new URL(`${name.replace('/_git/', '/_apis/git/repositories/')}/`, server);
  }
}

const bearer = (token: string) => ({ authorization: `Bearer ${token}` });
const basic = (login: string) => ({ authorization: `Basic ${Buffer.from(login).toString('base64')}` });

export const API_HEADERS: Record<GitHostType, (token: string) => Record<string, string>> = {
  GitHub: (token) => ({ ...GITHUB_HEADERS, ...bearer(token) }),
  GitLab: bearer,
  Gitea: (token) => ({ authorization: `token ${token}` }),
  // An access token stands alone. A person's API token comes with their email address.
  Bitbucket: (token) => (token.includes(':') ? basic(token) : bearer(token)),
  // Otherwise a token that is refused gets the sign-in page, with HTTP 203.
  AzureDevOps: (token) => ({ ...basic(`:${token}`), 'x-tfs-fedauthredirect': 'Suppress' }),
};
