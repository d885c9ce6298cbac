// Which hosts a cloud runs itself. No token of that cloud goes to any other.
import { displayUrl } from '../sources/git/url.ts';
import { truncate } from '../text.ts';

export type CloudProvider = 'AWS' | 'Azure' | 'GCP';
export type CloudService = 'registry' | 'git' | 'keys' | 'cluster';

// Customers name hosts under amazonaws.com too, as with `NAME.s3.amazonaws.com`, so the form of a region matters.
const REGION = String.raw`(?<region>(?:[a-z]{2}|us-gov|eusc-[a-z]{2})-[a-z]+-\d+)`;
const AWS = String.raw`amazonaws\.(?:com|com\.cn|eu)`;
const AWS_DUAL_STACK = String.raw`(?:aws|amazonwebservices\.(?:com\.cn|eu))`;
const NAME = String.raw`[a-z\d][a-z\d-]*`;

const HOSTS: Record<CloudProvider, Partial<Record<CloudService, string[]>>> = {
  AWS: {
    registry: [
      String.raw`\d{12}\.dkr\.ecr(?:-fips)?\.${REGION}\.${AWS}`,
      String.raw`\d{12}\.dkr-ecr(?:-fips)?\.${REGION}\.on\.${AWS_DUAL_STACK}`,
    ],
    git: [String.raw`git-codecommit(?:-fips)?\.${REGION}\.${AWS}`],
    keys: [String.raw`(?:kms|sts)\.${REGION}\.${AWS}`],
    cluster: [
      String.raw`${NAME}\.${NAME}\.${REGION}\.eks\.${AWS}`,
      String.raw`${NAME}\.${NAME}\.${REGION}\.api\.${AWS_DUAL_STACK}`,
    ],
  },
  Azure: {
    registry: [String.raw`${NAME}(?:\.${NAME}\.geo)?\.azurecr\.(?:io|cn|us)`],
    git: [String.raw`dev\.azure\.com`, String.raw`${NAME}\.visualstudio\.com`],
    keys: [String.raw`${NAME}\.(?:vault|managedhsm)\.(?:azure\.net|azure\.cn|usgovcloudapi\.net)`],
    cluster: [
      String.raw`(?:${NAME}\.)+(?:azmk8s\.io|cx\.prod\.service\.azk8s\.cn|cx\.aks\.containerservice\.azure\.us)`,
    ],
  },
  GCP: {
    registry: [
      String.raw`${NAME}-docker\.pkg\.dev`,
      String.raw`docker\.${NAME}\.rep\.pkg\.dev`,
      String.raw`(?:[a-z]+\.)?gcr\.io`,
    ],
    keys: [String.raw`cloudkms\.googleapis\.com`],
    cluster: [String.raw`(?:${NAME}\.)+gke\.goog`],
  },
};

export interface CloudHost {
  service: CloudService;
  url: URL;
  /** Empty unless the cloud is AWS. */
  region: string;
}

/** Undefined unless the URL leads to that service of the cloud, over TLS. */
export function cloudHost(
  provider: CloudProvider,
  service: CloudService,
  text: string,
): CloudHost | undefined {
  const url = /[\\\s]/.test(text) ? null : URL.parse(text);
  if (url?.protocol !== (service === 'registry' ? 'oci:' : 'https:') || !['', '443'].includes(url.port))
    return undefined;
  const match = (HOSTS[provider][service] ?? [])
    .map((pattern) => new RegExp(`^${pattern}$`).exec(url.hostname.toLowerCase()))
    .find(Boolean);
  return match ? { service, url, region: match.groups?.region ?? '' } : undefined;
}

/** @param type As in `Remote`. A plain file gets no token, since that could open any API of the host. */
export function cloudSource(
  provider: CloudProvider,
  type: string | undefined,
  url: string,
): CloudHost | undefined {
  const isGit = type === undefined || type === 'git' || type === 'branches';
  return cloudHost(provider, isGit ? 'git' : 'registry', url);
}

export function requireHost(provider: CloudProvider, service: CloudService, url: string): CloudHost {
  const host = cloudHost(provider, service, url);
  if (!host)
    throw new Error(`${truncate(displayUrl(url), 200)} is no host of ${provider}, so it gets no token`);
  return host;
}
