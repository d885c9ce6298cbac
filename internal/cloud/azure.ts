// @azure/identity needs Node 22. MSAL runs on 20, but would replace one request, and still need our transport.
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { at } from '../json.ts';
import { requireHost } from './hosts.ts';
import { annotationOf, ask, askProgram, claimsOf, inSeconds, tokenText } from './requests.ts';
import { Tokens } from './tokens.ts';
import type { Account, Expiring, Provider, Subject } from './types.ts';

/** The last two are the IDs of Azure DevOps and of AKS, which are the same for every tenant. */
const SCOPES = {
  registry: 'https://containerregistry.azure.net/.default',
  git: '499b84ac-1321-427f-aa17-267ca6975798/.default',
  cluster: '6dae42f8-4368-4678-94ff-3960e28e3630/.default',
};
const AUDIENCE = 'api://AzureADTokenExchange';
const GUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

const authority = () =>
  (process.env.AZURE_AUTHORITY_HOST || 'https://login.microsoftonline.com').replace(/\/+$/, '');

function applicationOf(account: Account) {
  const tenantKey = 'azure.workload.identity/tenant-id';
  // Azure's webhook has a default for the cluster, which it gives to the controller's pod too.
  const annotations = { [tenantKey]: process.env.AZURE_TENANT_ID, ...account.annotations };
  return {
    clientId: annotationOf(account, 'azure.workload.identity/client-id', GUID, "the identity's client ID"),
    tenantId: annotationOf({ ...account, annotations }, tenantKey, GUID, "the tenant's ID"),
  };
}

async function exchange(account: Account, scope: string): Promise<Expiring<string>> {
  const { clientId, tenantId } = applicationOf(account);
  const given = await ask(
    {
      url: `${authority()}/${tenantId}/oauth2/v2.0/token`,
      body: new URLSearchParams({
        grant_type: 'client_credentials',
        client_id: clientId,
        scope,
        client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
        client_assertion: await account.token(AUDIENCE),
      }),
      advice: `check that the identity ${clientId} has a federated credential for this cluster and account`,
    },
    z.object({ access_token: tokenText, expires_in: z.coerce.number() }),
  );
  return { value: given.access_token, expires: inSeconds(given.expires_in) };
}

async function personsToken(scope: string): Promise<Expiring<string>> {
  const given = await askProgram(
    {
      program: 'az',
      args: ['account', 'get-access-token', '--scope', scope, '--output', 'json'],
      logIn: 'az login',
    },
    z.object({ accessToken: tokenText, expires_on: z.number().optional() }),
  );
  return { value: given.accessToken, expires: given.expires_on ? given.expires_on * 1000 : inSeconds(300) };
}

const tokens = new Tokens<string>();

const accessToken = (subject: Subject, scope: string) =>
  tokens.get(subject, scope, () =>
    subject.type === 'account' ? exchange(subject.account, scope) : personsToken(scope),
  );

function registryToken(subject: Subject, host: string): Promise<Expiring<string>> {
  return tokens.get(subject, host, async () => {
    const { value, expires } = await accessToken(subject, SCOPES.registry);
    const given = await ask(
      {
        url: `https://${host}/oauth2/exchange`,
        body: new URLSearchParams({ grant_type: 'access_token', service: host, access_token: value }),
        advice: 'give the identity the role AcrPull there',
      },
      z.object({ refresh_token: tokenText }),
    );
    const end = at(claimsOf(given.refresh_token), 'exp');
    return { value: given.refresh_token, expires: typeof end === 'number' ? end * 1000 : expires };
  });
}

export const provider: Provider = {
  async sourceLogin(subject, { service, url }) {
    if (service === 'git') return { type: 'Bearer', token: (await accessToken(subject, SCOPES.git)).value };
    const { value } = await registryToken(subject, url.hostname.toLowerCase());
    return { type: 'HTTPBasicAuth', userPassword: `00000000-0000-0000-0000-000000000000:${value}` };
  },

  /** sops takes no token of Azure, so it gets one for itself. The first variable leaves it no other way to that. */
  async keyServiceLogin(subject) {
    if (subject.type !== 'account') {
      const { PATH, AZURE_CONFIG_DIR = join(homedir(), '.azure') } = process.env;
      return { env: { AZURE_TOKEN_CREDENTIALS: 'AzureCLICredential', PATH, AZURE_CONFIG_DIR } };
    }
    const { account } = subject;
    const { clientId, tenantId } = applicationOf(account);
    return {
      env: {
        AZURE_TOKEN_CREDENTIALS: 'WorkloadIdentityCredential',
        AZURE_CLIENT_ID: clientId,
        AZURE_TENANT_ID: tenantId,
        AZURE_AUTHORITY_HOST: authority(),
      },
      files: { AZURE_FEDERATED_TOKEN_FILE: await account.token(AUDIENCE) },
    };
  },

  async clusterToken(subject, { server }) {
    requireHost('Azure', 'cluster', server);
    return accessToken(subject, SCOPES.cluster);
  },
};
