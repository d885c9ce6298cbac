import * as z from 'zod';
import { anyMapping, namespaceName } from './common.ts';

const entries = z.array(anyMapping).meta({ maxItems: 256 }).optional();

const affix = z.string().meta({ minLength: 1, maxLength: 200 }).optional();

export const kustomize = z.object({
  patches: entries.describe('Patches, as in a kustomization.'),
  images: entries.describe('Image overrides, as in a kustomization.'),
  components: z
    .array(z.string().meta({ minLength: 1, maxLength: 2048 }))
    .meta({ maxItems: 64 })
    .optional()
    .describe('Folders of Kustomize components, relative to subPath.'),
  namePrefix: affix.describe('What to put before the name of every object, as in a kustomization.'),
  nameSuffix: affix.describe('What to put after the name of every object.'),
  namespace: namespaceName.optional().describe('The namespace to put every namespaced object in.'),
});
