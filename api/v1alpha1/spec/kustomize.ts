import * as z from 'zod';
import { anyMapping, namespaceName } from './common.ts';

const entries = z.array(anyMapping).meta({ maxItems: 256 }).optional();

export const kustomize = z.object({
  patches: entries.describe('Patches, as in a kustomization.'),
  images: entries.describe('Image overrides, as in a kustomization.'),
  components: z
    .array(z.string().meta({ minLength: 1, maxLength: 2048 }))
    .meta({ maxItems: 64 })
    .optional()
    .describe('Folders of Kustomize components, relative to subPath.'),
  namespace: namespaceName.optional().describe('The namespace to put every namespaced object in.'),
});
