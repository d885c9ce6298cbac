// What an AppProject permits, as Argo CD reads it.
import { matchesWildcards } from '../../../../internal/text.ts';
import type { Content } from '../application/contents.ts';
import type { Destination } from '../job.ts';
import type { Project as ProjectSpec } from '../schemas.ts';

/** A project as it holds in one cluster. */
export type Project = ProjectSpec & {
  /** The patterns of its namespaces there. */
  namespaces: string[];
  /** The tracks in other clusters may share a template, so there it is those that every cluster has. */
  namespacesAnywhere: string[];
};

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

/** @param cluster Unset, it is any. */
export function namespacesIn({ destinations = [] }: ProjectSpec, cluster: Destination | undefined): string[] {
  // Without its Secret, only a cluster's name or its server is known.
  const names = (pattern = '', text = '') => (text ? matches(pattern, text) : pattern === '*');
  return destinations.flatMap(({ server, name, namespace = '' }) => {
    const [byServer, byName] = [names(server, cluster?.server), names(name, cluster?.name)];
    if (byServer || byName) return namespace;
    if (isDenial(name)) return '!*';
    return isDenial(server) ? `!${isDenial(namespace) ? '*' : namespace}` : [];
  });
}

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
  (namespace === undefined || permits(project.namespaces, namespace));

export const hasLimits = (project: Project) =>
  !(
    permitsAll(project.namespacesAnywhere) &&
    permitsAll(project.sourceRepos ?? []) &&
    [true, false].every((scope) => permitsEveryKind(project, scope))
  );
