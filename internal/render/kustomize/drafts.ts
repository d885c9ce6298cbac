// Takes objects from an earlier stage through kustomize, and gives them back what kustomize would lose.
import { groupBy } from '../../group-by.ts';
import { type Json, objectAt, parseJson, stringAt } from '../../json.ts';
import { truncate } from '../../text.ts';
import { LIMITS } from '../limits.ts';
import { without } from '../manifests/objects.ts';
import { toYaml } from '../manifests/yaml.ts';
import { Fault } from '../notices.ts';
import type { Manifest } from '../types.ts';

/** kustomize keeps an annotation with this prefix, even through a patch that replaces them all. */
const INDEX = 'internal.config.kubernetes.io/gittrack-draft';
/** kustomize's own mark on the objects of `helmCharts`, which its `namespace` leaves alone. */
const OF_HELM = 'internal.config.kubernetes.io/helm-generated';
/** They are in no namespace, but `namespace` would change one that they name. */
const NAMES_A_NAMESPACE =
  /^(Namespace|ClusterRoleBinding|APIService|CustomResourceDefinition|(Mutating|Validating)WebhookConfiguration)$/;

interface Draft {
  manifest: Manifest;
  namespace: string | undefined;
  /** The first build that has it. */
  round: number;
  text: string;
}

/** Drafts for one file. Those in one list have the same name. */
export type DraftFile = Draft[][];

/** Hooks may share a name, which kustomize refuses. So each takes its turn in a build of its own, under its real name. */
export function draftsInRound(file: DraftFile, round: number): Buffer {
  return Buffer.from(file.map((namesakes) => (namesakes[round] ?? namesakes[0])?.text).join('---\n'));
}

export class Drafts {
  readonly #all: Draft[] = [];
  /** How many builds it takes. */
  rounds = 1;

  /**
   * @param namespaces Those that an object with none may end up in.
   * @param ofHelmCharts Unlike in kustomize, such an object gets the `namespace` if it names none, as it would the release's.
   */
  add(manifests: Manifest[], namespaces: (string | undefined)[], ofHelmCharts: boolean): DraftFile {
    const objects = manifests.map((manifest) => {
      const object = objectAt(parseJson(manifest.json));
      return { manifest, object, namespace: stringAt(object, 'metadata', 'namespace') };
    });
    const identities = groupBy(objects, ({ manifest: { apiVersion, kind, name }, namespace }) =>
      JSON.stringify([
        apiVersion,
        kind,
        name,
        ['default', ...namespaces].includes(namespace) || !namespace || namespace,
      ]),
    );
    return identities.map((namesakes) =>
      namesakes.map(({ manifest, object, namespace }, round) => {
        const { kind, name, file, line } = manifest;
        if (round === LIMITS.namesakes)
          throw new Fault(
            `more than ${round} objects for kustomize are the ${truncate(`${kind} ${name}`, 300)}; rename some`,
            { file, line },
          );
        this.rounds = Math.max(this.rounds, round + 1);
        const annotations = {
          ...objectAt(object, 'metadata', 'annotations'),
          [INDEX]: String(this.#all.length),
          ...(ofHelmCharts && (Boolean(namespace) || NAMES_A_NAMESPACE.test(kind)) && { [OF_HELM]: 'true' }),
        };
        // kustomize wants a name on each.
        const metadata = { ...objectAt(object, 'metadata'), ...(name && { name }), annotations };
        const draft = { manifest, namespace, round, text: toYaml({ ...object, metadata }) };
        this.#all.push(draft);
        return draft;
      }),
    );
  }

  #draftOf(object: Json): Draft | undefined {
    return this.#all[Number(stringAt(object, 'metadata', 'annotations', INDEX))];
  }

  /** The build from which an object that kustomize has printed is to be taken. Undefined for one that is not from here. */
  roundOf(object: Json): number | undefined {
    return this.#draftOf(object)?.round;
  }

  /** Takes our marks off such an object, and returns what it was before. */
  restore(object: Json): Manifest | undefined {
    const { manifest } = this.#draftOf(object) ?? {};
    if (!manifest) return undefined;
    const metadata = objectAt(object, 'metadata');
    metadata.annotations = without(objectAt(metadata, 'annotations'), [INDEX, OF_HELM]);
    if (manifest.generateName) {
      metadata.generateName =
        (stringAt(metadata, 'name') ?? '') + manifest.generateName.slice(manifest.name.length);
      delete metadata.name;
    }
    return manifest;
  }
}
