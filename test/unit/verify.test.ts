// Which of a track's sources need a signature.
import { expect, test } from 'vitest';
import { readTrack } from '../../controllers/engine/model/model.ts';
import {
  isVerifiedFor,
  originAt,
  originOfInput,
  originOfTrack,
} from '../../controllers/engine/model/spec/origin.ts';
import { specProblem } from '../../controllers/engine/model/spec/spec-problems.ts';
import { readSigners } from '../../controllers/engine/render/remote.ts';
import { mountOf } from '../../internal/render/tree/mounts.ts';

const DIGEST = `sha256:${'a'.repeat(64)}`;
const git = { repository: 'https://example.com/app.git', reference: 'main' };
const artifact = { repository: 'oci://example.com/app', reference: 'v1' };
const chartAt = (repository, version = '1.x') => ({ helm: { chart: { repository, name: 'web', version } } });
const identities = [{ issuer: 'https://example.com', subject: '.*' }];
const SECRETS = {
  ssh: { 'a.sshpub': 'ssh-ed25519 AAAA' },
  cosign: { 'a.pub': '-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----' },
};
const INPUTS = {
  chart: { type: 'chart', url: 'oci://example.com/charts', reference: 'part:1.x' },
  pinnedChart: { type: 'chart', url: 'https://example.com/charts', reference: `part:1.0.0@${DIGEST}` },
  image: { type: 'image', url: 'oci://example.com/web', reference: '' },
  base: { type: 'git', url: 'https://example.com/base.git', reference: 'main' },
  pinnedBase: { type: 'git', url: 'https://example.com/base.git', reference: 'a'.repeat(40) },
  file: { type: 'file', url: 'https://example.com/a.yaml', reference: '' },
};

const trackWith = (spec) => readTrack({ kind: 'GitTrack', metadata: { name: 'a', namespace: 'shop' }, spec });
const isChecked = async (origin) =>
  (await readSigners(async ({ name }) => ({ data: SECRETS[name] }), origin)) !== undefined;

test.for([
  [git, undefined, ''],
  [git, { secretName: 'ssh' }, 'own'],
  [git, { secretName: 'ssh', identities }, 'own chart image base file'],
  [git, { secretName: 'ssh', sources: ['Git', 'OCI'] }, 'own chart image base file'],
  [git, { secretName: 'cosign', sources: ['Git'] }, 'own'],
  [git, { secretName: 'cosign', sources: ['OCI'] }, 'chart image'],
  [{ ...git, ...chartAt('oci://example.com') }, { identities }, 'chart image'],
  [artifact, { secretName: 'ssh' }, 'own chart image base file'],
  [artifact, { identities }, 'own chart image base file'],
  [chartAt('oci://example.com', `1.0.0@${DIGEST}`), { secretName: 'ssh' }, 'own chart image base file'],
])('%j with %j checks: %s', async ([source, verify, expected]) => {
  const newest = trackWith({ ...source, verify });
  expect(specProblem(newest)).toBeUndefined();
  // A recorded revision names each input by its content, which must not spare it the check.
  const revision = `1.0.0@${DIGEST}`;
  const remotes = Object.fromEntries(Object.values(INPUTS).map((input) => [mountOf(input), revision]));
  for (const track of [newest, { ...newest, recorded: { revision, remotes } }]) {
    const checked = (await isChecked(originOfTrack(track))) ? ['own'] : [];
    for (const [name, input] of Object.entries(INPUTS))
      if (await isChecked(originOfInput(track, input))) checked.push(name);
    expect(checked.join(' ')).toBe(expected);
  }
});

test.for([
  [git, {}, 'needs secretName or identities'],
  [git, { identities }, 'do not sign commits'],
  [git, { secretName: 'ssh', identities, sources: ['Git'] }, 'add OCI'],
  [git, { secretName: 'ssh', trustedRootSecretName: 'root' }, 'needs identities'],
  [artifact, { secretName: 'ssh', sources: ['Git'] }, 'needs a Git repository'],
  [artifact, { identities: [{ issuer: '(', subject: 'a' }] }, 'identities[0]'],
  [artifact, { identities, trustedRootSecretName: 'root', secretNamespace: 'bank' }, 'its own namespace'],
  [chartAt('https://example.com'), { secretName: 'cosign' }, 'an oci:// address'],
])('%j with %j is refused', ([source, verify, words]) =>
  expect(specProblem(trackWith({ ...source, verify }))).toContain(words),
);

test('a cosign key beside keys for Git turns no check on, which revoking it would turn off', async () => {
  const track = trackWith({ ...git, verify: { secretName: 'cosign' } });
  await expect(isChecked(originOfInput(track, INPUTS.chart))).rejects.toThrow('set spec.verify.sources');
});

test("a neighbour's revision serves a track only if both trust the same signers", () => {
  const source = chartAt('oci://example.com');
  const [lax, byKey, byIdentity] = [undefined, { secretName: 'cosign' }, { identities }].map((verify) =>
    trackWith({ ...source, verify }),
  );
  expect([lax, byKey, byIdentity].map((fetcher) => isVerifiedFor(byKey, fetcher))).toEqual([
    false,
    true,
    false,
  ]);
  expect(originAt(byIdentity, `1.2.0@${DIGEST}`)).toMatchObject({
    reference: 'web:1.2.0',
    verify: { identities },
  });
});
