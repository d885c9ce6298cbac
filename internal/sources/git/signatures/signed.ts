import { firstFew } from '../../../text.ts';

export interface Signed {
  payload: Buffer;
  /** In ASCII armor. */
  signature: string;
}

/** A key's name in the Secret, and its text. */
export type NamedKey = [name: string, text: string];

export const untrusted = (key: string, unreadable: string[]) =>
  `is signed by the key ${key}, which is not in the Secret${unreadable.length > 0 ? ` (${firstFew(unreadable)} cannot be read)` : ''}`;

export const MISMATCH = 'has a signature that does not match its content';
export const MALFORMED = 'has a signature that cannot be read';
