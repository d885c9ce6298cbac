// How each Git host lists the open pull requests of a repository.
import type { IncomingHttpHeaders } from 'node:http';
import * as z from 'zod';
import type { GitHostType } from '../../notify/types.ts';

export interface PullRequest {
  number: number;
  title: string;
  branch: string;
  targetBranch: string;
  sha: string;
  labels: string[];
  /** Set unless the host shows that its branch is one of the repository's own. */
  isFork: boolean;
}

export interface Host {
  /** @param page From 1. */
  route: (page: number, listed: number) => string;
  /** Throws where the answer has another form. */
  read: (
    body: unknown,
    headers: IncomingHttpHeaders,
    listed: number,
  ) => { requests: PullRequest[]; hasMore: boolean };
}

/** The most that Gitea and Bitbucket Cloud give. */
const PAGE = 50;

const [number, text] = [z.int().positive(), z.string()];
const sha = text
  .regex(/^[\da-f]{0,64}$/)
  .nullish()
  .transform((hex) => hex ?? '');
const names = z
  .array(z.object({ name: text, active: z.boolean().optional() }))
  .nullish()
  .transform((labels) => (labels ?? []).flatMap(({ name, active = true }) => (active ? name : [])));
const withId = z.object({ id: z.union([z.int(), text]) });
const withoutHeads = (ref: string) => ref.replace(/^refs\/heads\//, '');

/** A proxy may drop a header, and a server may have smaller pages than were asked for. So any one sign counts. */
const asList =
  (item: z.ZodType<PullRequest>): Host['read'] =>
  (body, headers, listed) => {
    const requests = z.array(item).parse(body);
    const total = Number(headers['x-total-count'] ?? headers['x-total']);
    return {
      requests,
      hasMore:
        requests.length >= PAGE ||
        /rel="?next/.test(String(headers.link)) ||
        listed + requests.length < total,
    };
  };

const gitHubRequest = z.object({
  number,
  title: text,
  labels: names,
  head: z.object({ ref: text, label: text.nullish(), sha, repo: withId.nullish() }),
  base: z.object({ ref: text, repo: withId }),
});

const fromGitHub = ({ head, base, ...same }: z.infer<typeof gitHubRequest>): PullRequest => ({
  ...same,
  branch: head.ref,
  targetBranch: base.ref,
  sha: head.sha,
  isFork: head.repo?.id !== base.repo.id,
});

const gitHub: Host = {
  route: (page) => `pulls?state=open&per_page=${PAGE}&page=${page}`,
  read: asList(gitHubRequest.transform(fromGitHub)),
};

/** Whoever may read can push a request to `refs/for/…`. That names the repository as its own, but has no branch. */
const gitea: Host = {
  route: (page) => `pulls?state=open&limit=${PAGE}&page=${page}`,
  read: asList(
    gitHubRequest.transform((one) => {
      const [request, branch] = [fromGitHub(one), one.head.label];
      return branch ? { ...request, branch } : { ...request, isFork: true };
    }),
  ),
};

const gitLab: Host = {
  route: (page) => `merge_requests?state=opened&per_page=${PAGE}&page=${page}`,
  read: asList(
    z
      .object({
        iid: number,
        title: text,
        labels: z.array(text),
        sha,
        source_branch: text,
        target_branch: text,
        source_project_id: z.int().nullish(),
        target_project_id: z.int(),
      })
      .transform((one) => ({
        number: one.iid,
        title: one.title,
        branch: one.source_branch,
        targetBranch: one.target_branch,
        sha: one.sha,
        labels: one.labels,
        isFork: one.source_project_id !== one.target_project_id,
      })),
  ),
};

const cloudEnd = z.object({
  branch: z.object({ name: text }),
  commit: z.object({ hash: sha }).nullish(),
  repository: z.object({ uuid: text }).nullish(),
});
const cloudPage = z.object({
  values: z.array(z.object({ id: number, title: text, source: cloudEnd, destination: cloudEnd })),
  next: text.nullish(),
});

/** It gives only the start of each SHA. */
export const BITBUCKET_CLOUD_HOST: Host = {
  route: (page) => `pullrequests?state=OPEN&pagelen=${PAGE}&page=${page}`,
  read(body) {
    const { values, next } = cloudPage.parse(body);
    const requests = values.map(({ id, title, source, destination }) => ({
      number: id,
      title,
      branch: source.branch.name,
      targetBranch: destination.branch.name,
      sha: source.commit?.hash ?? '',
      labels: [],
      isFork: !source.repository || source.repository.uuid !== destination.repository?.uuid,
    }));
    return { requests, hasMore: Boolean(next) };
  },
};

const dataCenterEnd = z.object({ displayId: text, latestCommit: sha, repository: withId });
const dataCenterPage = z.object({
  values: z.array(z.object({ id: number, title: text, fromRef: dataCenterEnd, toRef: dataCenterEnd })),
  isLastPage: z.boolean(),
});

const bitbucketDataCenter: Host = {
  route: (_, listed) => `pull-requests?state=OPEN&limit=${PAGE}&start=${listed}`,
  read(body) {
    const { values, isLastPage } = dataCenterPage.parse(body);
    const requests = values.map(({ id, title, fromRef, toRef }) => ({
      number: id,
      title,
      branch: fromRef.displayId,
      targetBranch: toRef.displayId,
      sha: fromRef.latestCommit,
      labels: [],
      isFork: fromRef.repository.id !== toRef.repository.id,
    }));
    return { requests, hasMore: !isLastPage };
  },
};

const azurePage = z.object({
  value: z.array(
    z.object({
      pullRequestId: number,
      title: text,
      labels: names,
      sourceRefName: text,
      targetRefName: text,
      lastMergeSourceCommit: z.object({ commitId: sha }).nullish(),
      forkSource: z.unknown().optional(),
    }),
  ),
});

const azureDevOps: Host = {
  route: (_, listed) =>
    `pullrequests?searchCriteria.status=active&$top=${PAGE}&$skip=${listed}&api-version=6.0`,
  read(body) {
    const requests = azurePage.parse(body).value.map((one) => ({
      number: one.pullRequestId,
      title: one.title,
      branch: withoutHeads(one.sourceRefName),
      targetBranch: withoutHeads(one.targetRefName),
      sha: one.lastMergeSourceCommit?.commitId ?? '',
      labels: one.labels,
      isFork: Boolean(one.forkSource) || !one.sourceRefName.startsWith('refs/heads/'),
    }));
    return { requests, hasMore: requests.length >= PAGE };
  },
};

export const HOSTS: Record<GitHostType, Host> = {
  GitHub: gitHub,
  GitLab: gitLab,
  Gitea: gitea,
  Bitbucket: bitbucketDataCenter,
  AzureDevOps: azureDevOps,
};
