// A real OpenID Connect provider on loopback. Its sign-in page asks for a name, and for no password.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';

import Provider from 'oidc-provider';

import { listenWithTls } from './https.ts';

/** By name, what the provider says of each person besides a verified address at example.com. */
export type People = Map<string, Record<string, unknown>>;

export const CLIENT = { id: 'gittrack', secret: randomUUID() };
const page = (body: string) =>
  `<!doctype html><title>Example sign-on</title><link rel="icon" href="data:,">${body}`;
const HOUR = 3600;

/** Whoever is taken out of `people` can no longer sign in or refresh. A refresh token is good for one use. */
export async function startProvider(people: People, redirectUri: string) {
  const server = await listenWithTls((request, response) => {
    void (request.url?.startsWith('/interaction/')
      ? askForName(request, response)
      : answer(request, response));
  });
  const provider = new Provider(server.origin, {
    clients: [
      {
        client_id: CLIENT.id,
        client_secret: CLIENT.secret,
        redirect_uris: [redirectUri],
        grant_types: ['authorization_code', 'refresh_token'],
      },
    ],
    jwks: {
      keys: [generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' })],
    },
    cookies: { keys: [randomUUID()] },
    claims: { email: ['email', 'email_verified'], groups: ['groups'] },
    pkce: { required: () => true },
    issueRefreshToken: () => true,
    rotateRefreshToken: true,
    ttl: Object.fromEntries(
      ['AccessToken', 'Grant', 'IdToken', 'Interaction', 'RefreshToken', 'Session'].map((kind) => [
        kind,
        12 * HOUR,
      ]),
    ),
    features: {
      devInteractions: { enabled: false },
      revocation: { enabled: true },
      rpInitiatedLogout: {
        logoutSource: (context, form) => {
          context.body = page(
            `${form}<button form="op.logoutForm" name="logout" value="yes">Sign out everywhere</button>`,
          );
        },
        postLogoutSuccessSource: (context) => void (context.body = page('Goodbye')),
      },
    },
    renderError: (context, { error }) => void (context.body = page(error)),
    findAccount: (_, name) =>
      people.has(name)
        ? {
            accountId: name,
            claims: () => ({
              sub: name,
              email: `${name}@example.com`,
              email_verified: true,
              ...people.get(name),
            }),
          }
        : undefined,
  });
  const answer = provider.callback();

  async function askForName(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const accountId = new URL(request.url ?? '', server.origin).searchParams.get('name') ?? '';
    const details = await provider.interactionDetails(request, response).catch(() => undefined);
    if (!details || !people.has(accountId)) {
      const form = '<form><label>Name <input name="name" autofocus></label> <button>Continue</button></form>';
      return void response.writeHead(200, { 'content-type': 'text/html' }).end(page(form));
    }
    const grant = new provider.Grant({ accountId, clientId: CLIENT.id });
    grant.addOIDCScope(String(details.params.scope));
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }

  return server;
}
