// What `promote` would take a follower to, for the command line and the dashboard.
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import type { Promotable } from '../../../api/v1alpha1/promotion.ts';
import {
  agree,
  asArguments,
  currentOf,
  describePromotable,
  entriesFrom,
  evidenceOf,
  hasGate,
  isExactRevision,
  pinOf,
  promotedByHand,
  readTrack,
  titleOf,
  type Track,
  upstreamKeysOf,
} from '../../../controllers/engine/index.ts';
import { ifForbidden } from '../../../internal/kube/errors.ts';
import { find } from '../../../internal/kube/objects.ts';
import { messageOf, shortSha } from '../../../internal/text.ts';
import type { KubeContext } from '../access/cluster.ts';
import { listKind } from '../reading/tracks.ts';

export async function findReadable({ client }: KubeContext, key: string): Promise<Track | undefined> {
  const [name = '', namespace] = key.split('/').reverse();
  const type = KINDS[namespace ? 'GitTrack' : 'ClusterGitTrack'];
  const object = await find(client, type, { namespace, name }).catch(ifForbidden(undefined));
  return object && readTrack(object);
}

/** Those that the user may read. */
async function upstreamsOf(cluster: KubeContext, track: Track): Promise<Track[]> {
  if (track.spec.follow?.selector) {
    const listed = await listKind(cluster, track.kind, track.meta.namespace).catch(ifForbidden([]));
    const tracks = new Map(listed.map(readTrack).map((one) => [one.key, one]));
    return upstreamKeysOf(track, tracks).flatMap((key) => tracks.get(key) ?? []);
  }
  const found = upstreamKeysOf(track, new Map()).map((key) => findReadable(cluster, key));
  return (await Promise.all(found)).flatMap((one) => one ?? []);
}

export function whyNoPromotion(track: Track): string | undefined {
  if (!track.spec.follow) return `${titleOf(track)} has no spec.follow, so there is nothing to go past`;
  return track.spec.suspend || pinOf(track)
    ? `${titleOf(track)} is ${track.spec.suspend ? 'suspended' : 'pinned'}: run \`gittrack resume ${asArguments(track)}\` first`
    : undefined;
}

const isNamed = ({ revision, tag, inputs = [] }: Promotable, text: string) =>
  (text.length >= 4 && revision.startsWith(text)) ||
  tag === text ||
  [{ revision }, ...inputs].some((one) => [one.revision, one.revision.replace(/@.*/s, '')].includes(text));

/** With no text, the newest that the upstreams have. An entry of their evidence brings its charts and images along. */
function targetAmong(track: Track, upstreams: Track[], text: string | undefined): Promotable | string {
  const current = currentOf(track);
  const { next } = track.status.follow?.waiting ?? {};
  const lists = upstreams.map(evidenceOf);
  const ahead = [...lists.flatMap((list) => entriesFrom(list, current)), ...(next ? [next] : [])];
  const matches = ahead.filter((one) => text === undefined || isNamed(one, text));
  const prefixed = matches.filter(({ revision }) => text && revision.startsWith(text));
  if (new Set(prefixed.map(({ revision }) => revision)).size > 1)
    throw new Error(`${text ?? ''} may mean several revisions: give more of it`);
  const [found] = matches;
  if (found && !(current && agree(found, current))) return found;
  if (text === undefined)
    throw new Error(`no upstream of ${titleOf(track)} shows a newer revision: name one by all 40 characters`);
  if (found ?? (current && isNamed(current, text))) throw new Error(`${titleOf(track)} has ${text} already`);
  if (
    [...lists.flat(), ...(track.status.history ?? [])].some(
      ({ revision }) => text.length >= 4 && revision.startsWith(text),
    )
  )
    throw new Error(
      `${text} is older than what the track has: run \`gittrack rollback ${asArguments(track)} ${text}\``,
    );
  if (isExactRevision(text)) return text;
  throw new Error(
    `no upstream of ${titleOf(track)} shows ${text}. For any other commit, give all 40 characters`,
  );
}

function warningsAbout(target: Promotable | string, upstreams: Track[]): string[] {
  if (typeof target === 'string') return [`no upstream shows that it has run ${shortSha(target)}`];
  return upstreams.flatMap((upstream) => {
    const entry = evidenceOf(upstream).find((one) => agree(one, target));
    if (!entry) return `${upstream.key} has not run it`;
    if (entry.state === 'Failed') return `it failed in ${upstream.key}`;
    if (entry.state === 'RolledBack') return `${upstream.key} was rolled back from it`;
    return entry.healthySince ? [] : `it has not been healthy in ${upstream.key}`;
  });
}

export interface PromotionPreview<Compared> {
  target: Promotable | string;
  /** For people. */
  name: string;
  subject: string | undefined;
  report: Compared | undefined;
  warnings: string[];
  notes: string[];
}

/** `asked` is the track as it is with that promotion. */
export async function promotionOf(cluster: KubeContext, track: Track, text: string | undefined) {
  const refusal = whyNoPromotion(track);
  if (refusal) throw new Error(refusal);
  const upstreams = await upstreamsOf(cluster, track);
  const target = targetAmong(track, upstreams, text);
  const promotion = promotedByHand(track, target, Date.now());
  const asked = { ...track, promotion, status: { ...track.status, follow: undefined } };
  return { target, asked, warnings: warningsAbout(target, upstreams) };
}

export async function previewPromotion<Compared>(
  cluster: KubeContext,
  track: Track,
  text: string | undefined,
  compare: (asked: Track) => Promise<Compared>,
): Promise<PromotionPreview<Compared>> {
  const { target, asked, warnings } = await promotionOf(cluster, track, text);
  const { promotion } = asked;
  // An approver need not have the rights that a diff takes. But only a fetch shows that a bare commit exists.
  const report = await compare(asked).catch((error: unknown) => {
    if (typeof target === 'string') throw new Error(`${messageOf(error)}. Nothing was promoted`);
    warnings.push(`cannot show the diff: ${messageOf(error)}`);
    return undefined;
  });
  return {
    target,
    name: describePromotable(promotion, currentOf(track)),
    subject: promotion.subject,
    report,
    warnings,
    notes: hasGate(track) ? ["the track's own validation, approval and windows still apply"] : [],
  };
}
