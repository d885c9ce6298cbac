// Turns a track's cloud identity into logins, for a principal that may have it.
import { type CloudHost, cloudSource, requireHost } from '../../../internal/cloud/hosts.ts';
import type { Account, Expiring, ManagedCluster, Provider, Subject } from '../../../internal/cloud/types.ts';
import { canonicalJson, stringAt } from '../../../internal/json.ts';
import { SELF_REVIEWS, SERVICE_ACCOUNTS } from '../../../internal/kube/built-in.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { create, find, objectPath } from '../../../internal/kube/objects.ts';
import type { KeyServiceLogin } from '../../../internal/render/types.ts';
import { limitFinder } from '../../../internal/sources/allowed.ts';
import { endpointOf } from '../../../internal/sources/endpoint.ts';
import type { Remote } from '../../../internal/sources/remote.ts';
import { digest, messageOf } from '../../../internal/text.ts';
import type { Principal } from '../model/principal.ts';
import { type CloudIdentity, titleOfIdentity } from '../model/spec/host-logins.ts';
import type { Origin } from '../model/spec/origin.ts';

const PROVIDERS = {
  AWS: () => import('../../../internal/cloud/aws.ts'),
  Azure: () => import('../../../internal/cloud/azure.ts'),
  GCP: () => import('../../../internal/cloud/gcp.ts'),
};

/** Those that choose an identity. Any other may change without a new token or clone. */
const IDENTITY_ANNOTATION =
  /^(eks\.amazonaws\.com|azure\.workload\.identity|iam\.gke\.io|gcp\.auth\.fluxcd\.io)\//;
/** The shortest that Kubernetes allows. */
const TOKEN_SECONDS = 600;

export interface CloudSettings {
  /** Whether ClusterGitTracks may have the controller's own identity. */
  allowsOwnIdentity: boolean;
  allowedRepositories: string[];
}

type Name = NonNullable<CloudIdentity['account']>;

async function ownAccount(client: Client): Promise<Name> {
  const review = await create(client, SELF_REVIEWS, {
    apiVersion: SELF_REVIEWS.apiVersion,
    kind: 'SelfSubjectReview',
    metadata: {},
  });
  const user = stringAt(review, 'status', 'userInfo', 'username') ?? '';
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user) ?? [];
  if (!namespace || !name) throw new Error('the controller does not run as a ServiceAccount');
  return { namespace, name };
}

/** The account is read anew each time, so that its deletion or a new role counts at once. */
async function accountSubject(client: Client, { provider }: CloudIdentity, name: Name): Promise<Subject> {
  const found = await find(client, SERVICE_ACCOUNTS, name);
  if (!found) throw new Error('the account does not exist: create it, or name another');
  const { uid, annotations: all = {} } = readMeta(found);
  const annotations = Object.fromEntries(
    Object.entries(all).filter(([key]) => IDENTITY_ANNOTATION.test(key)),
  );
  const token: Account['token'] = async (audience) => {
    const answer = await client.send({
      method: 'POST',
      path: `${objectPath(SERVICE_ACCOUNTS, name)}/token`,
      body: JSON.stringify({ spec: { audiences: [audience], expirationSeconds: TOKEN_SECONDS } }),
    });
    return stringAt(answer, 'status', 'token') ?? '';
  };
  const key = digest(canonicalJson([provider, uid, annotations]));
  return { provider, key, type: 'account', account: { ...name, annotations, token } };
}

/** One principal's way to the clouds. Each token is shared by all who have the same identity, and renewed in time. */
export class CloudLogins {
  private constructor(
    private readonly subjectOf: (identity: CloudIdentity) => Promise<Subject>,
    private readonly titleOf: (identity: CloudIdentity) => string,
    private readonly allowedRepositories: string[],
  ) {}

  /** For the controller. Admission has checked that the track's author may use the account. */
  static of(
    { namespace }: Principal,
    { client, cloud }: { client: Client; cloud: CloudSettings },
  ): CloudLogins {
    const subjectOf = async (identity: CloudIdentity): Promise<Subject> => {
      const { provider, account } = identity;
      if (namespace !== undefined && account?.namespace !== namespace)
        throw new Error('a GitTrack can only use an account of its own namespace');
      if (account) return accountSubject(client, identity, account);
      if (!cloud.allowsOwnIdentity)
        throw new Error(
          'set spec.cloudIdentity.serviceAccountName, or start the controller with --allow-controller-identity',
        );
      return provider === 'AWS' && process.env.AWS_CONTAINER_CREDENTIALS_FULL_URI
        ? { provider, key: 'pod', type: 'pod' }
        : accountSubject(client, identity, await ownAccount(client));
    };
    return new CloudLogins(
      subjectOf,
      (identity) => `the ${titleOfIdentity(identity)}`,
      cloud.allowedRepositories,
    );
  }

  /** For the command line, where the person's own login stands in for every identity of its cloud. */
  static ofPerson(): CloudLogins {
    return new CloudLogins(
      ({ provider }) => Promise.resolve({ provider, key: `person ${provider}`, type: 'person' }),
      ({ provider }) => `your own ${provider} login`,
      [],
    );
  }

  /** Empty where the origin gets no token. */
  async forSource(
    identity: CloudIdentity,
    origin: Origin,
  ): Promise<Pick<Remote, 'credentials' | 'identity'>> {
    const host = cloudSource(identity.provider, origin.type, origin.url);
    // The fetch says which setting refuses it.
    if (!host || this.#isRefused(host, origin)) return {};
    return this.#ask(identity, async (provider, subject) => ({
      credentials: await provider.sourceLogin(subject, host),
      identity: { key: subject.key, title: this.titleOf(identity) },
    }));
  }

  forKeyService(identity: CloudIdentity, url: string): Promise<KeyServiceLogin> {
    return this.#ask(identity, async (provider, subject) => ({
      ...(await provider.keyServiceLogin(subject, requireHost(identity.provider, 'keys', url))),
      key: subject.key,
    }));
  }

  /**
   * A bearer token for an API server of EKS, AKS or GKE. It rejects for any other server. The caller must check the
   * server's certificate, and use no proxy that the kubeconfig names: with its own CA, that could read the token.
   */
  forCluster(identity: CloudIdentity, cluster: ManagedCluster): Promise<Expiring<string>> {
    return this.#ask(identity, (provider, subject) => provider.clusterToken(subject, cluster));
  }

  #isRefused({ url }: CloudHost, { type, reference, limit }: Origin): boolean {
    const endpoint = endpointOf(url);
    const path = type === 'chart' ? `${endpoint.path}/${reference.replace(/:.*/s, '')}` : endpoint.path;
    return limitFinder(this.allowedRepositories, limit)({ ...endpoint, path }) !== undefined;
  }

  async #ask<T>(
    identity: CloudIdentity,
    use: (provider: Provider, subject: Subject) => Promise<T>,
  ): Promise<T> {
    try {
      const subject = await this.subjectOf(identity);
      return await use((await PROVIDERS[identity.provider]()).provider, subject);
    } catch (error) {
      throw new Error(`cannot use ${this.titleOf(identity)}: ${messageOf(error)}`, { cause: error });
    }
  }
}
