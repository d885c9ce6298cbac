import http from 'node:http';
import https from 'node:https';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { getProxyForUrl } from 'proxy-from-env';
import { codeOf, connectionError, GitError } from '../errors.ts';
import { percentDecoded } from '../url.ts';

export interface HttpRequest {
  url: URL;
  headers: Record<string, string>;
  /** Makes it a POST. */
  body?: Buffer;
  ca?: string;
  signal: AbortSignal;
}

export function basicAuthorization(userPassword: string): string {
  return `Basic ${Buffer.from(userPassword).toString('base64')}`;
}

/** One request on a connection of its own, through the proxy that the environment names. */
export function send(request: HttpRequest): Promise<http.IncomingMessage> {
  const proxy = proxyFor(request.url);
  return new Promise((resolve, reject) => {
    open(request, proxy)
      .on('proxyConnect', ({ statusCode }: { statusCode: number }) => {
        if (statusCode !== 200) reject(proxyRefusal(statusCode));
      })
      .on('response', (response) => {
        // An abort can come before anyone reads the body, or when nobody will.
        response.on('error', () => undefined);
        resolve(response);
      })
      .on('error', (error) => {
        const atProxy = proxy && /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E\w+UNREACH)$/.test(codeOf(error) ?? '');
        reject(connectionError(error, atProxy ? 'the proxy' : 'the server'));
      })
      .end(request.body);
  });
}

export function proxyRefusal(status: number): GitError {
  return new GitError(
    `the proxy refused the connection (HTTP ${status}); check HTTPS_PROXY, HTTP_PROXY and their credentials, or add the host to NO_PROXY`,
  );
}

function open({ url, headers, body, ca, signal }: HttpRequest, proxy: URL | undefined): http.ClientRequest {
  const options = { method: body ? 'POST' : 'GET', headers, signal, agent: false };
  if (url.protocol === 'https:') {
    // The agent needs the signal too: the request has no socket to close until the proxy has answered.
    return https.request(url, {
      ...options,
      ca,
      agent: proxy ? new HttpsProxyAgent(proxy, { signal }) : false,
    });
  }
  if (!proxy) return http.request(url, options);
  const login = percentDecoded(`${proxy.username}:${proxy.password}`);
  return (proxy.protocol === 'https:' ? https : http).request(proxy.origin, {
    ...options,
    path: url.href,
    headers: {
      ...headers,
      host: url.host,
      ...(proxy.username !== '' && { 'proxy-authorization': basicAuthorization(login) }),
    },
  });
}

function proxyFor(url: URL): URL | undefined {
  const proxy = getProxyForUrl(url.href);
  if (proxy === '') return undefined;
  if (!URL.canParse(proxy) || !/^https?:/i.test(proxy)) {
    throw new GitError('the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http:// or https:// URL');
  }
  return new URL(proxy);
}
