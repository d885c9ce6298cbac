// Takes objects from an earlier stage through kustomize, and gives them back what kustomize would lose.
import { type Json, objectAt, parseJson, stringAt } from '../../json.ts';
import { without } from '../manifests/objects.ts';
import { toYaml } from '../manifests/yaml.ts';
import type { Manifest } from '../types.ts';

const INDEX = 'faros.pusher.com/draft';

export class Drafts {
  readonly #all: Manifest[] = [];

  /** The manifests as one file for kustomize, which wants a name on each. */
  toFile(manifests: Manifest[]): Buffer {
    const documents = manifests.map((manifest) => {
      const object = objectAt(parseJson(manifest.json));
      const index = this.#all.push(manifest) - 1;
      const annotations = { ...objectAt(object, 'metadata', 'annotations'), [INDEX]: String(index) };
      const name = this.#hasNamesake(manifest) ? `${manifest.name}-draft-${index}` : manifest.name;
      return toYaml({
        ...object,
        metadata: { ...objectAt(object, 'metadata'), ...(name && { name }), annotations },
      });
    });
    return Buffer.from(documents.join('---\n'));
  }

  /** Takes our marks off an object that kustomize has printed. Undefined for one that is not from here. */
  restore(object: Json): Pick<Manifest, 'file' | 'line' | 'isChartCrd'> | undefined {
    const metadata = objectAt(object, 'metadata');
    const index = stringAt(metadata, 'annotations', INDEX);
    const draft = this.#all[Number(index)];
    if (!draft) return undefined;
    metadata.annotations = without(objectAt(metadata, 'annotations'), [INDEX]);
    metadata.name = stringAt(metadata, 'name')?.replace(`-draft-${index ?? ''}`, '');
    if (draft.generateName) {
      metadata.generateName = (metadata.name ?? '') + draft.generateName.slice(draft.name.length);
      delete metadata.name;
    }
    return { file: draft.file, line: draft.line, isChartCrd: draft.isChartCrd };
  }

  /** Hooks for different moments may share a name, which kustomize refuses. */
  #hasNamesake(manifest: Manifest): boolean {
    const isNamesake = (other: Manifest) =>
      other !== manifest && other.name === manifest.name && other.kind === manifest.kind;
    return manifest.json.includes('/hook":') && this.#all.some(isNamesake);
  }
}
