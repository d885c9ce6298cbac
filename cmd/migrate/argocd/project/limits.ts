// What an AppProject permits, as Argo CD reads it.
import { matchesWildcards } from '../../../../internal/text.ts';
import type { Content } from '../contents.ts';
import { IN_CLUSTER, type Project } from '../schemas.ts';

type KindRules = NonNullable<Project['clusterResourceWhitelist']>;

export const EVERY_KIND = [{ group: '*', kind: '*' }];

export const isDenial = (pattern = '') => pattern.startsWith('!');

export const matches = (pattern: string | undefined, text: string): boolean =>
  pattern !== undefined &&
  (isDenial(pattern) ? !matches(pattern.slice(1), text) : matchesWildcards(pattern, text));

export const permits = (patterns: string[], text: string) =>
  patterns.some((one) => matches(one, text)) && patterns.filter(isDenial).every((one) => matches(one, text));

export const permitsAll = (patterns: string[]) => patterns.includes('*') && !patterns.some(isDenial);

export const normalUrl = (url: string) => url.toLowerCase().replace(/(\.git)?\/*$/, '');

/** The patterns of the namespaces that the project has in this cluster. */
export const namespacesOf = ({ destinations = [] }: Project) =>
  destinations
    .filter(({ server, name }) => matches(server, IN_CLUSTER.server) || matches(name, IN_CLUSTER.name))
    .map(({ namespace = '' }) => namespace);

export function kindRulesOf(
  project: Project,
  isNamespaced: boolean,
): { allowed: KindRules; denied: KindRules } {
  return isNamespaced
    ? {
        allowed: project.namespaceResourceWhitelist ?? EVERY_KIND,
        denied: project.namespaceResourceBlacklist ?? [],
      }
    : { allowed: project.clusterResourceWhitelist ?? [], denied: project.clusterResourceBlacklist ?? [] };
}

export function permitsEveryKind(project: Project, isNamespaced: boolean): boolean {
  const { allowed, denied } = kindRulesOf(project, isNamespaced);
  return (
    denied.length === 0 &&
    allowed.some(({ group, kind, name = '*' }) => group === '*' && kind === '*' && name === '*')
  );
}

/** @param name Unset, it asks about every object of the kind. */
export function permitsKind(
  project: Project,
  isNamespaced: boolean,
  group: string,
  kind: string,
  name?: string,
): boolean {
  const { allowed, denied } = kindRulesOf(project, isNamespaced);
  const about = (rules: KindRules) =>
    rules
      .filter((rule) => matchesWildcards(rule.group ?? '', group) && matchesWildcards(rule.kind ?? '', kind))
      .map((rule) => rule.name || '*');
  return name === undefined
    ? about(allowed).includes('*') && about(denied).length === 0
    : about(allowed).some((one) => matchesWildcards(one, name)) &&
        !about(denied).some((one) => matchesWildcards(one, name));
}

export const permitsContent = (project: Project, { identity: { group, kind, namespace, name } }: Content) =>
  permitsKind(project, namespace !== undefined, group, kind, name) &&
  (namespace === undefined || permits(namespacesOf(project), namespace));

export const hasLimits = (project: Project) =>
  !(
    permitsAll(namespacesOf(project)) &&
    permitsAll(project.sourceRepos ?? []) &&
    [true, false].every((scope) => permitsEveryKind(project, scope))
  );
