// Asks a supplier about an image. In the controller, each listing and each tag is one poll for all who ask.
import { setImmediate } from 'node:timers/promises';
import type { ImageSpec } from '../../../../api/v1alpha1/spec/images.ts';
import { rankingOf } from '../../../../internal/images/ranking.ts';
import { remembered } from '../../../../internal/remember.ts';
import type { Commit } from '../../../../internal/sources/remote.ts';
import type { Track } from '../../model/model.ts';
import { ruleOf } from '../../model/spec/images.ts';
import { originOfImage } from '../../model/spec/origin.ts';
import type { Supplier } from '../supplier.ts';
import type { ImageRegistry } from './choose.ts';

const MOST_CANDIDATES = 40;
/** Other work gets a turn after so many. */
const TAGS_AT_ONCE = 200;
const KEPT_RANKINGS = 1000;

/** By the listing's digest and the rule, so that a listing is read once, however many tracks and commits follow. */
const rankings = new Map<string, Promise<string[]>>();

async function newestIn({ tags = '' }: Commit, image: ImageSpec): Promise<string[]> {
  const [rank, all] = [rankingOf(image), tags.split('\n')];
  let newest: string[] = [];
  for (let start = 0; start < all.length; start += TAGS_AT_ONCE) {
    newest = rank([...newest, ...all.slice(start, start + TAGS_AT_ONCE)]).slice(0, MOST_CANDIDATES);
    await setImmediate();
  }
  return newest;
}

export function registryOf(supplier: Supplier, track: Track, image: ImageSpec): ImageRegistry {
  const fetch = async (reference: string) =>
    (await supplier.snapshot(originOfImage(track, image, reference))).commit;
  return {
    async tags(others) {
      if (image.tag) return [image.tag];
      const listing = await fetch('');
      if (rankings.size > KEPT_RANKINGS) rankings.clear();
      const newest = remembered(rankings, listing.sha + ruleOf(image), () => newestIn(listing, image));
      const lines = `\n${listing.tags ?? ''}\n`;
      return [...(await newest), ...others.filter((tag) => lines.includes(`\n${tag}\n`))];
    },
    resolve: async (tag) => (await fetch(tag)).sha,
  };
}
