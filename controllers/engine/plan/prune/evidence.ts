// What one track's files say about a child that some track dropped.
import { memoized } from '../../../../internal/remember.ts';
import type { Manifest, Rendering } from '../../../../internal/render/types.ts';
import { MultiMap } from '../../../../internal/runtime/multimap.ts';
import { hasWord } from '../../../../internal/text.ts';
import { identityOf, idOf } from '../../model/identity.ts';
import { type Child, fileOf } from '../../model/model.ts';

export type Evidence =
  | { sign: 'declared'; file: string }
  /** A file that cannot be read may declare it. */
  | { sign: 'unreadable'; file: string }
  /** Other objects have its name, and one may be the child's with a mistake in it. */
  | { sign: 'namesake'; manifests: Manifest[] };

const manifestsByName = memoized(({ manifests }: Rendering) => {
  const index = new MultiMap<Manifest>();
  for (const manifest of manifests) index.add(manifest.name, manifest);
  return index;
});

/** The file with errors that may declare the child. A failed build, or a file that was not read, may declare anything. */
export function unreadableFileFor(
  { problems, ignored, pathMissing }: Rendering,
  child: Child,
): string | undefined {
  if (pathMissing) return undefined;
  const name = child.identity?.name ?? child.spec.name;
  const problem = problems.find(
    ({ file, source }, index) =>
      !source ||
      file === fileOf(child) ||
      (source !== problems[index - 1]?.source && hasWord(source.text, name)),
  );
  return problem
    ? problem.file || '.'
    : ignored.find(({ file, sparesObjects }) => sparesObjects && file === fileOf(child))?.file;
}

/** @param defaultNamespace Where the objects that name no namespace go. */
export function evidenceIn(
  rendering: Rendering,
  defaultNamespace: string | undefined,
  child: Child,
): Evidence | undefined {
  const namesakes = manifestsByName(rendering).get(child.identity?.name ?? '');
  // The scope of a manifest's kind is not looked up: only a child that exists can match, and it knows its scope.
  const declared = namesakes.find(({ apiVersion, kind, name, namespace = defaultNamespace }) => {
    return idOf(identityOf(apiVersion, kind, child.meta.namespace && namespace, name)) === child.id;
  });
  if (declared) return { sign: 'declared', file: declared.file };
  const file = unreadableFileFor(rendering, child);
  if (file !== undefined) return { sign: 'unreadable', file };
  return namesakes.length > 0 ? { sign: 'namesake', manifests: namesakes } : undefined;
}
