// The field that says who must have signed a track's sources.
import * as z from 'zod';
import { objectName, secretNamespace } from './common.ts';

const pattern = z.string().meta({ minLength: 1, maxLength: 512 });

export const verify = z.object({
  secretName: objectName
    .optional()
    .describe('The name of the Secret with the trusted public keys, as `*.pub`, `*.sshpub` or `*.asc`.'),
  secretNamespace,
  identities: z
    .array(
      z.object({
        issuer: pattern.describe('The OIDC issuer, or a regular expression for all of it.'),
        subject: pattern.describe('The email address or workflow, or a regular expression for all of it.'),
      }),
    )
    .meta({ minItems: 1, maxItems: 32 })
    .optional()
    .describe('Who may sign with cosign and no key.'),
  trustedRootSecretName: objectName
    .optional()
    .describe('A Secret in the same namespace, with the `trusted_root.json` of a private Sigstore.'),
  sources: z
    .array(z.enum(['Git', 'OCI']))
    .meta({ minItems: 1, maxItems: 2 })
    .optional()
    .describe('What must be signed. A track with a Git repository lists `OCI` to use a cosign key.'),
});
