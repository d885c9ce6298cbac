import { HIDDEN } from '../../../internal/redact.ts';
import { printable } from '../../../internal/text.ts';

/** A user name alone is often a token, but never over SSH. Neither part can match an escape of JSON. */
const CREDENTIALS = /(?!(?<=ssh):\/\/[^\s"\\/@:]*@):\/\/[^\s"\\/]+@/g;

/**
 * All that the page gets passes through here. Whatever field holds it, a URL loses its credentials, and a character that
 * would reorder the text around it is spelt out.
 */
export function toWire(value: unknown): string {
  return JSON.stringify(value)
    .replace(CREDENTIALS, `://${HIDDEN}@`)
    .replace(/\p{Bidi_Control}/gu, (character) => `\\${printable(character)}`);
}
