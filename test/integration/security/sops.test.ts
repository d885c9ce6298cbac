import { readFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { annotated, newApp } from '../../support/app.ts';
import { chartFiles, folderWith, startFileServer, tool } from '../../support/charts.ts';
import { objectsOf, problemsOf, renderFiles } from '../../support/file-trees.ts';
import { configMap, filesOf, manifest, secret, toYaml, useCluster } from '../../support/index.ts';
import { ageKeys, gpgKey, sopsEncrypt, startTransitService } from '../../support/keys.ts';
import { allSaidIn, expectNoneOf } from '../../support/leaks.ts';
import { certificateChain, startTlsFront } from '../../support/network.ts';
import { startVault } from '../../support/vault.ts';

const cluster = useCluster();
let age, stranger;
beforeAll(async () => {
  [age, stranger] = await Promise.all([ageKeys(), ageKeys()]);
});

const ONLY_VALUES = ['--encrypted-regex', '^(data|stringData)$'];
const withKeys = (data, more = {}) => ({
  decryption: { title: 'Secret shop/keys', isSecret: true, data },
  ...more,
});
const valuesOf = (rendering) => {
  expect(problemsOf(rendering)).toBe('');
  return objectsOf(rendering).map(({ kind, data }) =>
    Object.values(data)
      .map((value) => (kind === 'Secret' ? atob(value) : value))
      .join(),
  );
};
const plain = (password) => toYaml(secret('db', { password }));

describe('a file', () => {
  test('is decrypted as a manifest, in YAML with several documents and in JSON', async () => {
    const files = {
      'a.yaml': await age.encrypt(`# a comment\n${plain('one')}---\n${toYaml(configMap('b', { 1: 'two' }))}`),
      'c.json': await age.encrypt(JSON.stringify(secret('c', { sops: 'three' })), 'c.json', ...ONLY_VALUES),
    };
    expect(valuesOf(await renderFiles(files, withKeys(age.secret)))).toEqual(['one', 'two', 'three']);
    const windows = { 'a.yaml': `\ufeff${files['a.yaml'].replaceAll('\n', '\r\n')}` };
    expect(valuesOf(await renderFiles(windows, withKeys(age.secret)))).toEqual(['one', 'two']);
  });

  test("is decrypted as a generator's dotenv or binary input, as a patch, and as Helm values", async () => {
    const overlay = {
      'kustomization.yaml': toYaml({
        resources: ['map.yaml'],
        patches: [{ path: 'patch.yaml' }],
        secretGenerator: [{ name: 's', envs: ['a.env'], files: ['key.bin'] }],
      }),
      'map.yaml': toYaml(configMap('map')),
      'patch.yaml': await age.encrypt(toYaml(configMap('map', { key: 'patched' }))),
      'a.env': await age.encrypt('A=from-env\n', 'a.env'),
      'key.bin': await age.encrypt(Buffer.from([255, 0, 1]), 'key.bin'),
    };
    const rendering = await renderFiles(overlay, withKeys(age.secret));
    expect(valuesOf(rendering)).toEqual(['patched', 'from-env,\xff\0\x01']);
    expect(rendering.manifests[0].hidden).toEqual(['/data/key']);
    const chart = {
      ...chartFiles('a', { map: configMap('a', { key: '{{ .Values.key }}' }) }),
      'prod.yaml': await age.encrypt('key: from-values'),
    };
    expect(
      valuesOf(await renderFiles(chart, withKeys(age.secret, { helm: { valuesFiles: ['prod.yaml'] } }))),
    ).toEqual(['from-values']);
    expect(
      problemsOf(await renderFiles({ ...overlay, 'a.env': 'A=b', 'patch.yaml': overlay['map.yaml'] })),
    ).toMatch(/^key.bin: encrypted with SOPS; set spec.decryption/);
  });

  test('is decrypted in UTF-16, as PowerShell writes it', async () => {
    const files = { 'a.yaml': Buffer.from(`\ufeff${await age.encrypt(plain('one'))}`, 'utf16le') };
    expect(valuesOf(await renderFiles(files, withKeys(age.secret)))).toEqual(['one']);
  });

  test('has its values hidden though sops took it for binary by its name', async () => {
    const chart = {
      ...chartFiles('a', { map: configMap('a', { key: '{{ .Values.db.password }}' }) }),
      'prod.yaml.enc': await age.encrypt('db:\n  password: "from-values"\n', 'prod.yaml.enc'),
    };
    const overlay = {
      'kustomization.yaml': toYaml({ configMapGenerator: [{ name: 'a', envs: ['prod.env.enc'] }] }),
      'prod.env.enc': await age.encrypt('key=from-env\n', 'prod.env.enc'),
    };
    for (const [files, more] of [[chart, { helm: { valuesFiles: ['prod.yaml.enc'] } }], [overlay]])
      expect((await renderFiles(files, withKeys(age.secret, more))).manifests).toMatchObject([
        { hidden: ['/data/key'] },
      ]);
  });

  test('shows nothing of a password that looks like a variable', async () => {
    const text = await age.encrypt(
      toYaml(manifest('Secret', 'db', { stringData: { password: 'a${hunter2}' } })),
    );
    const options = withKeys(age.secret, { substitute: { from: [] } });
    for (const more of [{}, { 'kustomization.yaml': 'resources: [a.yaml]' }])
      expect(problemsOf(await renderFiles({ 'a.yaml': text, ...more }, options))).toSatisfy(
        (said) => /^a.yaml.*\/stringData\/password/.test(said) && !said.includes('hunter2'),
      );
  });

  test('is decrypted with a PGP key, and no GnuPG', async () => {
    const key = await gpgKey();
    onTestFinished(key.stop);
    const files = {
      'a.yaml': await sopsEncrypt(plain('by-pgp'), 'a.yaml', ['--pgp', key.fingerprint], key.env),
    };
    expect(valuesOf(await renderFiles(files, withKeys({ 'a.asc': key.privateKey })))).toEqual(['by-pgp']);
    expect(problemsOf(await renderFiles(files, withKeys({ 'a.asc': key.publicKey })))).toMatch(
      /a.asc in the Secret shop\/keys is not the output/,
    );
  });

  test("is refused with another key, with the controller's own, or once it is changed", async () => {
    const text = await age.encrypt(plain('one'), 'a.yaml', ...ONLY_VALUES);
    expect(valuesOf(await renderFiles({ 'a.yaml': text }, withKeys(age.secret)))).toEqual(['one']);
    vi.stubEnv('SOPS_AGE_KEY', age.secret['identity.agekey']);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(problemsOf(await renderFiles({ 'a.yaml': text }, withKeys(stranger.secret)))).toBe(
      `a.yaml: no key in the Secret shop/keys opens it; it is encrypted for age ${age.recipient}`,
    );
    expect(
      problemsOf(
        await renderFiles({ 'a.yaml': text.replace('name: db', 'name: other') }, withKeys(age.secret)),
      ),
    ).toMatch(/MAC does not match/);
  });

  test('may join parts that were encrypted separately, for other keys, or not at all', async () => {
    const two = `${toYaml(secret('a', { key: 'first' }))}---\n${toYaml(configMap('b', { key: 'second' }))}`;
    const [ours, theirs] = [
      await age.encrypt(two),
      await stranger.encrypt(toYaml(configMap('db', { key: 'third' })), 'a.yaml', ...ONLY_VALUES),
    ];
    const text = ['# all of them\n', ours, toYaml(configMap('c', { key: 'open' })), theirs, ''].join('---\n');
    const keys = withKeys({ ...age.secret, 'other.agekey': stranger.secret['identity.agekey'] });
    for (const content of [text, text.replaceAll('\n', '\r\n')]) {
      const rendering = await renderFiles({ 'a.yaml': content }, keys);
      expect(valuesOf(rendering)).toEqual(['first', 'second', 'open', 'third']);
      expect(rendering.manifests.map(({ hidden }) => hidden?.length ?? 0)).toEqual([0, 1, 0, 1]);
    }
    const noMetadata = theirs.slice(0, theirs.indexOf('sops:'));
    for (const changed of [
      text.replace('name: db', 'name: x'),
      text.replace(theirs, noMetadata),
      ours.split(/^---$/m)[0],
    ])
      expect(problemsOf(await renderFiles({ 'a.yaml': changed }, keys)), changed).toMatch(
        /MAC does not match/,
      );
  });

  test('whose plain fields were edited is mended by the command that the message gives', async () => {
    const edited = (await age.encrypt(plain('one'), 'a.yaml', ...ONLY_VALUES)).replace('name: db', 'name: x');
    const message = problemsOf(await renderFiles({ 'a.yaml': edited }, withKeys(age.secret)));
    const file = `${folderWith({ 'a.yaml': edited })}/a.yaml`;
    await tool('sops', [...message.match(/--[\w-]+/g), file], {
      env: { SOPS_AGE_KEY: age.secret['identity.agekey'] },
    });
    expect(valuesOf(await renderFiles({ 'a.yaml': readFileSync(file) }, withKeys(age.secret)))).toEqual([
      'one',
    ]);
  });

  test('is opened by a real Vault, for a token that may decrypt', async ({ onTestFinished }) => {
    const vault = await startVault();
    onTestFinished(vault.stop);
    const [writer, reader] = [await vault.tokenTo('encrypt'), await vault.tokenTo('decrypt')];
    const text = await sopsEncrypt(plain('one'), 'a.yaml', ['--hc-vault-transit', vault.keyUrl], {
      VAULT_TOKEN: writer,
    });
    const surroundings = { findLimit: () => undefined };
    const render = (token) =>
      renderFiles({ 'a.yaml': text }, withKeys({ 'sops.vault-token': token }, { surroundings }));
    expect(valuesOf(await render(reader))).toEqual(['one']);
    expect(problemsOf(await render(writer))).toMatch(/the key service answered HTTP 403$/);
  });

  test.for(['a.yaml', 'a.json', 'a.env'])(
    '%s sends us to a key service only with its credentials, and only to an allowed one',
    async (name) => {
      const { address, tokens } = await startTransitService();
      const url = `${address}/v1/transit/keys/shop`;
      const content = { 'a.yaml': 'A: b', 'a.json': '{"A": "b"}', 'a.env': 'A=b\n' }[name];
      const text = await sopsEncrypt(content, name, ['--hc-vault-transit', url, '--age', age.recipient], {
        VAULT_TOKEN: 'writer',
      });
      const files = {
        'kustomization.yaml': toYaml({ secretGenerator: [{ name: 's', files: [name] }] }),
        [name]: text,
      };
      const flag = { name: '--allowed-repositories', advice: '' };
      const render = (keys, isAllowed) =>
        renderFiles(
          files,
          withKeys(keys, { surroundings: { findLimit: () => (isAllowed ? undefined : flag) } }),
        );

      expect(problemsOf(await render(stranger.secret, true))).toMatch(/no key in the Secret/);
      expect(problemsOf(await render({ 'sops.vault-token': 'tenant' }, false))).toMatch(
        /--allowed-repositories does not allow/,
      );
      expect(valuesOf(await render(age.secret, false))[0]).toMatch(/A.*b/);
      expect(tokens).toEqual([]);
      expect(valuesOf(await render({ 'sops.vault-token': 'tenant' }, true))[0]).toMatch(/A.*b/);
      expect(tokens).toEqual(['tenant']);
    },
  );

  test.for(['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS'])(
    'whose key service has its CA in %s is decrypted',
    async (variable) => {
      const { root, leaf } = certificateChain();
      const folder = folderWith({ 'ca.pem': root });
      const file = path.join(folder, 'ca.pem');
      const url = await startTlsFront(leaf, `${(await startTransitService()).address}/v1/transit/keys/shop`);
      const text = await sopsEncrypt(toYaml(secret('s', { a: 'b' })), 'a.yaml', ['--hc-vault-transit', url], {
        VAULT_TOKEN: 'writer',
        SSL_CERT_FILE: file,
      });
      const render = () =>
        renderFiles(
          { 'a.yaml': text },
          withKeys({ 'sops.vault-token': 'tenant' }, { surroundings: { findLimit: () => undefined } }),
        );
      expect(problemsOf(await render())).toMatch(/key service has a certificate that is not trusted/);
      onTestFinished(() => void vi.unstubAllEnvs());
      vi.stubEnv(variable, variable === 'SSL_CERT_DIR' ? folder : file);
      expect(valuesOf(await render())).toEqual(['b']);
    },
  );

  test.for([
    [
      'kms',
      'arn: arn:aws:kms:eu-west-1:1:key/a',
      { 'sops.aws-kms': 'aws_access_key_id: a\naws_secret_access_key: b' },
      /kms.eu-west-1.amazonaws.com.*does not allow/,
    ],
    [
      'kms',
      'arn: arn:aws:kms:eu-west-1:1:key/a',
      { 'sops.aws-kms': 'role: own' },
      /must have aws_access_key_id/,
    ],
    [
      'gcp_kms',
      'resource_id: a',
      { 'sops.gcp-kms': '{"type": "external_account"}' },
      /must have a service account's key/,
    ],
    [
      'azure_kv',
      'vault_url: https://a.example.com',
      { 'sops.azure-kv': 'clientId: own' },
      /must have tenantId/,
    ],
    [
      'azure_kv',
      'vault_url: https://a.example.com',
      { 'sops.azure-kv': 'tenantId: a\nclientId: b\nclientSecret: c' },
      /a.example.com.*does not allow/,
    ],
    ['hc_vault', 'vault_address: unix:///socket', { 'sops.vault-token': 'a' }, /address that is not valid/],
    ['hckms', 'key_id: a', {}, /no known type of key/],
  ])('with a key of %s is refused before sops runs: %$', async ([type, field, keys, message]) => {
    const text = `a: ENC[AES256_GCM,data:x]\nsops:\n  mac: x\n  ${type}:\n    - ${field}\n`;
    expect(problemsOf(await renderFiles({ 'a.yaml': text }, withKeys(keys)))).toMatch(message);
  });
});

test('a track decrypts, shows no plain text, follows its keys, and prunes nothing with a wrong one', async () => {
  const controller = await cluster.startController({ args: ['--log-level=debug'] });
  const app = await newApp(cluster);
  const keys = await app.create(secret('keys', age.secret));
  const files = async (version, key = age) => ({
    'db.yaml': await key.encrypt(
      toYaml(annotated(secret('db', { password: `password-${version}` }), { note: `remark-${version}` })),
    ),
    'map.yaml': await key.encrypt(
      toYaml(configMap('map', { key: `setting-${version}` })),
      'map.yaml',
      ...ONLY_VALUES,
    ),
  });
  await app.start(
    { ...(await files('one')), ...filesOf([configMap('old')]) },
    { decryption: { secretName: 'keys' }, interval: '1h' },
  );
  await app.ready();
  expect(await app.get('Secret', 'db')).toMatchObject({
    metadata: { annotations: { note: 'remark-one' } },
    data: { password: btoa('password-one') },
  });

  await app.repository.commit(await files('two'));
  const diff = await cluster.runGittrack(['diff', 'app', '-n', app.namespace]);
  expect(diff.stdout).toMatch(/key: \(hidden, new\).*password: \(hidden, new\)/s);
  await app.push({ ...(await files('three', stranger)), 'configmap-old.yaml': null });
  await app.notReady({
    reason: 'ErrorParsingFiles',
    message: /db.yaml: no key in the Secret .*keys opens it/,
  });
  expect([await app.names('ConfigMap'), await app.names('Secret')]).toEqual([
    ['map', 'old'],
    ['db', 'keys'],
  ]);

  await cluster.client.patch(keys, secret('keys', { 'second.agekey': stranger.secret['identity.agekey'] }));
  await app.waitFor('Secret', 'db', { data: { password: btoa('password-three') } });
  await app.ready();
  const values = ['one', 'two', 'three'].flatMap((version) =>
    ['password', 'remark', 'setting'].map((word) => `${word}-${version}`),
  );
  expectNoneOf(
    diff.stdout + diff.stderr + (await allSaidIn(cluster, controller, app.namespace)),
    ...values,
    'AGE-SECRET-KEY',
  );
});

test("the controller's allow-list covers a key service", async () => {
  const vault = await startFileServer();
  onTestFinished(vault.stop);
  const app = await newApp(cluster);
  await cluster.startController({ args: [`--allowed-repositories=${app.repository.url}`] });
  await app.create(secret('keys', { 'sops.vault-token': 'tenant' }));
  const key = {
    vault_address: vault.url,
    engine_path: 'transit',
    key_name: 'a',
    enc: 'vault:v1:a',
    created_at: '2024-01-01T00:00:00Z',
  };
  const sops = { mac: 'x', lastmodified: '2024-01-01T00:00:00Z', version: '3.9.0', hc_vault: [key] };
  await app.start(
    { 'a.yaml': toYaml({ a: 'ENC[AES256_GCM,data:x]', sops }) },
    { decryption: { secretName: 'keys' } },
  );
  await app.notReady({ message: /--allowed-repositories does not allow/ });
  expect(vault.requests).toEqual([]);
});
