// Finds the values that Flux's image automation rewrites in Git.
import type { Path } from '../../../../internal/json-path.ts';
import { isObject, type Json, stringAt } from '../../../../internal/json.ts';
import { memoized } from '../../../../internal/remember.ts';
import { readableDocuments } from '../../../../internal/render/manifests/yaml.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { type Files, type FluxObject, hasFluxKind, type Name } from './objects.ts';

export interface Marker {
  policy: Name;
  /** `tag`, `name` or `digest`. Unset, it is the whole image. */
  part: string | undefined;
  value: string;
  repository: string;
  branch: string;
  /** Whether it stands in one of Flux's objects. */
  isOnUnit: boolean;
  file: string;
  /** In its document. */
  path: Path;
  /** Whether the same value also stands somewhere with no marker. */
  isRepeated: boolean;
}

const MARKED =
  /(?<=[:-] +)["']?([^\s"'#]+)["']? +# *\{ *"\$imagepolicy" *: *"([^":]+):([^":]+)(?::(\w+))?" *\}/g;
const TOKEN = /fluxmarker(\d+)/g;

function* tokensIn(value: Json | undefined, path: Path = []): Generator<[number, Path]> {
  if (typeof value === 'string') for (const [, index] of value.matchAll(TOKEN)) yield [Number(index), path];
  else if (Array.isArray(value))
    for (const [index, item] of value.entries()) yield* tokensIn(item, [...path, index]);
  else if (isObject(value))
    for (const [key, member] of Object.entries(value)) yield* tokensIn(member, [...path, key]);
}

/** By the kind and name of the Flux object that they stand in. The others are under the empty text. */
const markersIn = memoized(async ({ texts, repository, reference }: Files) => {
  const found: (Marker & { owner: string })[] = [];
  const unmarked = new Set<string>();
  for await (const { path: file, text } of texts()) {
    const matches = [...text.matchAll(MARKED)];
    let count = 0;
    // The parser drops comments, so a token takes the place of each marked value.
    const rest = text.replace(MARKED, () => `fluxmarker${count++}`);
    for (const [, image = ''] of rest.matchAll(/\bimage: +["']?([^\s"',}]+)/g)) unmarked.add(image);
    for (const document of count > 0 ? readableDocuments(rest) : [])
      for (const [index, path] of tokensIn(document)) {
        const [, value = '', namespace = '', name = '', part] = matches[index] ?? [];
        const owner =
          isObject(document) && hasFluxKind(document)
            ? `${stringAt(document, 'kind') ?? ''} ${stringAt(document, 'metadata', 'name') ?? ''}`
            : '';
        found.push({
          policy: { kind: 'ImagePolicy', namespace, name },
          part,
          value,
          repository,
          branch: reference.replace('refs/heads/', ''),
          file,
          path,
          owner,
          isOnUnit: owner !== '',
          isRepeated: false,
        });
      }
  }
  const markers = found.map((marker) => ({ ...marker, isRepeated: unmarked.has(marker.value) }));
  return new Map(groupBy(markers, ({ owner }) => owner).map((group) => [group[0].owner, group]));
});

/** Those in the manifests that a Kustomization deploys. */
export const markersBelow = async ({ files }: FluxObject): Promise<Marker[]> =>
  (files && (await markersIn(files)).get('')) ?? [];

/** Those in the object itself, or in a patch for it. */
export async function markersOn(object: FluxObject | undefined): Promise<Marker[]> {
  const files = object?.parent?.files;
  return (files && (await markersIn(files)).get(`${object.kind} ${object.name}`)) ?? [];
}
