// The types that several fields of a track's spec share.
import * as z from 'zod';

type Value = null | boolean | number | bigint | string | Value[] | Values;
interface Values {
  [key: string]: Value | undefined;
}

export const rules = (...validations: [rule: string, message: string][]) => ({
  'x-kubernetes-validations': validations.map(([rule, message]) => ({ rule, message })),
});

export const duration = z.string().meta({
  maxLength: 32,
  ...rules([
    "self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",
    'must be a duration of at least 1s, such as 30s or 1h30m',
  ]),
});
export const namespaceName = z.string().meta({ maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$' });
export const objectName = z.string().meta({ maxLength: 253, pattern: '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$' });
export const globs = z.array(z.string().meta({ minLength: 1, maxLength: 256 })).meta({ maxItems: 64 });

/** A mapping that the API server stores as it is. */
export const anyMapping = z
  .custom<Values>((value) => typeof value === 'object' && value !== null)
  .meta({ type: 'object', 'x-kubernetes-preserve-unknown-fields': true });

const NAMESPACE_RULE = 'A ClusterGitTrack must set it. A GitTrack can use only its own namespace.';

export const secretNamespace = namespaceName.optional().describe(`The Secret's namespace. ${NAMESPACE_RULE}`);

/** A ConfigMap or Secret whose data a render reads. */
export const dataReference = z.object({
  kind: z.enum(['ConfigMap', 'Secret']).describe('The kind of the object.'),
  name: objectName.describe("The object's name."),
  namespace: namespaceName.optional().describe(`The object's namespace. ${NAMESPACE_RULE}`),
  optional: z.boolean().optional().describe('If true, it is no error that the object does not exist.'),
});
