// Converts managedNamespaceMetadata into a Namespace that the root track declares.
import { ResourceAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { canonicalJson, jsonEqual, type JsonObject, objectAt } from '../../../../internal/json.ts';
import { patched } from '../../../../internal/merge-patch.ts';
import { firstFew } from '../../../../internal/text.ts';
import type { Notes } from '../../notes.ts';
import type { Job } from '../job.ts';
import { permitsKind, type Project } from '../project/limits.ts';
import { hasPlaceholder } from '../set/template.ts';
import type { Content } from './contents.ts';

const FIELD = 'spec.syncPolicy.managedNamespaceMetadata';

/** What an Application says about a Namespace of this cluster. */
export interface NamespaceUse {
  name: string;
  /** Unset where its files declare the Namespace. */
  metadata?: JsonObject;
}

export function namespaceUsesOf(job: Job, project: Project | undefined, contents: Content[]): NamespaceUse[] {
  const { app, cluster, notes } = job;
  const { syncOptions = [], managedNamespaceMetadata: metadata = {} } = app.spec.syncPolicy ?? {};
  const { namespace: name } = app.spec.destination;
  const declared = contents
    .filter(({ identity: { group, kind } }) => !group && kind === 'Namespace')
    .map(({ identity }) => ({ name: identity.name }));
  const others = cluster.secretName ? [] : declared;
  // Argo CD sets the metadata only where it would create the namespace.
  const hasEffect =
    Object.keys({ ...metadata.labels, ...metadata.annotations }).length > 0 &&
    syncOptions.includes('CreateNamespace=true') &&
    !declared.some((one) => one.name === name);
  if (!name || !hasEffect) return others;

  if (cluster.secretName || hasPlaceholder(canonicalJson([name, metadata])))
    notes.fault(
      `${FIELD} is not converted for another cluster or a set's parameter: declare the Namespace in Git, with that metadata`,
    );
  // The root track is not held to the project, and a label can lift Pod Security.
  else if (!project || !permitsKind(project, false, '', 'Namespace', name))
    notes.fault(
      `${FIELD} changes the Namespace ${name}, which its AppProject is not known to permit: declare that in Git, if it may`,
    );
  else return [...others, { name, metadata }];
  return others;
}

interface User {
  namespaces: NamespaceUse[];
  notes: Notes;
}

export type NamespacesOf = (user: User) => JsonObject[];

/** Applications that share a namespace get one manifest for it. One that is not converted has no say in that. */
export function namespacesAmong(users: User[]): NamespacesOf {
  const all = users.flatMap(({ namespaces, notes }) =>
    namespaces.filter(({ metadata }) => notes.converted || !metadata),
  );
  const byName = new Map(
    groupBy(all, ({ name }) => name).map((same) => {
      const [{ name }] = same;
      const merged = (uses: NamespaceUse[]) =>
        uses.reduce<JsonObject>((sum, { metadata = {} }) => patched(sum, metadata), {});
      const metadata = merged(same);
      const annotations = { ...objectAt(metadata, 'annotations'), [ResourceAnnotation.prune]: 'disabled' };
      const manifest = { apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...metadata, annotations } };
      const isDisputed = same.some((one) => !one.metadata) || !jsonEqual(metadata, merged(same.toReversed()));
      return [name, isDisputed ? undefined : manifest];
    }),
  );
  return ({ namespaces, notes }) => {
    const names = [...new Set(namespaces.filter(({ metadata }) => metadata).map(({ name }) => name))];
    if (names.length === 0) return [];
    const disputed = names.filter((name) => byName.has(name) && !byName.get(name));
    if (disputed.length > 0)
      notes.fault(
        `another Application declares the Namespace ${firstFew(disputed)}, or gives it other values than ${FIELD}: declare it once in Git, with all its metadata`,
      );
    else if (!notes.converted) notes.remark(`${FIELD} is left out: declare the Namespace in Git`);
    else notes.remark(`${FIELD} has become a Namespace in tracks/rights/: change it there from now on`);
    return notes.converted ? names.flatMap((name) => byName.get(name) ?? []) : [];
  };
}
