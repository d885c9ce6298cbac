import * as z from 'zod';
import { KEPT_ANNOTATIONS } from '../../api/v1alpha1/installation.ts';
import { GROUP, VERSION } from '../../api/v1alpha1/keys.ts';
import type { KindDefinition } from '../../api/v1alpha1/kinds.ts';

/** The schema in the dialect that CRDs accept. */
export function openApiSchema(schema: z.ZodType): z.core.JSONSchema.JSONSchema {
  return z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    unrepresentable: 'any',
    override: ({ jsonSchema }) => {
      delete jsonSchema.propertyNames;
      if (jsonSchema.type !== 'integer') return;
      delete jsonSchema.minimum;
      delete jsonSchema.maximum;
      jsonSchema.format = 'int64';
    },
  });
}

export function crdOf(kind: string, definition: KindDefinition): object {
  const { plural, namespaced, shortName, description, columns } = definition;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${GROUP}`, annotations: KEPT_ANNOTATIONS },
    spec: {
      group: GROUP,
      scope: namespaced ? 'Namespaced' : 'Cluster',
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames: [shortName] },
      // A CRD that Faros installed has this set to true, which schema defaults do not allow.
      preserveUnknownFields: false,
      versions: [
        {
          name: VERSION,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: columns,
          schema: {
            openAPIV3Schema: {
              type: 'object',
              description,
              required: ['spec'],
              properties: {
                apiVersion: { type: 'string' },
                kind: { type: 'string' },
                metadata: { type: 'object' },
                spec: { description: 'What is wanted.', ...openApiSchema(definition.spec) },
                status: {
                  description: 'What the controller last saw.',
                  // kstatus takes an object with no observedGeneration for finished.
                  ...(kind.endsWith('Track') && { default: { observedGeneration: -1 } }),
                  ...openApiSchema(definition.status),
                },
              },
            },
          },
        },
      ],
    },
  };
}
