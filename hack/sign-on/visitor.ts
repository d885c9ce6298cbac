// Someone at the shared dashboard, by plain HTTP. It keeps cookies and refreshes its login as the page does.
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

import { RENEWAL } from '../../cmd/ui/protocol/views.ts';
import { type Json, parseJson } from '../../internal/json.ts';
import { CERTIFICATE } from './https.ts';

interface Sending {
  body?: Json;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export class Visitor {
  cookies = new Map<string, string>();
  /** All that the API has answered. */
  received = '';
  #refreshing: Promise<IncomingMessage> | undefined;

  constructor(
    readonly origin: string,
    private readonly ca = CERTIFICATE.cert,
  ) {}

  get cookieHeader(): string {
    return [...this.cookies].map((pair) => pair.join('=')).join('; ');
  }

  /** @param lines Of the header Set-Cookie. */
  keep(lines: string[] = []): void {
    for (const line of lines) {
      const [, name = '', value] = /^([^=]*)=([^;]*)/.exec(line) ?? [];
      if (value) this.cookies.set(name, value);
      else this.cookies.delete(name);
    }
  }

  /** A POST where there is a body. */
  send(address: string, { body, headers, signal }: Sending = {}): Promise<IncomingMessage> {
    const options = {
      method: body === undefined ? 'GET' : 'POST',
      headers: { cookie: this.cookieHeader, ...(body !== undefined && { origin: this.origin }), ...headers },
      ca: this.ca,
      maxHeaderSize: 2 ** 16,
      signal,
    };
    return new Promise((resolve, reject) => {
      request(new URL(address, this.origin), options, (response) => {
        this.keep(response.headers['set-cookie']);
        resolve(response.on('error', () => undefined));
      })
        .on('error', reject)
        .end(body === undefined ? undefined : JSON.stringify(body));
    });
  }

  /** Goes through the provider, and returns the address of the callback to which that sends the browser. */
  async authorize(name: string, start = '/auth/sign-in'): Promise<string> {
    let url = new URL(start, this.origin);
    while (url.pathname !== '/auth/callback') {
      if (url.pathname.startsWith('/interaction/')) url.searchParams.set('name', name);
      const response = await this.send(url.href);
      const answer = await text(response);
      if (!response.headers.location) throw new Error(`${url.pathname} answered ${answer}`);
      url = new URL(response.headers.location, url);
    }
    return url.href;
  }

  async signIn(name: string): Promise<this> {
    const response = await this.send(await this.authorize(name));
    const answer = await text(response);
    if (response.statusCode !== 302) throw new Error(answer);
    return this;
  }

  async #post(route: string, body: Json, signal?: AbortSignal): Promise<IncomingMessage> {
    const response = await this.send(`/api/${route}`, { body, signal });
    if (response.statusCode !== 401) return response;
    response.resume();
    this.#refreshing ??= this.send('/auth/refresh', { body: {} }).finally(
      () => (this.#refreshing = undefined),
    );
    (await this.#refreshing).resume();
    return this.send(`/api/${route}`, { body, signal });
  }

  async ask(route: string, body: Json): Promise<Json> {
    const answer = await text(await this.#post(route, body));
    this.received += answer;
    return parseJson(answer);
  }

  /** The lines of a screen's stream and of its renewals, until the signal aborts or the server ends it. */
  async *lines(query: Json, signal: AbortSignal): AsyncGenerator<string> {
    for (let route = 'watch', last = RENEWAL; last === RENEWAL; route = `watch?${RENEWAL}`) {
      const input = await this.#post(route, query, signal);
      last = '';
      try {
        for await (last of createInterface({ input, signal })) if (last && last !== RENEWAL) yield last;
      } finally {
        input.destroy();
      }
    }
  }
}
