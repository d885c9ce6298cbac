import type { JsonObject } from '../json.ts';
import type { GitHubApp } from '../sources/remote.ts';

/** Plain text, which may come from anyone who can push. Each chat must show it as it is. */
export interface Message {
  title: string;
  tone: 'bad' | 'waiting' | 'good';
  /** At most 8, of at most 600 characters each. Every chat has room for that. */
  facts: { name: string; value: string }[];
  /** Shell commands, at most 1,000 characters in all. */
  commands: string[];
  /** To the dashboard. Unlike the rest, it holds no text from Git. */
  link?: string | undefined;
  /** What a webhook gets in place of all the above. */
  payload: JsonObject;
}

export interface CommitStatus {
  /** The Git URL that the commit was fetched from. */
  repository: string;
  sha: string;
  /** The branch or tag, where the track names one. */
  ref?: string | undefined;
  /** The name under which the host shows it. A later status replaces one of the same context. */
  context: string;
  state: 'waiting' | 'running' | 'success' | 'failure' | 'abandoned';
  description: string;
  /** To the dashboard. */
  link?: string | undefined;
}

/** What a receiver's Secret holds. */
export interface Access {
  url: string | undefined;
  token: string | undefined;
  app: GitHubApp | undefined;
  caCertificate: string | undefined;
}

export type ChatType = 'Slack' | 'Teams' | 'Discord' | 'Webhook';
export type GitHostType = 'GitHub' | 'GitLab' | 'Gitea' | 'Bitbucket' | 'AzureDevOps';
