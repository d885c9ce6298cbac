// A recipe is what it takes, besides the commit, to render a revision again: the spec and the remote inputs of that time.
import { gzipSync } from 'node:zlib';
import * as z from 'zod';
import { ChildAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { RecordedRevision } from '../../../../api/v1alpha1/revisions.ts';
import { release, type TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { clusterGitTrackSpec } from '../../../../api/v1alpha1/track.ts';
import { withValue } from '../../../../internal/json-path.ts';
import { canonicalJson, isObject, type JsonObject, objectAt, stringAt } from '../../../../internal/json.ts';
import { isListing, mountOf } from '../../../../internal/render/tree/mounts.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import type { Commit } from '../../../../internal/sources/remote.ts';
import { digest } from '../../../../internal/text.ts';
import { decodeDataOrEmpty } from '../child-data.ts';
import type { Recorded, Track } from '../model.ts';
import { parseHiddenFields, passedOnValues } from '../passed-on-values.ts';
import { chartInputOf } from '../spec/origin.ts';
import { lastGoodIn, lastSyncedIn, type Recipe } from './history.ts';
import { pinOf } from './pin.ts';
import type { Provenance } from './provenance.ts';

/** What decides the objects. The repository, the keys and the rights are always today's. */
const RENDER_FIELDS = [
  'subPath',
  'include',
  'exclude',
  'renderer',
  'helm',
  'jsonnet',
  'kustomize',
  'images',
  'substitute',
  'generate',
  'defaultNamespace',
] as const;

/** The fields of a spec that may hold a login, which no status or output may. */
export const URL_FIELDS = [
  ['repository'],
  ['helm', 'chart', 'repository'],
  ['generate', 'pullRequests', 'repository'],
  ['generate', 'template', 'spec', 'repository'],
  ['generate', 'template', 'spec', 'helm', 'chart', 'repository'],
];
const withoutLogin = (url: string) => (/\/\/[^/]*@|\?/.test(url) ? displayUrl(url) : url);

const content = z.object({
  spec: z.custom<JsonObject>(isObject),
  remotes: z.record(z.string(), z.string()),
  tag: z.string().optional(),
  release: release.optional(),
  hiddenFields: z.string().optional(),
});

function withUrls(spec: JsonObject, change: (url: string, path: string[]) => string): JsonObject {
  return URL_FIELDS.reduce((result, path) => {
    const url = stringAt(result, ...path);
    return url ? objectAt(withValue(result, path, change(url, path))) : result;
  }, spec);
}

const renderFieldsOf = ({ spec }: Track) =>
  withUrls(Object.fromEntries(RENDER_FIELDS.map((field) => [field, spec[field]])), withoutLogin);

/** Unlike the generation, it stays the same when the track is suspended or resumed. */
export const specDigestOf = (track: Track) =>
  digest(canonicalJson([renderFieldsOf(track), track.spec.reference ?? ''])).slice(0, 16);

export function recipeOf(track: Track, { tag }: Commit, provenance: Provenance): Recipe {
  if (track.recorded?.recipe) return { id: track.recorded.recipe };
  // A list of branches or pull requests says what exists now, and has no past to return to.
  const remotes = provenance.remotes
    .filter(({ input }) => !isListing(input))
    .map(({ input, commit }) => [mountOf(input), commit.sha] as const);
  const text = canonicalJson({
    spec: renderFieldsOf(track),
    remotes: Object.fromEntries(remotes),
    tag: track.promotion?.tag ?? tag,
    release: provenance.release && { ...provenance.release, isLive: undefined },
    hiddenFields: track.meta.annotations?.[ChildAnnotation.hiddenFields],
  });
  return { id: digest(text).slice(0, 16), data: gzipSync(text).toString('base64') };
}

/** The track as it would render that revision. Undefined when the status no longer has the recipe. */
export function asRecorded(
  track: Track,
  { revision, recipe }: RecordedRevision,
  role: Recorded['role'],
): Track | undefined {
  if (recipe === undefined) {
    const chart = track.spec.repository ? undefined : chartInputOf(track);
    return { ...track, recorded: { role, revision, remotes: chart ? { [mountOf(chart)]: revision } : {} } };
  }
  const stored = content.safeParse(decodeDataOrEmpty(stringAt(track.status.recipes, recipe) ?? '')).data;
  if (!stored) return undefined;
  const earlier = withUrls(stored.spec, (url, path) => {
    const current = stringAt(track.spec, ...path) ?? '';
    return withoutLogin(current) === url ? current : url;
  });
  const spec = clusterGitTrackSpec.safeParse({
    ...track.spec,
    ...Object.fromEntries(RENDER_FIELDS.map((field) => [field, earlier[field]])),
  }).data;
  const hiddenThen = passedOnValues({ spec: earlier }, parseHiddenFields(stored.hiddenFields)) ?? [];
  // What the later release has not replaced then keeps its generated values.
  const returnsToRelease =
    role === 'rollback' && stored.release && stored.release.digest !== track.status.release?.digest;
  // No revision's number is given out twice.
  const release = stored.release && { ...stored.release, revision: track.status.release?.revision };
  return (
    spec && {
      ...track,
      spec,
      hiddenValues: [...new Set([...hiddenThen, ...(track.hiddenValues ?? [])])],
      status: returnsToRelease ? { ...track.status, release } : track.status,
      recorded: {
        role,
        revision,
        recipe,
        remotes: stored.remotes,
        tag: stored.tag,
        releaseRevision: stored.release && (stored.release.revision?.number ?? 1),
      },
    }
  );
}

export const RECIPE_LOST = 'the status no longer records the spec that it was rendered with';

const MOST_BYTES = 24 * 1024;

/** The recipes that the status refers to. Where they are too large together, those of the history go, oldest first. */
export function recipesFor(track: Track, status: TrackStatus, fresh: Recipe[]): TrackStatus['recipes'] {
  const { rollback, acceptedSync, pendingSync, history = [] } = status;
  const users = [
    pinOf(track),
    rollback?.to,
    acceptedSync,
    lastGoodIn(history),
    lastSyncedIn(history),
    pendingSync,
    rollback?.failed.lastSeen,
    ...history,
  ];
  const kept: Record<string, string> = {};
  let bytes = 0;
  for (const id of new Set(users.flatMap((user) => user?.recipe ?? []))) {
    const data = stringAt(track.status.recipes, id) ?? fresh.find((recipe) => recipe.id === id)?.data;
    if (!data || bytes + data.length > MOST_BYTES) continue;
    bytes += data.length;
    kept[id] = data;
  }
  return bytes > 0 ? kept : undefined;
}
