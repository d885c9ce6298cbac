// Renders trees of tracks as they are at one of the two revisions.
import {
  contentKeyOf,
  defaultNamespaceOf,
  type Origin,
  originOfTrack,
  type RenderEnvironment,
  specProblem,
  type Track,
  Unavailable,
} from '../../../controllers/engine/index.ts';
import { findings } from '../../../internal/render/notices.ts';
import { repositoryKey } from '../../../internal/sources/git/url.ts';
import type { Snapshot } from '../../../internal/sources/types.ts';
import { messageOf } from '../../../internal/text.ts';
import { renderOffline } from '../offline/render.ts';
import { renderAfter } from '../offline/upgrade.ts';
import { Declarations } from '../tree/declarations.ts';
import { type Files, NO_FILES, type Recipe } from '../tree/files.ts';
import { renderTree, type TrackNode } from '../tree/walk.ts';
import type { Checkout } from './checkout.ts';
import { BUILT_IN } from './kinds.ts';
import { followsChange, isOfCheckout, type Locality } from './locality.ts';

/** What the two revisions have in common. */
export interface Workbench {
  environment: RenderEnvironment;
  checkout: Checkout;
  locality: Locality;
  /** The last rendering of each spec, at either revision. A render skips what has not changed since. */
  lastRendered: Map<string, Files>;
  /** The URLs that the base revision fetches with a cloud identity. */
  cloudUrls: Set<string>;
}

const releaseOf = (track: Track) =>
  `${defaultNamespaceOf(track) ?? ''}/${track.spec.helm?.releaseName ?? track.meta.name}`;

export class Revision {
  constructor(
    private readonly bench: Workbench,
    readonly snapshot: Snapshot,
    private readonly side: 'base' | 'head',
  ) {}

  /** With only those tracks rendered that read this checkout. */
  localTree(root: Track): Promise<TrackNode[]> {
    return renderTree([root], {
      filesOf: async (track, declarations) =>
        followsChange(this.bench.locality, track) ? this.filesOf(track, declarations) : NO_FILES,
      tracksBelow: () => [],
    });
  }

  /** @param earlier The tree of the revision before, of which this is an upgrade. */
  tree(roots: Track[], earlier: TrackNode[] = []): Promise<TrackNode[]> {
    const before = new Map(earlier.map(({ track, files }) => [track.key, files]));
    const releases = new Map(
      earlier
        .filter(({ files }) => files.rendering.charts)
        .map(({ track, files }) => [releaseOf(track), files]),
    );
    // A track that takes a release over from another keeps its generated values.
    const installed = (track: Track) => before.get(track.key) ?? releases.get(releaseOf(track));
    return renderTree(roots, {
      filesOf: (track, declarations) => this.filesOf(track, declarations, installed(track)),
      tracksBelow: ({ key }) =>
        earlier.filter(({ parent }) => parent?.track.key === key).map(({ track }) => track),
      declarations: new Declarations(earlier),
    });
  }

  async filesOf(track: Track, declarations: Declarations, installed?: Files): Promise<Files> {
    const problem = specProblem(track);
    if (problem)
      return {
        ...NO_FILES,
        rendering: { ...NO_FILES.rendering, ...findings({ file: 'spec', message: problem }) },
      };
    const recipe = await this.#recipeOf(track, declarations).catch(messageOf);
    if (typeof recipe === 'string') return { ...NO_FILES, failure: recipe };
    if (installed) return renderAfter(installed, recipe);
    const { lastRendered } = this.bench;
    const name = `${track.key} ${contentKeyOf(track)}`;
    const files = await renderOffline(recipe, { previous: lastRendered.get(name) });
    lastRendered.set(name, files);
    return files;
  }

  async #recipeOf(track: Track, declarations: Declarations): Promise<Recipe> {
    const supplier: RenderEnvironment['supplier'] = {
      snapshot: (origin) => this.#fetch(origin),
      referenced: (reference) => Promise.resolve(declarations.find(reference)),
    };
    const environment = { sources: this.bench.environment.sources, supplier };
    return {
      environment,
      track,
      snapshot: await this.#snapshotOf(track),
      catalog: declarations.extend(BUILT_IN),
      own: declarations.renderings.get(track.key),
    };
  }

  async #snapshotOf(track: Track): Promise<Snapshot> {
    const { checkout, locality } = this.bench;
    if (followsChange(locality, track)) return this.snapshot;
    const origin = originOfTrack(track);
    const commit =
      isOfCheckout(locality, track) &&
      (await checkout.commitAt(origin.reference, locality.repositories.get(repositoryKey(origin.url))));
    return this.#fetch(commit ? { type: 'checkout', url: checkout.root, reference: commit } : origin);
  }

  /** Credentials and trusted keys are in the cluster. An unmerged change must not choose what the person's login reads. */
  #fetch({ type, url, reference, deployKey, login, cloudIdentity }: Origin): Promise<Snapshot> {
    const { environment, cloudUrls } = this.bench;
    if (cloudIdentity && this.side === 'base') cloudUrls.add(url);
    const isNew = cloudIdentity && !cloudUrls.has(url);
    const why =
      (deployKey ?? login)
        ? 'Its credentials are in the cluster, and --base has none'
        : isNew && 'Your cloud login serves only the addresses that the base revision has too';
    return environment.supplier
      .snapshot({ type, url, reference, ...(!isNew && { cloudIdentity }) })
      .catch((error: unknown) => {
        throw why ? new Unavailable(`${messageOf(error)}. ${why}`) : error;
      });
  }
}
