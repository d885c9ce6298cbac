// Converts an ApplicationSet's pullRequest generator.
import { CONTROLLER_NAMESPACE } from '../../../../api/v1alpha1/installation.ts';
import { SECRET } from '../../../../controllers/engine/index.ts';
import { secretTextsOf, textsOf } from '../../../../internal/kube/data.ts';
import { canonicalJson } from '../../../../internal/json.ts';
import { digest } from '../../../../internal/text.ts';
import { unlessEmpty } from '../../manifests.ts';
import { trackNameOf } from '../application/application.ts';
import { caFor, copy, urlWithoutLogin } from '../installation/credentials.ts';
import type { Job } from '../job.ts';
import type { Generator } from '../schemas.ts';
import { gitSpec } from '../source/source.ts';
import { Unsupported } from './template.ts';

type PullRequest = NonNullable<Generator['pullRequest']>;
type Host = NonNullable<PullRequest['github']>;

const VARIABLES = new Map([
  ['number', 'number'],
  ['title', 'title'],
  ['branch', 'branch'],
  ['branch_slug', 'branchSlug'],
  ['target_branch', 'targetBranch'],
  ['head_sha', 'sha'],
  ['head_short_sha', 'sha:0:8'],
  ['head_short_sha_7', 'sha:0:7'],
]);

/** The web address of the server, from that of its API. */
const serverOf = ({ api }: Host, usual = '') =>
  (api || usual)
    .replace(/(\/api\/v\d|\/rest|\/2\.0)?\/*$/, '')
    .replace(/\/\/api\.(?=(github\.com|[\w-]+\.ghe\.com|bitbucket\.org)$)/, '//');

function hostOf({ github, gitlab, gitea, bitbucket, bitbucketServer, azuredevops }: PullRequest) {
  const at = <Type extends string>(type: Type, host: Host, path: (string | undefined)[], usual?: string) => {
    const server = serverOf(host, usual);
    if (!URL.canParse(server) || !path.every(Boolean))
      throw new Unsupported('its pullRequest generator names no repository');
    return { type, host, server, repository: [server, encodeURI(path.join('/'))].join('/') };
  };
  if (github) return at('GitHub', github, [github.owner, github.repo], 'https://github.com');
  if (gitea) return at('Gitea', gitea, [gitea.owner, gitea.repo]);
  if (bitbucket)
    return at('Bitbucket', bitbucket, [bitbucket.owner, bitbucket.repo], 'https://bitbucket.org');
  if (bitbucketServer)
    return at('Bitbucket', bitbucketServer, ['scm', bitbucketServer.project, bitbucketServer.repo]);
  if (azuredevops) {
    const { organization, project, repo } = azuredevops;
    return at('AzureDevOps', azuredevops, [organization, project, '_git', repo], 'https://dev.azure.com');
  }
  if (!gitlab) throw new Unsupported('its pullRequest generator names no Git host');
  if (!gitlab.project?.includes('/'))
    throw new Unsupported("its GitLab project is a number, where gittrack needs the project's path");
  if (gitlab.pullRequestState && gitlab.pullRequestState !== 'opened')
    throw new Unsupported('it takes merge requests that are not open');
  return at('GitLab', gitlab, [gitlab.project], 'https://gitlab.com');
}

/** Only a pattern for a fixed text is a glob too. With no anchor, it matches anywhere in the name. */
function globOf({ branchMatch = '', ...other }: Record<string, string>): string {
  const [, start, text, end] = /^(\^?(?:\.\*)?)([\w/-]+)((?:\.\*)?\$?)$/.exec(branchMatch) ?? [];
  if (!text || Object.keys(other).length > 0)
    throw new Unsupported('a filter is more than a branchMatch of a fixed text');
  return `${start === '^' ? '' : '**/*'}${text}${end === '$' ? '' : '*/**'}`;
}

/** What these name is in the set's own namespace. */
async function loginOf(
  job: Job,
  host: Host,
  { server, repository }: Record<'server' | 'repository', string>,
) {
  const { namespace } = job.app;
  const find = async (kind: string, name: string) =>
    job.live ? job.live.find({ group: '', kind, namespace, name }) : job.argo.find(kind, name);
  const { tokenRef, bearerToken, basicAuth, appSecretName, caRef, insecure } = host;
  const reference = tokenRef ?? bearerToken?.tokenRef ?? basicAuth?.passwordRef;
  const from = appSecretName ?? reference?.secretName;
  const secret = from === undefined ? undefined : await find(SECRET, from);
  const { githubAppID, githubAppInstallationID, githubAppPrivateKey, ...data } = secret
    ? secretTextsOf(secret)
    : {};
  const value = reference && data[reference.key]?.trim();
  const token = value && basicAuth?.username ? `${basicAuth.username}:${value}` : value;
  const values = {
    ...(appSecretName ? { githubAppID, githubAppInstallationID, githubAppPrivateKey } : { token }),
    url: new URL(server).pathname === '/' ? undefined : server,
    'ca.crt': caRef
      ? textsOf(await find('ConfigMap', caRef.configMapName))[caRef.key]
      : caFor(job, repository),
  };
  if (insecure)
    job.notes.remark(
      'insecure is not converted, as gittrack always checks the server: add ca.crt to the Secret',
    );
  const name = `${trackNameOf(job)}-${digest(canonicalJson([repository, from ?? ''])).slice(0, 6)}-token`;
  if (from === undefined || (appSecretName ? githubAppPrivateKey : token))
    return Object.values(values).some(Boolean) ? copy(job, name, values) : {};
  job.notes.remark(
    `the Secret ${from} could not be read: create the Secret ${CONTROLLER_NAMESPACE}/${name} with ${appSecretName ? "the App's keys" : 'token'}${values.url ? ' and url' : ''}, or convert on the cluster`,
  );
  return { secretName: name, secretNamespace: CONTROLLER_NAMESPACE };
}

export async function pullRequestParts(job: Job, generator: PullRequest) {
  const { type, host, ...place } = hostOf(generator);
  const repository = urlWithoutLogin(job, place.repository, 'spec.generators');
  const pullRequests = {
    type,
    repository,
    labels: unlessEmpty(host.labels ?? []),
    branches: unlessEmpty((generator.filters ?? []).map(globOf)),
    ...(await loginOf(job, host, place)),
  };
  job.notes.remark(
    "unlike Argo CD, it makes no track for a fork's pull request, and deleting a closed one's may need approval: see generate.pullRequests.forks and prune",
  );
  return {
    spec: {
      ...gitSpec(job, { repoURL: job.target.repository ?? repository }, 'spec.generators'),
      interval: `${generator.requeueAfterSeconds || 1800}s`,
    },
    constantOf: () => undefined,
    variableOf: (name: string) => VARIABLES.get(name),
    generate: () => ({ pullRequests }),
  };
}
