// Gives a fresh rendering of charts the generated values that its release has in the cluster.
import pLimit from 'p-limit';
import { ChildAnnotation, Label, managedByValue } from '../../../../api/v1alpha1/keys.ts';
import type { ReleaseStatus } from '../../../../api/v1alpha1/track-status.ts';
import { canonicalJson, jsonEqual, type JsonObject, objectAt, stringAt } from '../../../../internal/json.ts';
import { controllerOf } from '../../../../internal/kube/meta.ts';
import type { Manifest, Rendering } from '../../../../internal/render/types.ts';
import { belongsTo, handedTo } from '../../model/claims.ts';
import { objectOf } from '../../model/declared/desired.ts';
import { SECRET } from '../../model/identity.ts';
import { holdsData } from '../../model/lifetime/data.ts';
import type { Track } from '../../model/model.ts';
import { overlay } from '../../model/resource/compare.ts';
import { readResource, secretDigest } from '../../model/resource/resource.ts';
import type { ClusterAccess } from '../lookups.ts';
import { Baselines, releaseOf, type SimulatedCluster } from './baselines.ts';
import {
  generatedKeysOf,
  noLongerGenerated,
  withGeneratedData,
  withGeneratedKeys,
} from './generated-keys.ts';
import {
  atUpgrade,
  type Baseline,
  keepGenerated,
  type KeepRules,
  mayHideChange,
  withNewLookups,
} from './generated.ts';

const contentOf = ({ apiVersion, kind, metadata, ...content }: JsonObject) => content;
const placeOf = ({ file, kind, namespace, name, isHook }: Manifest) =>
  JSON.stringify([file, kind, namespace, name, isHook]);

export interface Fresh {
  rendering: Rendering;
  /** What the chart leaves out only because of what the track has made. */
  hidden: Manifest[];
}

/** What this process rendered last. It has values that are not written yet. */
interface Earlier {
  manifests: Manifest[];
  isSameRelease: boolean;
}

export class Stabilizer {
  readonly #baselines: Baselines;
  readonly #read = new Map<Manifest, ReturnType<Baselines['read']>>();
  readonly #limit = pLimit(4);
  readonly #earlier: Map<string, Manifest>;
  /** What the chart leaves out because its look-up finds it, as with `if not (lookup …)` around a Secret. */
  readonly #vanished: Manifest[];
  #manifests: Manifest[];

  constructor(
    cluster: ClusterAccess | SimulatedCluster,
    private readonly track: Track,
    private readonly release: ReleaseStatus,
    private readonly fresh: Fresh,
    private readonly earlier: Earlier,
    private readonly isRollback: boolean,
  ) {
    const { manifests, charts } = fresh.rendering;
    this.#baselines = new Baselines(cluster, track, release, manifests);
    this.#earlier = new Map(earlier.manifests.map((manifest) => [placeOf(manifest), manifest]));
    const isNew = track.status.release?.number !== release.number;
    const hidden = new Set(fresh.hidden.map(placeOf));
    const others = (charts?.withoutLookups ?? []).filter((manifest) => {
      const child = this.#baselines.childOf(manifest);
      if (manifest.isHook || hidden.has(placeOf(manifest))) return false;
      if (!child?.identity || !belongsTo(child, track))
        return manifest.kind === SECRET && !(child && (controllerOf(child.meta) ?? handedTo(child)));
      // Helm's next release would delete it. What holds a password or data stays even then.
      return !isNew || manifest.kind === SECRET || holdsData(child);
    });
    this.#vanished = [
      ...fresh.hidden.map((one) => (one.kind === SECRET ? withGeneratedData(one) : one)),
      ...others.map(withGeneratedData),
    ];
    this.#manifests = [...manifests, ...this.#vanished];
  }

  async stabilized(rules: KeepRules = { certificates: true, podAnnotations: true }): Promise<Rendering> {
    const stays = await Promise.all(this.#manifests.map((manifest) => this.#stays(manifest)));
    this.#manifests = this.#manifests.filter((_, index) => stays[index]);
    if (this.isRollback)
      this.#manifests = await Promise.all(this.#manifests.map((manifest) => this.#withLaterKeys(manifest)));
    const inputs = await Promise.all(this.#manifests.map((manifest) => this.#withBaseline(manifest)));
    const kept = keepGenerated(new Map(inputs.filter(([{ secondRun }]) => secondRun)), rules);
    const manifests = this.#manifests.map(async (fresh, index) => {
      const merged = kept.get(inputs[index]?.[0] ?? fresh);
      const { object, replaced = [] } = merged ?? {};
      const [earlier, lost] = [this.#unwritten(fresh), await this.#keysLostIn(fresh)];
      const replaces = [...new Set([...replaced, ...(earlier?.replaces ?? []), ...lost])];
      const losesPassword = lost.length > 0 || [merged, earlier].some((one) => one?.losesPassword);
      const manifest = replaces.length > 0 ? { ...fresh, replaces, losesPassword } : fresh;
      if (!object) return manifest;
      const child = this.#baselines.childOf(fresh);
      return {
        ...manifest,
        name: stringAt(object, 'metadata', 'name') ?? manifest.name,
        json: canonicalJson(object),
        secondRun: undefined,
        sameLookupsRun: undefined,
        // A release that renews nothing need not write to the child.
        generatedIn: (this.release.isLive ? releaseOf(child) : undefined) ?? this.release.number,
        generatedKeys: generatedKeysOf(fresh) ?? this.#recordedKeysOf(fresh),
      };
    });
    return { ...this.fresh.rendering, manifests: await Promise.all(manifests) };
  }

  /**
   * Pods must see data that changes in spite of what is kept, and their checksums are generated values where the data has
   * any. At a take-over, only data with generated values counts.
   */
  async withNewChecksums(kept: Rendering): Promise<Rendering> {
    const changesData = await this.#anyDiffers(
      kept.manifests,
      ({ kind, secondRun, isHook }) =>
        [SECRET, 'ConfigMap'].includes(kind) &&
        (this.isRollback ? !isHook && this.#hasGeneratedValues() : secondRun !== undefined),
    );
    return changesData ? this.stabilized({ certificates: true, podAnnotations: false }) : kept;
  }

  /** Whether any object would change, or might but for a value that was kept. */
  async changesAnything(rendering: Rendering): Promise<boolean> {
    const mayHide = this.#manifests.some((manifest) => !manifest.isHook && mayHideChange(manifest));
    return mayHide || this.showsChange(rendering);
  }

  async showsChange({ manifests }: Rendering): Promise<boolean> {
    // Only a Secret costs a request.
    return (
      (await this.#anyDiffers(manifests, ({ isHook, kind }) => !isHook && kind !== SECRET)) ||
      this.#anyDiffers(manifests, ({ isHook, kind }) => !isHook && kind === SECRET)
    );
  }

  #hasGeneratedValues(): boolean {
    return this.#manifests.some(({ secondRun }) => secondRun);
  }

  async #anyDiffers(results: Manifest[], counts: (manifest: Manifest) => boolean): Promise<boolean> {
    const differs = async (manifest: Manifest, index: number) => {
      if (!counts(manifest)) return false;
      const baseline = this.#ofSameRelease(manifest) ?? (await this.#inCluster(manifest));
      if (!baseline) return this.#baselines.isInScope(manifest);
      const [wanted, actual] = [contentOf(objectOf(results[index] ?? manifest)), contentOf(baseline.object)];
      if (!baseline.isLive) return !jsonEqual(wanted, actual);
      // Of a Secret's further keys, only those that we have set will go.
      const losesKeys =
        manifest.kind === SECRET &&
        this.#baselines.childOf(manifest)?.status.applied !== undefined &&
        readResource(baseline.object).valuesDigest !== secretDigest(objectAt(wanted, 'data'));
      return losesKeys || !jsonEqual(overlay(actual, wanted), actual);
    };
    return (await Promise.all(this.#manifests.map(differs))).includes(true);
  }

  /** A Secret that the chart does not print and the track does not have is adopted only if an earlier track has left it. */
  async #stays(manifest: Manifest): Promise<boolean> {
    if (!this.#vanished.includes(manifest) || this.#baselines.childOf(manifest)) return true;
    const live = await this.#inCluster(manifest);
    return (
      stringAt(live?.object, 'metadata', 'labels', Label.managedBy) ===
      managedByValue(this.track.meta.labels?.[Label.shard])
    );
  }

  async #withBaseline(manifest: Manifest): Promise<[Manifest, Baseline | undefined]> {
    const known = manifest.secondRun ? this.#ofSameRelease(manifest) : undefined;
    if (known || !manifest.secondRun) return [manifest, known];
    const { release, track } = this;
    const earlier = this.#earlier.get(placeOf(manifest));
    // A hook's child may be gone, or be from a run before the last.
    const found =
      earlier && manifest.isHook && manifest.kind !== SECRET ? undefined : await this.#inCluster(manifest);
    const baseline = found ?? (earlier && { object: objectOf(earlier), isLive: false });
    // A child from before its chart generated anything has no mark.
    const written = releaseOf(found?.child) ?? track.status.release?.number;
    const isOfEarlierRelease = !found || (found.child !== undefined && written !== release.number);
    if (this.isRollback) return [manifest, baseline && { ...baseline, isUntouched: !isOfEarlierRelease }];
    if (!isOfEarlierRelease || this.#vanished.includes(manifest)) return [manifest, baseline];
    if (!release.isLive) return atUpgrade(manifest, baseline);
    const isNew = track.status.release && track.status.release.number !== release.number;
    return [isNew ? withNewLookups(manifest) : manifest, baseline];
  }

  #recordedKeysOf(manifest: Manifest): string[] | undefined {
    return this.#baselines.childOf(manifest)?.meta.annotations?.[ChildAnnotation.generatedKeys]?.split(',');
  }

  /** A rollback removes or empties no key that a later revision has generated, since going forward again would make another value. */
  async #withLaterKeys(manifest: Manifest): Promise<Manifest> {
    const later = (this.#recordedKeysOf(manifest) ?? []).filter(
      (key) => !stringAt(objectOf(manifest), 'data', key),
    );
    const live = later.length > 0 ? await this.#inCluster(manifest) : undefined;
    const values = Object.entries(objectAt(live?.object, 'data')).filter(([key]) => later.includes(key));
    return values.length > 0 ? withGeneratedKeys(manifest, Object.fromEntries(values)) : manifest;
  }

  /** An earlier render of this release that the child lacks yet. Only that one has seen what the release replaces. */
  #unwritten(manifest: Manifest): Manifest | undefined {
    const written = releaseOf(this.#baselines.childOf(manifest)) ?? this.release.number;
    const isPending = this.earlier.isSameRelease && written !== this.release.number;
    return isPending ? this.#earlier.get(placeOf(manifest)) : undefined;
  }

  /** The fields of a Secret that the chart no longer generates. */
  async #keysLostIn(manifest: Manifest): Promise<string[]> {
    if (manifest.kind !== SECRET || releaseOf(this.#baselines.childOf(manifest)) === undefined) return [];
    const keys = this.#recordedKeysOf(manifest);
    const isAsBefore = manifest.secondRun && (!keys || jsonEqual(keys, generatedKeysOf(manifest)));
    const live = isAsBefore ? undefined : await this.#inCluster(manifest);
    return live
      ? noLongerGenerated(keys ?? Object.keys(objectAt(live.object, 'data')), live.object, manifest)
      : [];
  }

  #ofSameRelease(manifest: Manifest): Baseline | undefined {
    const earlier = this.earlier.isSameRelease ? this.#earlier.get(placeOf(manifest)) : undefined;
    return earlier && { object: objectOf(earlier), isLive: false };
  }

  #inCluster(manifest: Manifest): ReturnType<Baselines['read']> {
    const baseline = this.#read.get(manifest) ?? this.#limit(() => this.#baselines.read(manifest));
    this.#read.set(manifest, baseline);
    return baseline;
  }
}
