// Entra ID, a registry, Azure DevOps and a key vault that only reverses the bytes.
export const ACR = 'example.azurecr.io';
export const VAULT_KEY = 'https://example.vault.azure.net/keys/sops/1';
export const AKS_SCOPE = '6dae42f8-4368-4678-94ff-3960e28e3630/.default';
const CLIENT = '11111111-2222-3333-4444-555555555555';
const TENANT = 'aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee';
export const AZURE_ACCOUNT = {
  'azure.workload.identity/client-id': CLIENT,
  'azure.workload.identity/tenant-id': TENANT,
};

const AUTHORITY = `https://login.microsoftonline.com/${TENANT}`;
const challenge = (fields: string) => ({ status: 401, headers: { 'www-authenticate': `Bearer ${fields}` } });

export const azureHosts = (clouds) => ({
  async 'login.microsoftonline.com'({ path, form }) {
    if (path.startsWith('/common/discovery/instance'))
      return {
        json: {
          tenant_discovery_endpoint: `${AUTHORITY}/v2.0/.well-known/openid-configuration`,
          metadata: [],
        },
      };
    if (path.startsWith(`/${TENANT}/v2.0/.well-known/openid-configuration`))
      return {
        json: {
          issuer: `${AUTHORITY}/v2.0`,
          authorization_endpoint: `${AUTHORITY}/oauth2/v2.0/authorize`,
          token_endpoint: `${AUTHORITY}/oauth2/v2.0/token`,
        },
      };
    const assertion = form.get('client_assertion');
    const isGood =
      path === `/${TENANT}/oauth2/v2.0/token` &&
      form.get('grant_type') === 'client_credentials' &&
      form.get('client_id') === CLIENT &&
      form.get('client_assertion_type') === 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer' &&
      (await clouds.trusts('Azure', assertion, 'api://AzureADTokenExchange'));
    if (!isGood)
      return {
        status: 401,
        json: { error: 'invalid_client', error_description: `AADSTS700213: ${assertion}` },
      };
    const access_token = clouds.issue(form.get('scope').split(' ')[0]);
    return { json: { token_type: 'Bearer', access_token, expires_in: clouds.lifetime } };
  },
  [ACR](request) {
    const { path, form, basic, bearer } = request;
    if (path === '/oauth2/exchange')
      return form.get('grant_type') === 'access_token' &&
        form.get('service') === ACR &&
        clouds.opens(form.get('access_token'), 'https://containerregistry.azure.net/.default')
        ? { json: { refresh_token: clouds.issue('acr refresh') } }
        : { status: 401 };
    if (path.startsWith('/oauth2/token'))
      return basic[0] === '00000000-0000-0000-0000-000000000000' && clouds.opens(basic[1], 'acr refresh')
        ? { json: { access_token: clouds.issue('acr'), expires_in: clouds.lifetime } }
        : { status: 401 };
    const host = path.startsWith('/v2/elsewhere/') ? 'dev.azure.com' : ACR;
    return clouds.opens(bearer, 'acr')
      ? clouds.toRegistry(request)
      : challenge(`realm="https://${host}/oauth2/token",service="${ACR}"`);
  },
  'dev.azure.com': (request) =>
    clouds.opens(request.bearer, '499b84ac-1321-427f-aa17-267ca6975798/.default')
      ? clouds.toGit(request)
      : { status: 203 },
  'example.vault.azure.net'({ bearer, body }) {
    if (!clouds.opens(bearer, 'https://vault.azure.net/.default'))
      return challenge(`authorization="${AUTHORITY}", resource="https://vault.azure.net"`);
    const value = Buffer.from(JSON.parse(body).value, 'base64url').reverse().toString('base64url');
    return { json: { kid: VAULT_KEY, value } };
  },
});
