import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { snapshotsFor } from '../../cmd/diff/cluster/credentials.ts';
import { credentialsFor, originOfInput, readTrack, specProblem } from '../../controllers/engine/index.ts';
import { loginIn } from '../../controllers/engine/model/spec/logins.ts';
import { cloudHost } from '../../internal/cloud/hosts.ts';
import { renewSoon, Tokens } from '../../internal/cloud/tokens.ts';
import { SERVICES } from '../../internal/render/sops/credentials.ts';
import { remoteKey } from '../../internal/sources/remote-key.ts';

const trackWith = (spec) =>
  readTrack({
    kind: 'GitTrack',
    metadata: { name: 'app', namespace: 'shop' },
    spec: { repository: 'https://git.example.com/deploy', reference: 'main', ...spec },
  });
const ECR = '123456789012.dkr.ecr.eu-west-1.amazonaws.com';

/** What `gittrack diff` lets through of an origin. */
function sentInDiff(track, live, origin, mayBeUnmerged = true) {
  const access = { liveTracks: new Map([[live.key, live]]), rights: { mayGet: async () => true } };
  return snapshotsFor(track, { snapshot: async (sent) => sent }, access, new Set(), mayBeUnmerged)(origin);
}

describe('a cloud identity', () => {
  test.for([
    ['AWS', 'chart', `oci://${ECR}/charts`, true],
    ['AWS', 'artifact', `oci://${ECR}.cn:443/a`, true],
    ['AWS', 'artifact', 'oci://123456789012.dkr-ecr.us-gov-west-1.on.aws/a', true],
    ['AWS', 'git', 'https://git-codecommit.eu-west-1.amazonaws.com/v1/repos/a', true],
    ['Azure', undefined, 'https://shop@dev.azure.com/shop/a/_git/a', true],
    ['Azure', 'branches', 'https://shop.visualstudio.com/a/_git/a', true],
    ['Azure', 'chart', 'oci://Shop.azurecr.io/charts', true],
    ['GCP', 'chart', 'oci://europe-west1-docker.pkg.dev/shop/charts', true],
    ['GCP', 'artifact', 'oci://eu.gcr.io/shop/a', true],
    ['AWS', 'artifact', 'oci://123456789012.dkr.ecr-fips.us-east-1.amazonaws.com/a', true],
    ['AWS', 'artifact', 'oci://123456789012.dkr.ecr.eusc-de-east-1.amazonaws.eu/a', true],
    ['AWS', 'artifact', 'oci://123456789012.dkr-ecr.cn-north-1.on.amazonwebservices.com.cn/a', true],
    ['Azure', 'image', 'oci://shop.eastus2.geo.azurecr.io/a', true],
    ['GCP', 'image', 'oci://docker.me-central2.rep.pkg.dev/shop/a', true],
    ['AWS', 'chart', 'oci://public.ecr.aws/shop', false],
    ['AWS', 'chart', 'oci://123456789012.dkr-ecr.lambda-url.us-east-1.on.aws/a', false],
    ['GCP', 'chart', `oci://${ECR}/charts`, false],
    ['AWS', 'chart', `oci://${ECR}.example.com/charts`, false],
    ['AWS', 'chart', `oci://${ECR}@example.com/charts`, false],
    ['AWS', 'chart', `oci://${ECR}:8443/charts`, false],
    ['AWS', 'chart', 'oci://123456789012.dkr.ecr.s3.amazonaws.com/charts', false],
    ['AWS', 'git', 'https://git-codecommit.s3-eu-west-1.amazonaws.com/a', false],
    ['Azure', 'git', 'http://dev.azure.com/shop/_git/a', false],
    ['Azure', 'git', 'https://dev.azure.com\\@example.com/a', false],
    ['Azure', 'git', 'https://user:password@dev.azure.com/shop/_git/a', false],
    ['Azure', 'git', 'git@dev.azure.com:shop/a', false],
    ['Azure', 'file', 'https://dev.azure.com/shop/_apis/projects', false],
    ['Azure', 'chart', 'oci://shop-azurecr.io/charts', false],
    ['GCP', 'chart', 'oci://notgcr.io/charts', false],
  ])('of %s, for a %s at %s: %s', ([provider, type, url, isServed]) => {
    const track = trackWith({ cloudIdentity: { provider, serviceAccountName: 'puller' } });
    const cloudIdentity = { provider, account: { namespace: 'shop', name: 'puller' } };
    expect(credentialsFor(track, type, url)).toEqual(isServed ? { cloudIdentity } : {});
  });

  test("of a GitTrack is in the track's own namespace", () => {
    const cloudIdentity = { provider: 'AWS', serviceAccountName: 'puller', serviceAccountNamespace: 'other' };
    const track = trackWith({ cloudIdentity });
    expect(credentialsFor(track, 'chart', `oci://${ECR}/a`).cloudIdentity.account.namespace).toBe('shop');
    expect(specProblem(track)).toMatch(/only use a ServiceAccount of its own namespace/);
  });

  test.for([
    ['aws', 'eu-west-1', 'amazonaws.com'],
    ['aws-us-gov', 'us-gov-west-1', 'amazonaws.com'],
    ['aws-cn', 'cn-north-1', 'amazonaws.com.cn'],
    ['aws-eusc', 'eusc-de-east-1', 'amazonaws.eu'],
  ])('opens a key of the partition %s, also through a role', ([partition, region, domain]) => {
    const urls = SERVICES.kms({ arn: `arn:${partition}:kms:${region}:123456789012:key/a`, role: 'a' });
    expect(urls).toEqual([`https://kms.${region}.${domain}`, `https://sts.${region}.${domain}`]);
    expect(urls.map((url) => cloudHost('AWS', 'keys', url)?.region)).toEqual([region, region]);
  });

  test.for([
    // The address, whether the files may be unmerged, and whether it gets the person's login.
    ['charts', true, true],
    ['base', true, true],
    ['payroll', true, false],
    ['payroll', false, true],
  ])('in a diff, for %s, unmerged %s: %s', async ([folder, mayBeUnmerged, isServed]) => {
    const track = trackWith({
      cloudIdentity: { provider: 'AWS', serviceAccountName: 'puller' },
      helm: { chart: { repository: `oci://${ECR}/charts`, name: 'web' } },
    });
    const live = { ...track, status: { inputs: [{ name: `oci://${ECR}/base` }] } };
    const origin = originOfInput(track, { type: 'chart', url: `oci://${ECR}/${folder}`, reference: 'a:' });
    const sent = await sentInDiff(track, live, origin, mayBeUnmerged);
    expect(sent.cloudIdentity !== undefined).toBe(isServed);
  });

  test('keeps its clone through a renewal, and shares it with no other', () => {
    const keyOf = (token, key) =>
      remoteKey({ url: 'a', credentials: { type: 'Bearer', token }, identity: key && { key } });
    expect(keyOf('old', 'ours')).toBe(keyOf('new', 'ours'));
    expect(keyOf('old', 'ours')).not.toBe(keyOf('old', 'theirs'));
    expect(keyOf('old')).not.toBe(keyOf('new'));
  });
});

describe('a login', () => {
  test.for([
    ['example.com', 'https://EXAMPLE.com:443/a', true],
    ['example.com', 'oci://example.com/a', true],
    ['example.com', 'git@example.com:a', true],
    ['example.com:443', 'https://example.com/a', true],
    ['example.com:8443', 'oci://example.com:8443/a', true],
    ['docker.io', 'oci://registry-1.docker.io/a', true],
    ['127.0.0.1:8080', 'http://127.0.0.1:8080/a', true],
    ['example.com', 'http://example.com/a', false],
    ['example.com:443', 'http://example.com:443/a', false],
    ['example.com', 'https://example.com:8443/a', false],
    ['example.com', 'https://a.example.com/a', false],
    ['example.com', 'https://example.com@example.org/a', false],
    ['example.com', 'https://example.com\\@example.org/a', false],
  ])('for %s, at %s: %s', ([host, url, isServed]) => {
    const { login } = credentialsFor(trackWith({ logins: [{ host, secretName: 'more' }] }), 'git', url);
    expect(login?.name).toBe(isServed ? 'more' : undefined);
  });

  test("comes after the track's own Secrets, and before its cloud identity", () => {
    const url = `oci://${ECR}/charts`;
    const spec = {
      cloudIdentity: { provider: 'AWS', serviceAccountName: 'a' },
      logins: [{ host: ECR, secretName: 'more' }],
    };
    const chosen = (more) => credentialsFor(trackWith({ ...spec, ...more }), 'chart', url);
    expect(chosen({})).toEqual({ login: expect.objectContaining({ name: 'more' }) });
    expect(chosen({ helm: { chart: { repository: url, name: 'a', secretName: 'own' } } }).login.name).toBe(
      'own',
    );
    expect(Object.keys(chosen({ repository: url, deployKey: { secretName: 'own', key: 'a' } }))).toEqual([
      'deployKey',
    ]);
  });

  test("follows a chart's index in a diff only to a host that has it in the cluster", async () => {
    const [live, moved] = ['example.com', 'example.org'].map((host) =>
      trackWith({ logins: [{ host, secretName: 'more' }] }),
    );
    const input = { type: 'chart', url: 'https://charts.example.com', reference: 'a:' };
    const hostsOf = async (track) =>
      (await sentInDiff(track, live, originOfInput(track, input))).archiveLogins.map(({ host }) => host);
    expect([await hostsOf(live), await hostsOf(moved)]).toEqual([['example.com'], []]);
  });

  test('has a key for SSH, and a password for the rest', () => {
    const data = { identity: 'key', known_hosts: 'hosts', username: 'a', password: 'b' };
    expect(loginIn(data, 'git@example.com:a', '')).toEqual({
      type: 'SSH',
      privateKey: 'key',
      knownHosts: 'hosts',
    });
    expect(loginIn(data, 'https://example.com/a', '')).toEqual({
      type: 'HTTPBasicAuth',
      userPassword: 'a:b',
    });
    expect(() => loginIn({ token: 'a' }, 'ssh://example.com/a', 'Secret a')).toThrow(
      /under the key identity/,
    );
  });
});

describe('a token', () => {
  beforeEach(() => void vi.useFakeTimers());
  afterEach(() => void vi.useRealTimers());
  function tokensOf(minutes: number) {
    const [tokens, service] = [new Tokens(), { count: 0, isDown: false }];
    const request = async () => {
      if (service.isDown) throw new Error('down');
      return { value: ++service.count, expires: Date.now() + minutes * 60_000 };
    };
    async function after(later: number, key = 'ours') {
      vi.advanceTimersByTime(later * 60_000);
      return (await tokens.get({ key }, 'registry', request)).value;
    }
    return { service, after };
  }

  test('is asked for once, however many want it, and never serves another identity', async () => {
    const { after } = tokensOf(60);
    expect(await Promise.all([after(0), after(0), after(0, 'theirs')])).toEqual([1, 1, 2]);
  });

  test('is renewed before it expires, and at least hourly', async () => {
    const [short, long] = [tokensOf(60), tokensOf(720)];
    expect([await short.after(0), await short.after(47), await short.after(2)]).toEqual([1, 1, 2]);
    expect([await long.after(0), await long.after(59), await long.after(2)]).toEqual([1, 1, 2]);
  });

  test('outlasts an outage of its service while it is good', async () => {
    const { service, after } = tokensOf(60);
    await after(0);
    service.isDown = true;
    expect(await after(58)).toBe(1);
    await expect(after(1.5)).rejects.toThrow('down');
  });

  test('that is refused is replaced, once a minute at most', async () => {
    const { after } = tokensOf(60);
    await after(0);
    renewSoon('ours');
    expect([await after(0.5), await after(1), await after(2)]).toEqual([1, 2, 2]);
  });
});
