import { Label } from '../../api/v1alpha1/keys.ts';
import type { Client } from '../../internal/kube/client.ts';
import { wallClock } from '../../internal/runtime/clock.ts';
import type { Log } from '../../internal/runtime/log.ts';
import { displayUrl, repositoryKey } from '../../internal/sources/git/url.ts';
import { truncate } from '../../internal/text.ts';
import {
  type Inventory,
  imageInput,
  originOfTrack,
  pullRequestInputOf,
  specProblem,
  type Track,
} from '../engine/index.ts';
import type { Metrics } from '../shared/events/metrics.ts';
import { requestFetch } from '../shared/tracks/fetch-request.ts';
import { Namespaces } from '../shared/watches/namespaces.ts';

/** Pushes that arrive within this time of the last are passed on together. */
const GAP_MS = 1000;

export interface PushRouterOptions {
  /** One that may write although this process does not lead. */
  client: Client;
  inventory: Inventory;
  namespaces: Namespaces;
  log: Log;
  metrics: Metrics;
  /** Fetches the track's origin now, if this process polls it. */
  fetchHere: (track: Track) => boolean;
  /** The same for these of its remote inputs. */
  fetchInputsHere: (track: Track, urls: string[]) => boolean;
}

/** One track stands for all that share its poll, so it must be one that takes part in it. */
function isPolled(track: Track): boolean {
  return !(track.spec.suspend || track.meta.deletionTimestamp || specProblem(track));
}

/** The URLs of the track's images, branches and pull requests that are in these repositories. */
function listingsIn(repositories: Set<string>, track: Track): string[] {
  const { images = [], generate, repository } = track.spec;
  const urls = [
    ...images.map((image) => imageInput(image).url),
    generate?.branches && repository,
    pullRequestInputOf(track)?.url,
  ];
  return urls.filter((url) => url !== undefined).filter((url) => repositories.has(repositoryKey(url)));
}

/** Turns push events into fetches. What another process polls is asked for through the cluster. */
export class PushRouter {
  readonly #repositories = new Set<string>();
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly options: PushRouterOptions) {
    // `increase()` cannot see the first push of a series that begins at 1.
    for (const result of ['matched', 'unmatched']) options.metrics.pushEvents.inc({ result }, 0);
  }

  push(urls: string[]): void {
    const { inventory, log, metrics } = this.options;
    const repositories = new Set(urls.map(repositoryKey));
    const tracks = [...inventory.tracks.values()].filter(
      (track) =>
        repositories.has(repositoryKey(originOfTrack(track).url)) ||
        listingsIn(repositories, track).length > 0,
    ).length;
    metrics.pushEvents.inc({ result: tracks > 0 ? 'matched' : 'unmatched' });
    log.info(tracks > 0 ? 'Received a push' : 'Received a push for a repository that no track names', {
      repository: truncate(displayUrl(urls[0] ?? ''), 200),
      tracks,
    });
    for (const repository of repositories) this.#repositories.add(repository);
    if (!this.#timer) this.#flush();
  }

  #flush(): void {
    this.#timer = undefined;
    if (this.#repositories.size === 0) return;
    const polls = new Map<string, Track>();
    for (const track of this.options.inventory.tracks.values()) {
      const listings = listingsIn(this.#repositories, track);
      // Each track has candidates of its own, so none stands for another.
      if (listings.length > 0 && isPolled(track) && !this.options.fetchInputsHere(track, listings))
        void requestFetch(this.options, track, wallClock().toISOString());
      if (!isPolled(track) || !this.#repositories.has(repositoryKey(originOfTrack(track).url))) continue;
      const limit = this.options.namespaces.limitOf(track.meta.namespace);
      polls.set(JSON.stringify([originOfTrack(track), limit, track.meta.labels?.[Label.shard]]), track);
    }
    this.#repositories.clear();
    for (const track of polls.values())
      if (!this.options.fetchHere(track)) void requestFetch(this.options, track, wallClock().toISOString());
    this.#timer = setTimeout(() => this.#flush(), GAP_MS).unref();
  }
}
