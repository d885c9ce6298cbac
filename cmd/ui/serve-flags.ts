// The flags of `gittrack ui --serve`. Like the controller's, they load nothing heavy.
import { InvalidArgumentError, Option } from 'commander';

import { address, httpsOrigin, name, splitList } from '../controller-flags.ts';
import type { BindAddress } from '../../internal/runtime/serve.ts';

export interface ServeFlags {
  externalUrl?: string;
  bindAddress?: BindAddress | false;
  oidcIssuer?: URL;
  oidcClientId?: string;
  oidcClientSecretFile?: string;
  oidcScopes?: string[];
  oidcUsernameClaim: string;
  oidcGroupsClaim: string;
  oidcPrefix: string;
  groups?: string[];
  cookieKeyFile?: string;
  controllerAddress?: { host: string; port: number }[];
  controllerTokenFile?: string;
  clusterName?: string;
}

function issuer(text: string): URL {
  if (text.startsWith('https://') && URL.canParse(text)) return new URL(text);
  throw new InvalidArgumentError('Expected an https:// URL.');
}

function controllers(text: string, earlier: ServeFlags['controllerAddress'] = []) {
  const { host, port = 0 } = address(text) || {};
  if (host) return [...earlier, { host, port }];
  throw new InvalidArgumentError('Expected host:port.');
}

const flag = (flags: string, description: string) => new Option(flags, description);

export const oidcClientFlags = () => [
  flag('--oidc-issuer <url>', 'the OpenID Connect provider').argParser(issuer),
  flag('--oidc-client-id <id>', "the dashboard's client there"),
];

export const SERVE_FLAGS = [
  flag('--serve', 'serve everyone who signs in, each with their own rights').conflicts([
    'namespace',
    'context',
    'port',
  ]),
  flag('--external-url <url>', 'where browsers reach it').argParser(httpsOrigin),
  flag('--bind-address <address>', 'for the proxy that ends TLS (default: :8080)').argParser(address),
  ...oidcClientFlags(),
  flag('--oidc-client-secret-file <file>', "that client's secret"),
  flag('--oidc-scopes <list>', 'default: email, profile, groups and offline_access, if offered').argParser(
    splitList,
  ),
  flag('--oidc-username-claim <claim>', "holds the user's name").default('email'),
  flag('--oidc-groups-claim <claim>', "holds the user's groups").default('groups'),
  flag('--oidc-prefix <text>', 'goes before each of those names').default('oidc:'),
  flag('--groups <name>', 'may be repeated: only these count, with the prefix (default: all)').argParser(
    (text, earlier: string[] | undefined) => [...(earlier ?? []), text],
  ),
  flag('--cookie-key-file <file>', '32 or more random characters, the same for all replicas'),
  flag(
    '--controller-address <host:port>',
    "may be repeated: the controllers' --preview-bind-address",
  ).argParser(controllers),
  flag('--controller-token-file <file>', "the account's token with the audience gittrack-previews"),
  flag('--cluster-name <name>', "the controller's --cluster-name").argParser(name(63)),
].map((option) => option.helpGroup('For the shared dashboard:'));
