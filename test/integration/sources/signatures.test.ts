import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { newApp } from '../../support/app.ts';
import { folderWith } from '../../support/charts.ts';
import { configMap, filesOf, merge, secret, toYaml, useCluster } from '../../support/index.ts';
import { commitSigned, gpgKey, sshSigningKey } from '../../support/keys.ts';
import { useSources } from '../../support/sources.ts';

const cluster = useCluster();
const shared = useSources();
let controller, trusted, other;
beforeAll(async () => {
  [controller, trusted, other] = await Promise.all([
    cluster.startController(),
    sshSigningKey(),
    sshSigningKey(),
  ]);
});

async function verifier() {
  const repository = await cluster.createRepository();
  const fetch = async (keys, reference = 'main') =>
    (
      await shared.sources.fetch(
        { url: repository.url },
        reference,
        new AbortController().signal,
        keys && { keys, identities: [] },
      )
    ).commit;
  /** Pushes the last commit with another message, and its signature as it was. */
  async function forge() {
    const file = `${folderWith({ commit: `${(await repository.git('cat-file', 'commit', 'HEAD')).replace('Signed', 'Forged')}\n` })}/commit`;
    await repository.git(
      'push',
      '--force',
      'origin',
      `${await repository.git('hash-object', '-t', 'commit', '-w', file)}:refs/heads/main`,
    );
  }
  return { repository, fetch, forge };
}

test.for([['ed25519'], ['rsa', '-b', '2048'], ['ecdsa', '-b', '256'], ['ecdsa', '-b', '521']])(
  'an SSH signature by %s counts for its own commit alone',
  async (type) => {
    const [key, { repository, fetch, forge }] = await Promise.all([sshSigningKey(...type), verifier()]);
    const keys = { 'team.sshpub': other.publicKey + key.publicKey };
    const sha = await commitSigned(repository, key, { a: 'b' });
    expect((await fetch(keys)).sha).toBe(sha);
    await expect(fetch({ 'a.pub': other.publicKey, 'b.pub': 'junk' })).rejects.toThrow(
      /signed by the key SHA256:\S+, which is not in the Secret \(b.pub cannot be read\)/,
    );
    await forge();
    await expect(fetch(keys)).rejects.toThrow('does not match its content');
  },
);

test('so does an OpenPGP signature, unless its key has expired', async () => {
  const [key, expired, { repository, fetch, forge }] = await Promise.all([
    gpgKey(),
    gpgKey('1d', '--faked-system-time', '20200101T000000!'),
    verifier(),
  ]);
  onTestFinished(() => Promise.all([key.stop(), expired.stop()]));
  const keys = { 'a.asc': expired.publicKey + key.publicKey };
  const sha = await commitSigned(repository, key, { a: 'b' });
  expect((await fetch(keys)).sha).toBe(sha);
  await expect(fetch({ 'a.asc': expired.publicKey })).rejects.toThrow(
    `${key.fingerprint.slice(-16)}, which is not in the Secret`,
  );
  await forge();
  await expect(fetch(keys)).rejects.toThrow('does not match its content');
  await commitSigned(repository, expired, {});
  await expect(fetch(keys)).rejects.toThrow('has expired');
});

test('a signed tag counts under its own name alone, and semver: follows the highest', async () => {
  const { repository, fetch } = await verifier();
  const keys = { 'a.pub': trusted.publicKey };
  const sha = await repository.commit({ a: 'b' });
  await expect(fetch(keys)).rejects.toThrow(
    `the commit ${sha} is not verified, and is not applied: it is not signed`,
  );
  for (const tag of ['v1.9.0', 'v1.10.0'])
    await repository.git(...trusted.signing, 'tag', '-s', '-m', 'Release', tag);
  for (const tag of ['v1.11.0-rc.1', 'v2.0.0', 'nightly']) await repository.git('tag', tag);
  await repository.git('push', '--tags');
  expect(await fetch(keys, 'semver:1.x')).toMatchObject({ sha, tag: 'v1.10.0' });
  // By its SHA, as after a restart behind an unverified tag.
  expect((await fetch(keys, sha)).sha).toBe(sha);
  await repository.git('push', 'origin', 'refs/tags/v1.9.0:refs/tags/v1.12.0');
  await expect(fetch(keys, 'semver:1.x')).rejects.toThrow('its tag was made under another name');
  await expect(fetch(undefined, 'semver:3.x')).rejects.toThrow('no tag matches "3.x"; the highest is v2.0.0');
});

async function verifiedApp(files, spec = {}) {
  const app = await newApp(cluster);
  await app.create(secret('trusted', { 'a.pub': trusted.publicKey }));
  const revision = await commitSigned(app.repository, trusted, files);
  await cluster.client.create(merge(app.track, { spec: { verify: { secretName: 'trusted' }, ...spec } }));
  await app.ready();
  return { ...app, revision };
}

test('the last verified commit stays in force, across a restart too', async () => {
  const app = await verifiedApp(filesOf([configMap('a'), secret('key')]));
  const unsigned = await app.push({ 'configmap-a.yaml': null, ...filesOf([configMap('intruder')]) });
  await cluster.waitCondition(app.track, 'Stalled', {
    status: 'True',
    message: new RegExp(`${unsigned} is not verified.*not signed`),
  });
  expect(await cluster.runGittrack(['diff', 'app', '-n', app.namespace])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/not verified/),
  });
  await controller.restart();
  await cluster.client.patch(app.ref('Secret', 'key'), { data: { password: btoa('drift') } });
  await app.waitFor('Secret', 'key', { data: { password: btoa('value') } });
  expect([await app.names('ConfigMap'), (await cluster.client.get(app.track)).status.revision]).toEqual([
    ['a'],
    app.revision,
  ]);
  await cluster.sync(app.track, await commitSigned(app.repository, trusted, filesOf([configMap('a')])));
});

test('a follower checks the signed tag that was promoted, and takes no other commit under that name', async () => {
  const app = await newApp(cluster);
  const { repository, namespace } = app;
  const release = async (name: string) => {
    const sha = await repository.commit({
      ...filesOf([configMap('first')], 'first'),
      ...filesOf([configMap(name)], 'second'),
    });
    await repository.git(...trusted.signing, 'tag', '-f', '-s', '-m', 'Release', 'v1.0.0');
    await repository.git('push', '--force', '--tags');
    return sha;
  };
  await app.create(secret('trusted', { 'a.pub': trusted.publicKey }));
  const sha = await release('proved');
  const add = (name: string, more = {}) =>
    cluster.createTrack({
      name,
      namespace,
      repository,
      subPath: name,
      reference: 'semver:1.x',
      verify: { secretName: 'trusted' },
      ...more,
    });
  const first = await add('first');
  const second = await add('second', { follow: { tracks: [{ name: 'first' }] } });
  expect((await cluster.waitReady(second, sha)).status.tag).toBe('v1.0.0');
  await cluster.client.patch(first, { spec: { suspend: true } });
  await cluster.waitCondition(second, 'Ready', { message: /first is suspended/ });
  await release('unproved');
  await cluster.requestSync(second);
  await cluster.waitCondition(second, 'Ready', { message: /has other content now/ });
  expect(await app.names('ConfigMap')).toEqual(['first', 'proved']);
});

test('an unverified commit hands nothing over, in either direction', async () => {
  const inFolders = (strict, lax) => ({
    'strict/all.yaml': toYaml(...['strict', ...strict].map((name) => configMap(name))),
    'lax/all.yaml': toYaml(...['lax', ...lax].map((name) => configMap(name))),
  });
  const app = await verifiedApp(inFolders(['out'], ['in']), { subPath: 'strict' });
  const lax = await cluster.createTrack({
    name: 'lax',
    namespace: app.namespace,
    repository: app.repository,
    subPath: 'lax',
  });
  await cluster.waitReady(lax);
  const uids = await cluster.uids(app.ref('ConfigMap'));
  const owners = () =>
    Promise.all(
      ['in', 'out'].map(
        async (name) =>
          (await app.get('GitTrackObject', `configmap-${name}`)).metadata.ownerReferences?.[0].name,
      ),
    );

  await app.push(inFolders(['in'], ['out']));
  await app.notReady({ message: /not verified/ });
  await cluster.requestSync(lax);
  await cluster.waitCondition(lax, 'Stalled', { status: 'True', message: /declares it too/ });
  expect(await owners()).toEqual(['lax', 'app']);

  await commitSigned(app.repository, trusted, {});
  await cluster.sync(app.track);
  await cluster.sync(lax);
  expect([await owners(), await cluster.uids(app.ref('ConfigMap'))]).toEqual([['app', 'lax'], uids]);
});
