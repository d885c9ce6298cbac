// Gives a fresh rendering of charts the generated values that its release has in the cluster.
import pLimit from 'p-limit';
import type { ReleaseStatus } from '../../../../api/v1alpha1/track-status.ts';
import { canonicalJson, jsonEqual, type JsonObject, stringAt } from '../../../../internal/json.ts';
import type { Manifest, Rendering } from '../../../../internal/render/types.ts';
import { holdsData, SECRET } from '../../../core/model/identity.ts';
import type { Track } from '../../../core/model/model.ts';
import { belongsTo } from '../../../core/plan/children.ts';
import { objectOf } from '../../../core/plan/desired.ts';
import {
  type Baseline,
  keepGenerated,
  type KeepRules,
  mayHideChange,
  withGeneratedData,
} from '../../../core/release/generated.ts';
import { overlay } from '../../../core/resource/compare.ts';
import type { ClusterAccess } from '../render/lookups.ts';
import { Baselines } from './baselines.ts';

const contentOf = ({ apiVersion, kind, metadata, ...content }: JsonObject) => content;
const placeOf = ({ file, kind, namespace, name }: Manifest) => JSON.stringify([file, kind, namespace, name]);

export class Stabilizer {
  readonly #baselines: Baselines;
  readonly #read = new Map<Manifest, Promise<Baseline | undefined>>();
  readonly #limit = pLimit(4);
  readonly #earlier: Map<string, Manifest>;
  /** What the chart leaves out because its look-up finds it, as with `if not (lookup …)` around a Secret. */
  readonly #vanished: Manifest[];
  readonly #manifests: Manifest[];

  /** @param earlier What this process last rendered for the same release. It has values that are not written yet. */
  constructor(
    cluster: ClusterAccess,
    track: Track,
    private readonly release: ReleaseStatus,
    private readonly rendering: Rendering,
    earlier: Manifest[] = [],
  ) {
    this.#baselines = new Baselines(cluster, track, release, rendering.manifests);
    this.#earlier = new Map(earlier.map((manifest) => [placeOf(manifest), manifest]));
    const isNew = track.status.release?.number !== release.number;
    this.#vanished = (rendering.charts?.withoutLookups ?? []).flatMap((manifest) => {
      const child = this.#baselines.childOf(manifest);
      if (manifest.isHook || !child?.identity || !belongsTo(child, track)) return [];
      // Helm's next release would delete it. What holds a password or data stays even then.
      return !isNew || manifest.kind === SECRET || holdsData(child.identity)
        ? withGeneratedData(manifest)
        : [];
    });
    this.#manifests = [...rendering.manifests, ...this.#vanished];
  }

  async stabilized(rules: KeepRules = { certificates: true, podAnnotations: true }): Promise<Rendering> {
    const varying = this.#manifests.filter(({ secondRun }) => secondRun);
    const baselines = await Promise.all(
      varying.map(async (manifest) => [manifest, await this.#baselineOf(manifest)] as const),
    );
    const objects = keepGenerated(new Map(baselines), rules);
    const manifests = this.#manifests.map((manifest) => {
      const object = objects.get(manifest);
      if (!object) return manifest;
      const name = stringAt(object, 'metadata', 'name') ?? manifest.name;
      return {
        ...manifest,
        name,
        json: canonicalJson(object),
        secondRun: undefined,
        generatedIn: this.release.number,
      };
    });
    return { ...this.rendering, manifests };
  }

  /** Whether a Secret or ConfigMap with generated values would change in spite of them, so that pods must see it. */
  changesData({ manifests }: Rendering): Promise<boolean> {
    return this.#anyDiffers(
      manifests,
      ({ kind, secondRun }) => secondRun !== undefined && [SECRET, 'ConfigMap'].includes(kind),
    );
  }

  /** Whether any object would change, or might but for a value that was kept. */
  async changesAnything({ manifests }: Rendering): Promise<boolean> {
    const isHidden = (manifest: Manifest, index: number) =>
      !manifest.isHook && mayHideChange(manifest, manifests[index] ?? manifest);
    return this.#manifests.some(isHidden) || this.#anyDiffers(manifests, ({ isHook }) => !isHook);
  }

  async #anyDiffers(results: Manifest[], counts: (manifest: Manifest) => boolean): Promise<boolean> {
    const differs = async (manifest: Manifest, index: number) => {
      const baseline = counts(manifest) ? await this.#baselineOf(manifest) : undefined;
      if (!baseline) return counts(manifest) && this.#baselines.isInScope(manifest);
      const [wanted, actual] = [contentOf(objectOf(results[index] ?? manifest)), contentOf(baseline.object)];
      return !jsonEqual(baseline.isLive ? overlay(actual, wanted) : wanted, actual);
    };
    return (await Promise.all(this.#manifests.map(differs))).includes(true);
  }

  #baselineOf(manifest: Manifest): Promise<Baseline | undefined> {
    const earlier = this.#earlier.get(placeOf(manifest));
    if (earlier) return Promise.resolve({ object: objectOf(earlier), isLive: false });
    const baseline =
      this.#read.get(manifest) ??
      this.#limit(() => this.#baselines.read(manifest, this.#vanished.includes(manifest)));
    this.#read.set(manifest, baseline);
    return baseline;
  }
}
