// From what the provider says of a person to the names that RBAC knows.
import { fitsHeader, isSystemName, MOST_GROUPS, type User } from '../../../../internal/kube/users.ts';

/** The person cannot be signed in, and asking the provider again would not change that. */
export class Denied extends Error {}

export interface ClaimRules {
  usernameClaim: string;
  groupsClaim: string;
  prefix: string;
  /** As RBAC names them. With none, all count. */
  groups: string[];
}

export function userOf(claims: Record<string, unknown>, rules: ClaimRules): User {
  const { usernameClaim, groupsClaim, prefix } = rules;
  const name = claims[usernameClaim];
  if (typeof name !== 'string' || !fitsHeader(name) || !fitsHeader(prefix + name))
    throw new Denied(`The provider gave no usable name in the claim ${usernameClaim}.`);
  // Amazon Cognito sends the word.
  if (usernameClaim === 'email' && claims.email_verified !== true && claims.email_verified !== 'true')
    throw new Denied(`The provider has not verified the address ${name}.`);

  const claimed: unknown[] = [claims[groupsClaim] ?? []].flat();
  const groups = claimed.filter((group) => typeof group === 'string');
  if (groups.length < claimed.length) throw new Denied(`The claim ${groupsClaim} is not a list of names.`);
  const reserved = [name, ...groups].find((one) => isSystemName(one) || isSystemName(prefix + one));
  if (reserved !== undefined) throw new Denied(`The name ${reserved} is reserved for Kubernetes.`);

  const kept = [...new Set(groups.filter(fitsHeader).map((group) => prefix + group))].filter(
    (group) => fitsHeader(group) && (rules.groups.length === 0 || rules.groups.includes(group)),
  );
  if (kept.length > MOST_GROUPS) throw new Denied(tooManyGroups(kept));
  return { name: prefix + name, groups: kept.sort() };
}

export const tooManyGroups = ({ length }: string[]) =>
  `Your ${length} groups are too many. Ask whoever runs the dashboard to list those that count in --groups.`;
