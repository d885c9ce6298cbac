// The OpenID Connect provider: the code flow, and the question whether a login still stands.
import { buffer } from 'node:stream/consumers';

import * as oidc from 'openid-client';
import * as z from 'zod';

import type { User } from '../../../../internal/kube/users.ts';
import { send } from '../../../../internal/sources/http/http-request.ts';
import { messageOf } from '../../../../internal/text.ts';
import { type ClaimRules, Denied, userOf } from './claims.ts';

export interface ProviderSettings extends ClaimRules {
  issuer: URL;
  clientId: string;
  clientSecret: string;
  /** Besides `openid`. Unset, the usual ones that the provider offers. */
  scopes: string[] | undefined;
  redirectUri: string;
}

export const checks = z.object({ state: z.string(), nonce: z.string(), verifier: z.string() });
export type Checks = z.infer<typeof checks>;

/** What the provider is asked with. The access token serves only where it gives no refresh token. */
export const proof = z.object({ subject: z.string(), token: z.string(), canRefresh: z.boolean() });
export type Proof = z.infer<typeof proof>;

export interface Confirmed {
  user: User;
  proof: Proof;
}

const USUAL_SCOPES = ['email', 'profile', 'groups', 'offline_access'];
const TIMEOUT_SECONDS = 10;

/** Node's own fetch heeds neither HTTPS_PROXY nor the system's authorities. */
const fetchAsGit: oidc.CustomFetch = async (url, { headers, body, signal }) => {
  const form = body instanceof URLSearchParams ? Buffer.from(body.toString()) : undefined;
  const response = await send({
    url: new URL(url),
    headers,
    body: form,
    signal: signal ?? AbortSignal.timeout(TIMEOUT_SECONDS * 1000),
  });
  const content = await buffer(response);
  return new Response(content.length > 0 ? new Uint8Array(content) : null, {
    status: response.statusCode,
    headers: Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]),
  });
};

/** The library's own words are general, and the provider's code or the cause has the reason. */
export function explain(error: unknown): string {
  if (error instanceof oidc.ResponseBodyError || error instanceof oidc.AuthorizationResponseError)
    return `the provider answered ${error.error}`;
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  return messageOf(cause);
}

/** Any other failure may be an outage, after which the login goes on. */
const isRefusal = (error: unknown) =>
  (error instanceof oidc.ResponseBodyError && error.status < 500 && error.status !== 429) ||
  error instanceof oidc.WWWAuthenticateChallengeError;

export class Provider {
  private constructor(
    private readonly configuration: oidc.Configuration,
    private readonly settings: ProviderSettings,
  ) {}

  static async discover(settings: ProviderSettings): Promise<Provider> {
    const { issuer, clientId, clientSecret } = settings;
    // The specification makes the header the default.
    const authenticate: oidc.ClientAuth = (server, ...rest) => {
      const takesHeader =
        server.token_endpoint_auth_methods_supported?.includes('client_secret_basic') ?? true;
      (takesHeader ? oidc.ClientSecretBasic : oidc.ClientSecretPost)(clientSecret)(server, ...rest);
    };
    try {
      const options = { [oidc.customFetch]: fetchAsGit, timeout: TIMEOUT_SECONDS };
      return new Provider(await oidc.discovery(issuer, clientId, undefined, authenticate, options), settings);
    } catch (error) {
      throw new Error(`cannot read the provider's configuration (${explain(error)}): check --oidc-issuer`, {
        cause: error,
      });
    }
  }

  async begin(): Promise<{ url: URL; checks: Checks }> {
    const [state, nonce, verifier] = [oidc.randomState(), oidc.randomNonce(), oidc.randomPKCECodeVerifier()];
    const offered = this.configuration.serverMetadata().scopes_supported ?? ['email', 'profile'];
    const { scopes = USUAL_SCOPES.filter((scope) => offered.includes(scope)), redirectUri } = this.settings;
    const url = oidc.buildAuthorizationUrl(this.configuration, {
      redirect_uri: redirectUri,
      scope: [...new Set(['openid', ...scopes])].join(' '),
      state,
      nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
    });
    return { url, checks: { state, nonce, verifier } };
  }

  /** @param search Of the address to which the provider has sent the browser. */
  async finish(search: string, { state, nonce, verifier }: Checks): Promise<Confirmed> {
    const tokens = await oidc.authorizationCodeGrant(
      this.configuration,
      new URL(search, this.settings.redirectUri),
      { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier },
    );
    const { access_token: accessToken, refresh_token: refreshToken } = tokens;
    const claims = tokens.claims();
    const subject = claims?.sub ?? '';
    return {
      user: await this.#userWith(accessToken, subject, claims),
      proof: { subject, token: refreshToken ?? accessToken, canRefresh: refreshToken !== undefined },
    };
  }

  /** With the groups that the user has now. It rejects with Denied where the login has ended. */
  async confirm(proof: Proof): Promise<Confirmed> {
    const { subject, token } = proof;
    try {
      if (!proof.canRefresh) return { user: await this.#userWith(token, subject, undefined), proof };
      const tokens = await oidc.refreshTokenGrant(this.configuration, token);
      const claims = tokens.claims();
      if (claims && claims.sub !== subject) throw new Denied('The provider has answered for another user.');
      return {
        user: await this.#userWith(tokens.access_token, subject, claims),
        proof: { ...proof, token: tokens.refresh_token ?? token },
      };
    } catch (error) {
      throw isRefusal(error) ? new Denied('The provider has ended the login.') : error;
    }
  }

  /** So that a copy of the cookie is of no use either. */
  async revoke({ token }: Proof): Promise<void> {
    if (this.configuration.serverMetadata().revocation_endpoint)
      await oidc.tokenRevocation(this.configuration, token);
  }

  /** Where the user ends their session with the provider, if it has such a page. */
  signOutUrl(): string | undefined {
    const { end_session_endpoint: endpoint } = this.configuration.serverMetadata();
    return endpoint && oidc.buildEndSessionUrl(this.configuration).href;
  }

  /** Some providers leave claims out of the ID token, or give none with a refresh. */
  async #userWith(accessToken: string, subject: string, claims: oidc.IDToken | undefined): Promise<User> {
    const { configuration, settings } = this;
    const isWhole = [settings.usernameClaim, settings.groupsClaim].every((claim) => claims?.[claim]);
    const isAsked = !isWhole && configuration.serverMetadata().userinfo_endpoint;
    const more = isAsked ? await oidc.fetchUserInfo(configuration, accessToken, subject) : {};
    return userOf({ ...more, ...claims }, settings);
  }
}
