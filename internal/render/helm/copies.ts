// A chart may print an object twice, as does a subchart under two aliases. Helm applies one after the other.
import { groupBy } from '../../group-by.ts';
import { canonicalJson, objectAt, parseJson, stringAt } from '../../json.ts';
import { hasHookAnnotation } from '../manifests/objects.ts';
import type { Findings, Manifest, Notice } from '../types.ts';

/** From the JSON, since a draft on its way to kustomize has neither `namespace` nor `isHook`. */
function read(manifest: Manifest, releaseNamespace: string) {
  const object = objectAt(parseJson(manifest.json));
  const namespace = stringAt(object, 'metadata', 'namespace') || releaseNamespace;
  const text = canonicalJson({ ...object, metadata: { ...objectAt(object, 'metadata'), namespace } });
  return { manifest, namespace, text, isHook: !manifest.isChartCrd && hasHookAnnotation(object) };
}

const kindAndName = ({ apiVersion, kind, name }: Manifest) =>
  JSON.stringify([apiVersion.split('/').at(-2), kind, name]);

/** Keeps the last copy of each object. Those of a hook all run. */
export function withoutCopies(found: Findings, releaseNamespace: string): Findings {
  const objects = groupBy(found.manifests, kindAndName)
    .flatMap((namesakes) => (namesakes.length > 1 ? namesakes : []))
    .map((manifest) => read(manifest, releaseNamespace))
    .filter(({ isHook }) => !isHook);
  const replacements = new Map<Manifest, Manifest[]>();
  const differing: Notice[] = [];
  for (const copies of groupBy(objects, ({ manifest, namespace }) => kindAndName(manifest) + namespace)) {
    const [first] = copies;
    const last = copies.at(-1) ?? first;
    for (const { manifest, text } of copies) {
      replacements.set(manifest, []);
      if (text !== last.text)
        differing.push({
          file: manifest.file,
          message: `the chart prints ${manifest.kind} ${manifest.name} again in ${last.manifest.file}, and only that later copy is applied`,
        });
    }
    // Of equal copies the first stays, as its child names that file.
    const kept = first.text === last.text ? first : last;
    replacements.set(kept.manifest, [{ ...kept.manifest, isChartCrd: first.manifest.isChartCrd }]);
  }
  return {
    ...found,
    manifests: found.manifests.flatMap((manifest) => replacements.get(manifest) ?? manifest),
    ignored: [...found.ignored, ...differing],
  };
}
