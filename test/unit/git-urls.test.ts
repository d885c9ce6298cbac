import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { allowList } from '../../internal/sources/allowed.ts';
import { parseEndpoint } from '../../internal/sources/endpoint.ts';
import { displayUrl, repositoryKey } from '../../internal/sources/git/url.ts';

const seeded = { seed: 1, numRuns: 500 };

describe('displayUrl', () => {
  test.for([
    ['https://example.com/org/app.git', 'https://example.com/org/app.git'],
    ['https://user:password@example.com/app', 'https://example.com/app'],
    ['https://token@example.com/app', 'https://example.com/app'],
    ['https://example.com/app?private_token=x', 'https://example.com/app'],
    ['token@example.com/app', 'example.com/app'],
    ['ssh://git:password@example.com:2222/app', 'ssh://git@example.com:2222/app'],
    ['git@example.com:org/app', 'git@example.com:org/app'],
    ['https://example.com/a\nb', 'https://example.com/a\\nb'],
  ])('%j is shown as %j', ([url, shown]) => expect(displayUrl(url)).toBe(shown));

  test('no password shows, however badly it is escaped', () => {
    const part = fc.string({ unit: fc.constantFrom(...'@:/?#%\\ a1\n'), maxLength: 4 });
    const scheme = fc.constantFrom('https://', 'ssh://', '');
    fc.assert(
      fc.property(scheme, part, part, (prefix, before, after) => {
        expect(displayUrl(`${prefix}user:${before}SECRET${after}@example.com/app`)).not.toContain('SECRET');
      }),
      seeded,
    );
  });
});

describe('repositoryKey', () => {
  test.for([
    'https://Example.com/Org/App.GIT/',
    'http://user:password@example.com:8080/org/app',
    'ssh://git@example.com:2222/org/app.git',
    'git@example.com:org/app.git',
    'example.com:/org/app',
  ])('%s is the same repository', (url) => expect(repositoryKey(url)).toBe('example.com/org/app'));

  test.for([
    ['ssh://git@ssh.github.com:443/org/app.git', 'https://github.com/org/app'],
    ['https://www.github.com/org/app', 'git@github.com:org/app.git'],
    ['ssh://git@altssh.gitlab.com:443/org/team/app.git', 'https://gitlab.com/org/team/app.git'],
    ['ssh://git@altssh.bitbucket.org:443/org/app.git', 'https://me@bitbucket.org/org/app.git'],
    ['git@ssh.dev.azure.com:v3/org/My%20Shop/app', 'https://org@dev.azure.com/org/My%20Shop/_git/app'],
    ['org@vs-ssh.visualstudio.com:v3/org/shop/app', 'https://dev.azure.com/org/shop/_git/app'],
    ['https://org.visualstudio.com/DefaultCollection/shop/_git/app', 'git@ssh.dev.azure.com:v3/org/shop/app'],
    ['https://dev.azure.com/org/_git/app', 'git@ssh.dev.azure.com:v3/org/app/app'],
    ['https://example.com./org/app', 'https://example.com/org/app'],
  ])('%s is %s', ([a, b]) => expect(repositoryKey(a)).toBe(repositoryKey(b)));

  test.for(['ssh.example.com', 'ssh.github.com.example.com', 'altssh.github.com'])(
    '%s stands for no other host',
    (host) => expect(repositoryKey(`ssh://git@${host}:443/org/app`)).toBe(`${host}/org/app`),
  );

  test('a number after the colon of an scp-like URL is no port', () => {
    expect(repositoryKey('git@example.com:22/app')).toBe('example.com/22/app');
  });

  test('neither it nor displayUrl throws', () => {
    fc.assert(
      fc.property(fc.string({ unit: 'binary' }), (text) => {
        expect(() => [
          repositoryKey(`https://h/%${text}`),
          repositoryKey(text),
          displayUrl(text),
        ]).not.toThrow();
      }),
      seeded,
    );
  });
});

describe('parseEndpoint', () => {
  test.for([
    [
      'git@Example.com:org/app.git',
      { scheme: 'ssh', user: 'git', host: 'example.com', port: 22, path: 'org/app.git' },
    ],
    ['git@[::1]:/srv/app', { host: '[::1]', path: '/srv/app' }],
    ['ssh://me@example.com:2222/~/my%20app', { user: 'me', port: 2222, path: '~/my app' }],
    [
      ' https://a:b%40@example.com/app\n',
      { scheme: 'https', port: 443, user: 'a', password: 'b@', path: '/app' },
    ],
  ] as const)('%j is read as Git reads it', ([url, parts]) =>
    expect(parseEndpoint(url)).toMatchObject(parts),
  );

  test.for([
    ['../app', 'local paths'],
    ['C:\\app', 'local paths'],
    ['file:///srv/app', 'local paths'],
    ['app', 'not the URL of a remote'],
    ['example.com/org/app', 'not the URL of a remote'],
    ['ext::sh -c true', 'not the URL of a remote'],
    ['user:password@example.com:app', 'not the URL of a remote'],
    ['git://example.com/app', 'not supported'],
    ['https://user:pass#word@example.com/app', 'percent-encode'],
    ['git@example.com:--help', 'may not start with "-"'],
    ['ssh://example.com/a%0Ab', 'control character'],
  ])('%j is refused', ([url, message]) => expect(() => parseEndpoint(url)).toThrow(message));
});

describe('allowList', () => {
  test.for([
    ['https://example.com/org/*', 'https://EXAMPLE.com:443/org/app.git/', true],
    ['https://example.com/org/*', 'https://example.com/org/.github', true],
    ['https://example.com/org/*', 'http://example.com/org/app', false],
    ['https://example.com/org/*', 'https://example.com:8443/org/app', false],
    ['https://example.com/org/*', 'https://example.com/org/group/app', false],
    ['https://example.com/org/*', 'https://example.com/organisation/app', false],
    ['https://example.com/org/app.git', 'https://example.com/org/app', true],
    ['example.com/org/**', 'git@example.com:org/group/app', true],
    ['example.com/org/**', 'git@example.com:org/../other/app', false],
    ['example.com/org/**', 'git@example.com:org/...git', false],
    ['example.com/org/**', 'https://example.com/org/%2e%2e/other', false],
    ['example.com/org/**', 'https://example.com/org/x%2f..%2f..%2fother', false],
    ['example.com/org/**', 'https://example.com/org/%252e%252e/other', false],
    ['example.com/org/**', 'https://example.com/org/..;/other', false],
    ['example.com', 'https://example.com/any/thing', true],
    ['example.com', 'https://example.com@other.test/app', false],
    ['example.com', 'https://example.com.other.test/app', false],
    ['example.com', 'https://exampleXcom/app', false],
    ['https://*.example.com/**', 'https://git.example.com/app', true],
    ['https://*.example.com/**', 'https://other.test/.example.com/app', false],
    ['https://**.example.com/**', 'https://other.test/.example.com/app', false],
    ['example.com:*/org/*', 'ssh://git@example.com:2222/org/app', true],
    ['git@example.com:org/*', 'ssh://git@example.com/org/app', true],
    ['git@example.com:org/*', 'https://example.com/org/app', false],
  ] as const)('%s and %s: %s', ([pattern, url, allowed]) => {
    expect(allowList([pattern])(parseEndpoint(url))).toBe(allowed);
  });
});
