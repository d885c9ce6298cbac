// Turns Flux's logins with a cloud's identity into a track's cloudIdentity.
import type { CloudProvider } from '../../../../internal/cloud/hosts.ts';
import { type Json, jsonEqual, type JsonObject, objectAt } from '../../../../internal/json.ts';
import type { Notes } from '../../notes.ts';

export const PROVIDERS = new Map<string, CloudProvider>([
  ['aws', 'AWS'],
  ['azure', 'Azure'],
  ['gcp', 'GCP'],
]);

/** @param account Unset where Flux's controller uses its own identity. */
export function cloudIdentityFor(
  provider: CloudProvider,
  namespace: string,
  account: string | undefined,
  notes: Notes,
): JsonObject {
  if (account) return { provider, serviceAccountName: account, serviceAccountNamespace: namespace };
  notes.remark(
    `Flux uses its controllers' own ${provider} identity: before the take-over, give gittrack's controller one with the same access, and --allow-controller-identity. A node's identity is not used`,
  );
  return { provider };
}

/** A track has one identity for all that it reads. */
export function oneIdentity(notes: Notes, ...identities: (Json | undefined)[]): JsonObject | undefined {
  const [first, ...others] = identities.filter((one) => one !== undefined);
  if (others.some((other) => !jsonEqual(first, other)))
    notes.fault(
      'its source, keys and images need different cloud identities, and a track has one: name an account that has the access of all in cloudIdentity',
    );
  return first === undefined ? undefined : objectAt(first);
}
