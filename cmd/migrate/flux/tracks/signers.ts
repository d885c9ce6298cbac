// Turns the verify of an artifact or a chart into a track's.
import type { JsonObject } from '../../../../internal/json.ts';
import type { Notes } from '../../notes.ts';
import type { SourceSpec } from '../read/specs.ts';

/** Flux looks for a pattern anywhere in the text, and a track's must match all of it. */
const whole = (pattern: string) => (/^\^[^|]*(?<!\\)\$$/.test(pattern) ? pattern : `.*(?:${pattern}).*`);

/** @param about Names the field, for a note. */
export function cosignOf(
  verify: SourceSpec['verify'],
  namespace: string,
  about: string,
  notes: Notes,
): JsonObject | undefined {
  if (!verify) return undefined;
  const { provider = 'cosign', secretRef, matchOIDCIdentity } = verify;
  if (provider !== 'cosign')
    notes.fault(
      `${about} uses ${provider}, and a track checks only cosign's signatures: sign with that, and set verify`,
    );
  // With keys, Flux takes no notice of identities.
  else if (secretRef) return { secretName: secretRef.name, secretNamespace: namespace };
  else if (matchOIDCIdentity.length > 0)
    return {
      identities: matchOIDCIdentity.map(({ issuer, subject }) => ({
        issuer: whole(issuer),
        subject: whole(subject),
      })),
    };
  else notes.fault(`${about} accepts a keyless signature by anyone: name the signers in verify.identities`);
  return undefined;
}
