// Values that the browser keeps for the server, and can neither read nor change. So replicas share nothing but a key.
import { hkdfSync } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';

import type { Context as Exchange } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { compactDecrypt, CompactEncrypt } from 'jose';
import type * as z from 'zod';

import { parseJson } from '../../../../internal/json.ts';

/** A browser takes 4,096 bytes in one cookie, with its name. */
const PART_LENGTH = 3800;
const MOST_PARTS = 10;
export const MOST_HEADER_BYTES = 64 * 1024;
/** With the prefix `__Host-`, no other host of the domain can set it. Lax, so that a link in a chat is signed in. */
const ATTRIBUTES = { prefix: 'host', httpOnly: true, sameSite: 'Lax' } as const;
const ALGORITHMS = { alg: 'dir', enc: 'A256GCM' };

export class SealedCookie<T> {
  readonly #key: Uint8Array;

  /** @param purpose What is sealed for one cannot be opened for another. */
  constructor(
    private readonly name: string,
    private readonly schema: z.ZodType<T>,
    secret: string,
    purpose: string,
  ) {
    this.#key = new Uint8Array(hkdfSync('sha256', secret, name, purpose, 32));
  }

  /** Undefined where there is none, or none that was sealed with this key. */
  async read(c: Exchange): Promise<T | undefined> {
    const sealed = this.#names().map((name) => getCookie(c, name, 'host') ?? '');
    try {
      const { plaintext } = await compactDecrypt(sealed.join(''), this.#key, {
        keyManagementAlgorithms: [ALGORITHMS.alg],
        contentEncryptionAlgorithms: [ALGORITHMS.enc],
      });
      return this.schema.parse(parseJson(inflateRawSync(plaintext).toString()));
    } catch {
      return undefined;
    }
  }

  /** Returns whether it fits. */
  async write(c: Exchange, value: T, lifeMs: number): Promise<boolean> {
    const sealed = await new CompactEncrypt(deflateRawSync(JSON.stringify(value)))
      .setProtectedHeader(ALGORITHMS)
      .encrypt(this.#key);
    if (sealed.length > PART_LENGTH * MOST_PARTS) return false;
    this.#set(c, sealed, Math.ceil(lifeMs / 1000));
    return true;
  }

  clear(c: Exchange): void {
    this.#set(c, '', 0);
  }

  #set(c: Exchange, sealed: string, maxAge: number): void {
    this.#names().forEach((name, index) => {
      const part = sealed.slice(index * PART_LENGTH, (index + 1) * PART_LENGTH);
      if (part) setCookie(c, name, part, { ...ATTRIBUTES, maxAge });
      else if (getCookie(c, name, 'host') !== undefined) deleteCookie(c, name, ATTRIBUTES);
    });
  }

  #names(): string[] {
    return Array.from({ length: MOST_PARTS }, (_, index) => `${this.name}-${index}`);
  }
}
