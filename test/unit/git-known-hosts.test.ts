import { expect, test } from 'vitest';
import { parseEndpoint } from '../../internal/sources/endpoint.ts';
import { KnownHost } from '../../internal/sources/git/transport/known-hosts.ts';

const key = Buffer.from('the key');
const trusts = (url: string, hosts: string) =>
  !new KnownHost(
    parseEndpoint(url),
    `${hosts} ssh-ed25519 ${key.toString('base64')} a comment\r\n`,
  ).objection(key);

test.for([
  ['git@git.example.com:app', 'other.test,GIT.example.com', true],
  ['git@git.example.com:app', '*.example.com', true],
  ['git@git.example.com:app', 'g?t.*.com', true],
  ['git@git.example.com:app', '[git.example.com]:22', true],
  ['git@git.example.com:app', 'example.com', false],
  ['git@git.example.com:app', '*.example.com,!git.*', false],
  ['git@git.example.com:app', '#other.test,git.example.com', false],
  ['git@git.example.com:app', '@cert-authority *', false],
  ['git@git.example.com:app', '[git.example.com]:2222', false],
  ['ssh://git.example.com:2222/app', '[*.example.com]:2222', true],
  ['ssh://git.example.com:2222/app', 'git.example.com', false],
  ['ssh://[::1]/app', '::1', true],
  ['ssh://[::1]:2222/app', '[::1]:2222', true],
  [`git@${'a'.repeat(100)}:app`, `${'*a'.repeat(30)}b`, false],
] as const)('%s with an entry for %s is trusted: %s', ([url, hosts, trusted]) => {
  expect(trusts(url, hosts)).toBe(trusted);
});
