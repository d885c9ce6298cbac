// Google's token services, Artifact Registry, GKE's API and a Cloud KMS that only reverses the bytes.
export const ARTIFACT_REGISTRY = 'europe-docker.pkg.dev';
export const KMS_KEY = 'projects/shop/locations/global/keyRings/sops/cryptoKeys/sops';
export const GKE = { name: 'projects/shop/locations/europe-west1/clusters/eu', endpoint: '203.0.113.7' };
const POOL = 'projects/1/locations/global/workloadIdentityPools/clusters/providers/eu';
const EMAIL = 'puller@shop.iam.gserviceaccount.com';
export const GCP_ACCOUNT = {
  'gcp.auth.fluxcd.io/workload-identity-provider': POOL,
  'iam.gke.io/gcp-service-account': EMAIL,
};

/** For each issuer that Google knows, the audience that its tokens must have. */
const AUDIENCES = {
  [`//iam.googleapis.com/${POOL}`]: `//iam.googleapis.com/${POOL}`,
  [`identitynamespace:shop.svc.id.goog:https://container.googleapis.com/v1/${GKE.name}`]: 'shop.svc.id.goog',
};
const denied = { status: 403, json: { error: { code: 403, status: 'PERMISSION_DENIED' } } };

export const gcpHosts = (clouds) => ({
  async 'sts.googleapis.com'({ path, form }) {
    const [token, audience] = [form.get('subject_token'), AUDIENCES[form.get('audience')]];
    const isGood =
      path === '/v1/token' &&
      form.get('grant_type') === 'urn:ietf:params:oauth:grant-type:token-exchange' &&
      form.get('subject_token_type') === 'urn:ietf:params:oauth:token-type:jwt' &&
      audience &&
      (await clouds.trusts('GCP', token, audience));
    if (!isGood) return { status: 400, json: { error: 'invalid_grant', error_description: token } };
    // Only the accounts of GKE have rights of their own here.
    const access_token = clouds.issue(audience.endsWith('.goog') ? 'google' : 'federated');
    return { json: { access_token, token_type: 'Bearer', expires_in: clouds.lifetime } };
  },
  'iamcredentials.googleapis.com': ({ path, bearer }) =>
    path === `/v1/projects/-/serviceAccounts/${EMAIL}:generateAccessToken` &&
    clouds.opens(bearer, 'federated')
      ? {
          json: {
            accessToken: clouds.issue('google'),
            expireTime: new Date(Date.now() + clouds.lifetime * 1000),
          },
        }
      : denied,
  [ARTIFACT_REGISTRY](request) {
    const { path, basic, bearer } = request;
    if (path.startsWith('/v2/token'))
      return basic[0] === 'oauth2accesstoken' && clouds.opens(basic[1], 'google')
        ? { json: { token: clouds.issue('artifacts'), expires_in: clouds.lifetime } }
        : denied;
    return clouds.opens(bearer, 'artifacts')
      ? clouds.toRegistry(request)
      : {
          status: 401,
          headers: { 'www-authenticate': `Bearer realm="https://${ARTIFACT_REGISTRY}/v2/token"` },
        };
  },
  'container.googleapis.com': ({ path, bearer }) =>
    path === `/v1/${GKE.name}` && clouds.opens(bearer, 'google')
      ? { json: { endpoint: GKE.endpoint } }
      : denied,
  'cloudkms.googleapis.com'({ bearer, body }) {
    if (!clouds.opens(bearer, 'google')) return denied;
    const { plaintext, ciphertext } = JSON.parse(body);
    const reversed = Buffer.from(plaintext ?? ciphertext, 'base64')
      .reverse()
      .toString('base64');
    return { json: plaintext ? { ciphertext: reversed } : { plaintext: reversed } };
  },
});
