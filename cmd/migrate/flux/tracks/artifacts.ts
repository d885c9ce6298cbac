// An ArtifactGenerator that only picks folders of one source, and keeps their layout, adds nothing to that source.
import { at, type Json, listAt, objectAt, stringAt } from '../../../../internal/json.ts';
import type { FluxObjects } from '../read/objects.ts';

/** Both folders are empty, or end in a slash. Undefined for a copy of single files, or with further options. */
function readCopy(copy: Json) {
  const [, alias, from, glob] =
    /^@([^/]+)\/((?:[^*?[{]*\/)?)(\*\*)?$/.exec(stringAt(copy, 'from') ?? '') ?? [];
  const to = /^@artifact\/((?:.*\/)?)$/.exec(stringAt(copy, 'to') ?? '')?.[1];
  if (from === undefined || to === undefined || Object.keys(objectAt(copy)).length > 2) return undefined;
  const keepsLayout = glob !== undefined && `/${from}`.endsWith(`/${to}`);
  return { alias, from, to, prefix: keepsLayout ? from.slice(0, from.length - to.length) : undefined };
}

function placeAmong(copies: ReturnType<typeof readCopy>[], path: string) {
  const folder = path && `${path}/`;
  const copy = copies.find((one) => one && folder.startsWith(one.to));
  if (copies.length === 1 && copy?.to === folder) return { alias: copy.alias, path: copy.from };
  if (copy?.prefix === undefined) return undefined;
  const isAlike = copies.every((other) => other?.prefix === copy.prefix && other?.alias === copy.alias);
  return isAlike ? { alias: copy.alias, path: copy.prefix + path } : undefined;
}

/** The source and the folder in it that a folder of an ExternalArtifact is a copy of. */
export function behindArtifact(objects: FluxObjects, namespace: string, name: string, path: string) {
  const isIt = (artifact: Json) => at(artifact, 'name') === name;
  const generator = objects
    .all('ArtifactGenerator')
    .find((one) => one.namespace === namespace && listAt(one.actual, 'spec', 'artifacts').some(isIt))?.actual;
  const place = placeAmong(
    listAt(listAt(generator, 'spec', 'artifacts').find(isIt), 'copy').map(readCopy),
    path,
  );
  if (!place) return undefined;
  const source = listAt(generator, 'spec', 'sources').find((one) => at(one, 'alias') === place.alias);
  const text = (key: string) => stringAt(source, key);
  return {
    reference: {
      kind: text('kind') ?? '',
      name: text('name') ?? '',
      namespace: text('namespace') ?? namespace,
    },
    path: place.path,
  };
}
