// Nothing here sends a request.
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { proxyForCluster, proxyForGit } from '../../internal/net/proxies.ts';

beforeEach(() => {
  for (const name of Object.keys(process.env).filter((name) => /_proxy$/i.test(name)))
    vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());

test.for([
  ['example.com', 'example.com', true],
  ['example.com', 'git.example.com', true],
  ['example.com', 'myexample.com', false],
  ['.example.com', 'git.example.com', true],
  ['.example.com', 'example.com', false],
  ['*.example.com', 'git.example.com', true],
  ['*.example.com', 'example.com', false],
  ['*example.com', 'myexample.com', true],
  ['a, EXAMPLE.com ,', 'example.com', true],
  ['a example.com', 'example.com', true],
  ['example.com:443', 'example.com', true],
  ['example.com:443', 'example.com:6443', false],
  ['bücher.example', 'xn--bcher-kva.example', true],
  ['a,*', 'example.com', true],
  ['', 'example.com', false],
  ['192.0.2.1', '192.0.2.1:6443', true],
  ['192.0.2.1:80', '192.0.2.1', false],
  ['2.1', '192.0.2.1', false],
  ['192.0.2.0/25', '192.0.2.127', true],
  ['192.0.2.0/25', '192.0.2.128', false],
  ['192.0.2.0/33', '192.0.2.0', false],
  ['2001:db8::/32', '[2001:db8::1]', true],
  ['2001:db8:0::1', '[2001:db8::1]', true],
  ['[2001:db8::1]:6443', '[2001:db8::1]:6443', true],
  ['::/0', '192.0.2.1', false],
])('NO_PROXY=%s covers %s: %s', ([entries, host, covered]) => {
  vi.stubEnv('HTTPS_PROXY', 'proxy.example:3128');
  vi.stubEnv('NO_PROXY', entries);
  for (const proxyFor of [proxyForCluster, proxyForGit])
    expect(proxyFor(new URL(`https://${host}`))?.href).toBe(
      covered ? undefined : 'http://proxy.example:3128/',
    );
});

test('the cluster follows kubectl, and Git follows git, where the two differ', () => {
  const hosts = (url: string) =>
    [proxyForCluster, proxyForGit].map((proxyFor) => proxyFor(new URL(url))?.host);
  vi.stubEnv('ALL_PROXY', 'http://all');
  expect(hosts('https://example.com')).toEqual([undefined, 'all']);
  vi.stubEnv('HTTPS_PROXY', 'http://upper');
  vi.stubEnv('https_proxy', 'http://lower');
  expect(hosts('https://example.com')).toEqual(['upper', 'lower']);
  expect(hosts('http://example.com')).toEqual([undefined, 'all']);
  for (const host of ['localhost', '127.0.0.2', '[::1]'])
    expect(hosts(`https://${host}`)).toEqual([undefined, 'lower']);
});

test('a proxy that is no URL is refused by the name of its variable alone', () => {
  vi.stubEnv('HTTPS_PROXY', 'ftp://me:hunter2@proxy');
  expect(() => proxyForCluster(new URL('https://example.com'))).toThrow(
    /^the proxy in HTTPS_PROXY is not an [^@]*$/,
  );
});
