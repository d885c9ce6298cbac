// Google's library needs Node 22 since version 11, and each exchange is one request.
import * as z from 'zod';
import { stringAt } from '../json.ts';
import { SourceError } from '../sources/errors.ts';
import { cloudHost } from './hosts.ts';
import { annotationOf, ask, askProgram, claimsOf, inSeconds, tokenText } from './requests.ts';
import { Tokens } from './tokens.ts';
import type { Account, Expiring, ManagedCluster, Provider, Subject } from './types.ts';

/** With the second, GKE knows an account by its address and not by a number. */
const SCOPES = ['cloud-platform', 'userinfo.email'].map((name) => `https://www.googleapis.com/auth/${name}`);
/** GKE has no annotation for a cluster elsewhere, so this is Flux's. */
const POOL_PROVIDER = 'gcp.auth.fluxcd.io/workload-identity-provider';
const SERVICE_ACCOUNT = 'iam.gke.io/gcp-service-account';
const GKE_API = 'https://container.googleapis.com/v1/';
const GKE_CLUSTER = /^projects\/([a-z\d][\w.:-]*)\/(?:locations|zones)\/[\w-]+\/clusters\/[\w-]+$/;

/** The audience of the account's token, and the name under which Google knows its issuer. */
async function federationOf(account: Account): Promise<{ audience: string; issuer: string }> {
  if (account.annotations[POOL_PROVIDER] !== undefined) {
    const name = annotationOf(
      account,
      POOL_PROVIDER,
      /^projects\/\d+\/locations\/global\/workloadIdentityPools\/[\w-]+\/providers\/[\w-]+$/,
      'projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME',
    );
    return { audience: `//iam.googleapis.com/${name}`, issuer: `//iam.googleapis.com/${name}` };
  }
  // A token of GKE names its cluster, which spares asking the node's metadata service.
  const issuer = stringAt(claimsOf(await account.token('gittrack')), 'iss') ?? '';
  const project = issuer.startsWith(GKE_API) && GKE_CLUSTER.exec(issuer.slice(GKE_API.length))?.[1];
  if (!project) throw new SourceError(`this cluster is not GKE, so it needs the annotation ${POOL_PROVIDER}`);
  return { audience: `${project}.svc.id.goog`, issuer: `identitynamespace:${project}.svc.id.goog:${issuer}` };
}

async function exchange(account: Account): Promise<Expiring<string>> {
  const email =
    account.annotations[SERVICE_ACCOUNT] &&
    annotationOf(
      account,
      SERVICE_ACCOUNT,
      /^[\w.-]+@[\w.-]+\.gserviceaccount\.com$/,
      'NAME@PROJECT.iam.gserviceaccount.com',
    );
  const { audience, issuer } = await federationOf(account);
  const federated = await ask(
    {
      url: 'https://sts.googleapis.com/v1/token',
      body: new URLSearchParams({
        grant_type: 'urn:ietf:params:oauth:grant-type:token-exchange',
        audience: issuer,
        scope: SCOPES.join(' '),
        requested_token_type: 'urn:ietf:params:oauth:token-type:access_token',
        subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
        subject_token: await account.token(audience),
      }),
      advice: 'check that workload identity federation trusts this cluster',
    },
    z.object({ access_token: tokenText, expires_in: z.number().default(600) }),
  );
  if (!email) return { value: federated.access_token, expires: inSeconds(federated.expires_in) };
  const given = await ask(
    {
      url: `https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/${email}:generateAccessToken`,
      bearer: federated.access_token,
      body: { scope: SCOPES },
      advice: `give the account the role roles/iam.workloadIdentityUser on ${email}`,
    },
    z.object({ accessToken: tokenText, expireTime: z.coerce.date() }),
  );
  return { value: given.accessToken, expires: given.expireTime.getTime() };
}

async function personsToken(): Promise<Expiring<string>> {
  const { credential } = await askProgram(
    {
      program: 'gcloud',
      args: ['config', 'config-helper', '--format=json'],
      // It would ask the metadata service whether it runs on Google's machines.
      env: { CLOUDSDK_CORE_CHECK_GCE_METADATA: 'false' },
      logIn: 'gcloud auth login',
    },
    z.object({ credential: z.object({ access_token: tokenText, token_expiry: z.string().nullish() }) }),
  );
  return {
    value: credential.access_token,
    expires: Date.parse(credential.token_expiry ?? '') || inSeconds(300),
  };
}

const tokens = new Tokens<string>();

const accessToken = (subject: Subject) =>
  tokens.get(subject, '', () => (subject.type === 'account' ? exchange(subject.account) : personsToken()));

/** The token opens all that the identity may use, so an address that could be anyone's must be confirmed by Google. */
async function requireEndpoint({ server, name = '' }: ManagedCluster, bearer: string): Promise<void> {
  if (!GKE_CLUSTER.test(name))
    throw new SourceError(
      "a token for GKE needs the cluster's DNS endpoint, or its name as projects/PROJECT/locations/LOCATION/clusters/NAME",
    );
  const address = z.string().optional();
  const { endpoint, privateClusterConfig } = await ask(
    {
      url: GKE_API + name,
      bearer,
      advice: `give the identity the permission container.clusters.get on ${name}`,
    },
    z.object({
      endpoint: address,
      privateClusterConfig: z.object({ privateEndpoint: address, publicEndpoint: address }).optional(),
    }),
  );
  const origin = URL.parse(server)?.origin;
  if (
    ![endpoint, ...Object.values(privateClusterConfig ?? {})].some(
      (one) => one && `https://${one}` === origin,
    )
  )
    throw new SourceError(`the server is no endpoint of ${name}, so it gets no token`);
}

export const provider: Provider = {
  async sourceLogin(subject) {
    return { type: 'HTTPBasicAuth', userPassword: `oauth2accesstoken:${(await accessToken(subject)).value}` };
  },

  async keyServiceLogin(subject) {
    return { env: { GOOGLE_OAUTH_ACCESS_TOKEN: (await accessToken(subject)).value } };
  },

  clusterToken(subject, cluster) {
    if (cloudHost('GCP', 'cluster', cluster.server)) return accessToken(subject);
    return tokens.get(subject, JSON.stringify([cluster.server, cluster.name]), async () => {
      const token = await accessToken(subject);
      await requireEndpoint(cluster, token.value);
      return token;
    });
  },
};
