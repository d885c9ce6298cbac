// `gittrack ui --serve`: the dashboard for everyone who signs in.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';

import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';

import { IN_CLUSTER } from '../../api/v1alpha1/installation.ts';
import { Connection } from '../../internal/kube/connection/connection.ts';
import { tuneEngine } from '../../internal/runtime/engine.ts';
import { createLog } from '../../internal/runtime/log.ts';
import { serve } from '../../internal/runtime/serve.ts';
import { messageOf } from '../../internal/text.ts';
import { VERSION } from '../program.ts';
import type { ServeFlags } from './serve-flags.ts';
import { type Admit, createApp } from './server/app.ts';
import { type Env, originOnly } from './server/guards.ts';
import { MOST_HEADER_BYTES } from './server/login/cookies.ts';
import { Provider } from './server/login/provider.ts';
import { CALLBACK_PATH, Logins } from './server/login/routes.ts';
import { SharedCluster } from './server/shared/cluster.ts';

const SHORTEST_KEY = 32;

function required<T>(value: T | undefined, flag: string): T {
  if (!value) throw new Error(`--serve needs ${flag}`);
  return value;
}

async function secretIn(file: string | undefined, flag: string): Promise<string> {
  const text = await readFile(required(file, flag), 'utf8').catch((error: unknown) => {
    throw new Error(`cannot read ${flag}: ${messageOf(error)}`);
  });
  return required(text.trim(), `something in ${flag}`);
}

export async function serveShared(flags: ServeFlags & { kubeconfig?: string }): Promise<number> {
  const origin = required(flags.externalUrl, '--external-url');
  const controllers = {
    addresses: required(flags.controllerAddress, '--controller-address'),
    tokenFile: required(flags.controllerTokenFile, '--controller-token-file'),
  };
  const cookieKey = await secretIn(flags.cookieKeyFile, '--cookie-key-file');
  if (cookieKey.length < SHORTEST_KEY)
    throw new Error(
      `--cookie-key-file needs ${SHORTEST_KEY} or more characters, as from \`openssl rand -hex 32\``,
    );
  const provider = await Provider.discover({
    issuer: required(flags.oidcIssuer, '--oidc-issuer'),
    clientId: required(flags.oidcClientId, '--oidc-client-id'),
    clientSecret: await secretIn(flags.oidcClientSecretFile, '--oidc-client-secret-file'),
    scopes: flags.oidcScopes,
    redirectUri: origin + CALLBACK_PATH,
    usernameClaim: flags.oidcUsernameClaim,
    groupsClaim: flags.oidcGroupsClaim,
    prefix: flags.oidcPrefix,
    groups: flags.groups ?? [],
  });

  tuneEngine();
  const log = createLog('info', process.stdout.isTTY ? 'text' : 'json');
  const logins = new Logins({ origin, cookieKey, provider, log });
  const clusters = [
    new SharedCluster(
      flags.clusterName ?? IN_CLUSTER,
      new Connection({ kubeconfig: flags.kubeconfig }),
      controllers,
      log,
    ),
  ];
  const admit: Admit = async (c, purpose) => {
    const { user, leftMs } = await logins.require(c);
    const contexts = clusters.map((cluster) => cluster.contextFor(user, purpose));
    return { contexts, login: { user: user.name, leftMs } };
  };
  const entrance = new Hono<Env>();
  entrance.get('/healthz', (c) => c.text('ok\n'));
  entrance.route('/', logins.routes());
  entrance.use(
    '/api/*',
    originOnly(() => origin),
  );
  const listener = getRequestListener(createApp(entrance, admit).fetch, { overrideGlobalObjects: false });

  try {
    const stopped = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)));
    const address = flags.bindAddress || { host: undefined, port: 8080 };
    const server = await serve(
      '--bind-address',
      address,
      (...args) => void listener(...args),
      MOST_HEADER_BYTES,
    );
    // Longer than proxies keep a connection, or one would now and then send a request into a closing one.
    server.keepAliveTimeout = 620_000;
    log.info('Started', { version: VERSION, url: origin });
    await stopped;
    server.close().closeAllConnections();
  } finally {
    await Promise.all(clusters.map((cluster) => cluster.close()));
  }
  return 0;
}
