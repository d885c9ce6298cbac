// The fields that give a track its logins, besides the Secrets for its own repository and chart.
import * as z from 'zod';
import { namespaceName, objectName, secretNamespace } from './common.ts';

export const cloudIdentity = z.object({
  provider: z.enum(['AWS', 'Azure', 'GCP']).describe('The cloud.'),
  serviceAccountName: objectName
    .optional()
    .describe(
      "The ServiceAccount that the cloud trusts. A ClusterGitTrack may leave it out, to use the controller's own identity.",
    ),
  serviceAccountNamespace: namespaceName
    .optional()
    .describe(
      "The account's namespace. A ClusterGitTrack must set it with the name. A GitTrack can use only its own namespace.",
    ),
});

export const logins = z
  .array(
    z.object({
      host: z
        .string()
        .meta({ maxLength: 259, pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]{1,5})?$' })
        .describe("The host's name, and its port unless that is the usual one."),
      secretName: objectName.describe('The name of the Secret with the login.'),
      secretNamespace,
    }),
  )
  .meta({ maxItems: 32 });
