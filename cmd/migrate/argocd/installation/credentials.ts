// Finds the credentials that Argo CD has for a repository, and puts them as a track needs them.
import { CONTROLLER_NAMESPACE } from '../../../../api/v1alpha1/installation.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { memoized } from '../../../../internal/remember.ts';
import { displayUrl, repositoryKey } from '../../../../internal/sources/git/url.ts';
import { holdsLogin } from '../../manifests.ts';
import { type ArgoSecret, Installation } from './installation.ts';
import type { Job, Spec } from '../job.ts';

const UNSUPPORTED = [
  'tlsClientCertKey',
  'gcpServiceAccountKey',
  'bearerToken',
  'azureServicePrincipalClientSecret',
  'enableLfs',
];
const INSTEAD = {
  insecure: 'gittrack always checks the server: add ca.crt or known_hosts to the Secret',
  proxy: 'set HTTPS_PROXY on the controller',
};

const isOverSsh = (url: string) => /^ssh:|^[^/]*@[^/]*:/i.test(url);
const normal = (url = '') =>
  url
    .trim()
    .toLowerCase()
    .replace(/^oci:\/\//, '')
    .replace(/(\.git)?\/*$/, '');
const isSet = (value = '') => value !== '' && value !== 'false';

const secretsByUrl = memoized((argo: Installation) => {
  const keyOf = ({ type, data }: ArgoSecret) => `${type} ${normal(data.url)}`;
  return new Map(groupBy(argo.secrets, keyOf).map((same) => [keyOf(same[0]), same]));
});

const templateLengths = memoized((argo: Installation) => {
  const templates = argo.secrets.filter(({ type, data }) => type === 'repo-creds' && data.url);
  return [...new Set(templates.map(({ data }) => normal(data.url).length))].sort((a, b) => b - a);
});

/** As in Argo CD: the repository's own Secret, or else the template with the longest prefix. */
function secretFor({ argo, app, notes }: Job, url: string): ArgoSecret | undefined {
  const usable = (key: string) =>
    secretsByUrl(argo)
      .get(key)
      ?.find(({ data }) => !data.project || data.project === app.spec.project);
  const own = usable(`repository ${normal(url)}`);
  const [template] = templateLengths(argo).flatMap(
    (length) => usable(`repo-creds ${normal(url).slice(0, length)}`) ?? [],
  );
  const hasLogin = ['password', 'sshPrivateKey', 'githubAppPrivateKey'].some((key) => own?.data[key]);
  const secret = hasLogin ? own : (template ?? own);
  for (const { name, data } of [own ?? [], secret ?? []].flat()) {
    for (const key of UNSUPPORTED.filter((key) => isSet(data[key])))
      notes.fault(`${key} in the Secret ${name} has no equivalent: give the track another way to the files`);
    for (const [key, advice] of Object.entries(INSTEAD))
      if (isSet(data[key])) notes.remark(`${key} in the Secret ${name} is not converted: ${advice}`);
  }
  return secret;
}

export function caFor({ argo }: Job, url: string): string | undefined {
  return argo.settings('argocd-tls-certs-cm').get(repositoryKey(url).replace(/\/.*/s, ''));
}

export function copy(job: Job, name: string, values: ArgoSecret['data']) {
  const secretName = `${job.argo.namespace}-${name}`;
  const data = Object.fromEntries(
    Object.entries(values).flatMap(([key, text]) => (text ? [[key, text]] : [])),
  );
  job.logins.set(secretName, data);
  job.repositories.addLogin(secretName, data);
  return { secretName, secretNamespace: CONTROLLER_NAMESPACE };
}

/** The URL as it may be written down. */
export function urlWithoutLogin({ notes }: Job, url: string, field: string): string {
  if (holdsLogin(url))
    notes.fault(`${field}.repoURL holds credentials: put them in a Secret, and name that in the track`);
  return displayUrl(url);
}

const REPO_SERVER = 'argocd-repo-server';

/** Azure's is the only one that Argo CD has for a repository. It is that of the repo server's account. */
export function cloudIdentityFor(job: Job, url: string): Spec['cloudIdentity'] {
  if (!isSet(secretFor(job, url)?.data.useAzureWorkloadIdentity)) return undefined;
  const { namespace } = job.argo;
  job.notes.remark(
    `cloudIdentity names the ServiceAccount ${namespace}/${REPO_SERVER}: check that it has the client id as an annotation, and keep it when you uninstall Argo CD`,
  );
  return { provider: 'Azure', serviceAccountName: REPO_SERVER, serviceAccountNamespace: namespace };
}

export function deployKeyFor(job: Job, url: string): Spec['deployKey'] {
  const { name = '', data = {} } = secretFor(job, url) ?? {};
  const { sshPrivateKey, githubAppPrivateKey, githubAppID, githubAppInstallationID, username, password } =
    data;
  const ca = { 'ca.crt': caFor(job, url) };
  if (sshPrivateKey && isOverSsh(url)) {
    const hosts = job.argo.settings('argocd-ssh-known-hosts-cm').get('ssh_known_hosts');
    return { ...copy(job, `${name}-ssh`, { identity: sshPrivateKey, known_hosts: hosts }), key: 'identity' };
  }
  if (githubAppPrivateKey) {
    const app = { githubAppPrivateKey, githubAppID, githubAppInstallationID, ...ca };
    return { ...copy(job, name, app), key: 'githubAppPrivateKey', type: 'GitHubApp' };
  }
  if (password) {
    const login = `${username || 'x-access-token'}:${password}`;
    return { ...copy(job, name, { login, ...ca }), key: 'login', type: 'HTTPBasicAuth' };
  }
  if (isOverSsh(url))
    job.notes.remark(`no key was found for ${displayUrl(url)}: add deployKey, or convert on the cluster`);
  else if (ca['ca.crt'])
    job.notes.remark(`argocd-tls-certs-cm has a CA for ${displayUrl(url)}: have the controller trust it`);
  return undefined;
}

export function chartLoginFor(job: Job, url: string): { secretName?: string; secretNamespace?: string } {
  const secret = secretFor(job, url);
  const { username, password } = secret?.data ?? {};
  const ca = caFor(job, url);
  const name = secret?.name ?? repositoryKey(url).replace(/\/.*/s, '');
  return password || ca ? copy(job, `${name}-charts`, { username, password, 'ca.crt': ca }) : {};
}
