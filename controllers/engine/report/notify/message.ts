// The words of a message, and the payload of a webhook.
import { groupBy } from '../../../../internal/group-by.ts';
import type { Message } from '../../../../internal/notify/types.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import { firstFew, printable, shortSha, truncate } from '../../../../internal/text.ts';
import { asArguments, type Track, trackName } from '../../model/model.ts';
import { shortImage } from '../../model/revisions/images.ts';
import { originOfTrack } from '../../model/spec/origin.ts';
import { isGoodNews, type NoticeGroup } from './grouping.ts';
import { linkTo } from './links.ts';
import type { Notice } from './notices.ts';

const SHOWN = { tracks: 10, causes: 3, commands: 5, inPayload: 500 };
const LONGEST = { fact: 600, commands: 950 };

/** By reason, or else by event. Each fits one track and many. */
const WORDS: Record<string, { title: string; command?: string } | undefined> = {
  Failure: { title: 'Failed' },
  PodsFailing: { title: 'Unhealthy' },
  Approval: { title: 'Approved' },
  Promotion: { title: 'Promoted' },
  Recovery: { title: 'Recovered' },
  Success: { title: 'Deployed' },
  AwaitingApproval: { title: 'Waiting for approval', command: 'approve NAME' },
  PruneHeld: { title: 'Deletion waiting for approval', command: 'approve NAME' },
  DataKept: { title: 'Deleted, with its data kept', command: 'status -A' },
  OutsideWindow: { title: 'Waiting for a window', command: 'sync NAME --force' },
  PruneApproved: { title: 'Deletion approved' },
  WindowOverridden: { title: 'Forced outside its windows' },
  ValidationFailed: { title: 'Refused by validation' },
  DependencyNotReady: { title: 'Blocked by a dependency' },
  RolledBack: { title: 'Rolled back' },
  GateRemoved: { title: 'Released by a change of its spec' },
  Suspended: { title: 'Suspended', command: 'resume NAME' },
  Resumed: { title: 'Resumed' },
  Pinned: { title: 'Rolled back and pinned', command: 'resume NAME' },
};

const wordsFor = ({ reason, event }: Notice) => WORDS[reason] ?? WORDS[event];

const commandFor = (notice: Notice) =>
  `gittrack ${(wordsFor(notice)?.command ?? 'status NAME').replace('NAME', asArguments(notice.track))}`;

function commandsFor(notices: Notice[]): string[] {
  let length = 0;
  const shown = notices
    .slice(0, SHOWN.commands)
    .map(commandFor)
    .filter((command) => (length += command.length + 1) <= LONGEST.commands);
  return shown.length < notices.length ? [...shown, 'gittrack status -A'] : shown;
}

function factsFor({ notices, affected }: NoticeGroup): Message['facts'] {
  const [first] = notices;
  const names = (tracks: Track[]) => firstFew(tracks.map(trackName), SHOWN.tracks);
  const commit = notices.every(({ commit }) => commit?.revision === first.commit?.revision)
    ? first.commit
    : undefined;
  const images = (first.track.status.images ?? []).flatMap(({ name, chosen }) =>
    chosen ? shortImage({ name, revision: chosen }) : [],
  );
  const causes = groupBy(notices, ({ cause }) => cause);
  const others =
    first.server &&
    !isGoodNews(first) &&
    `Tracks that find the same at their next poll of ${first.server} get no message of their own`;
  const facts: [name: string, value: string | false | undefined][] = [
    ['Tracks', notices.length > 1 && names(notices.map(({ track }) => track))],
    ['Commit', commit && `${shortSha(commit.revision)} ${commit.subject ?? ''}`.trim()],
    ['Author', commit?.author],
    ['Newest images', notices.length === 1 && images.join(', ')],
    ['By', first.user],
    ...causes
      .slice(0, SHOWN.causes)
      .map(([{ track, cause }]): [string, string] => [
        isGoodNews(first) ? 'Status' : 'Cause',
        causes.length > 1 ? `${trackName(track)}: ${cause}` : cause,
      ]),
    ['Also affects', names(affected)],
    ['Note', others],
  ];
  return facts.flatMap(([name, value]) =>
    value ? { name, value: truncate(printable(value), LONGEST.fact) } : [],
  );
}

const addressOf = ({ kind, meta: { namespace, name } }: Track) => ({ kind, namespace, name });

function entryFor(notice: Notice, link: string | undefined) {
  const { track, reason, cause, commit, user } = notice;
  return {
    ...addressOf(track),
    repository: displayUrl(originOfTrack(track).url),
    commit: commit && { revision: commit.revision, subject: commit.subject, author: commit.author },
    reason,
    cause,
    user,
    command: commandFor(notice),
    link,
  };
}

export function messageOfGroup(
  group: NoticeGroup,
  cluster: string | undefined,
  time: string,
  dashboardUrl?: string,
): Message {
  const linkFor = ({ track, reason }: Notice) =>
    linkTo(track, { clusterName: cluster, dashboardUrl }, reason);
  const { notices, affected } = group;
  const [first] = notices;
  const { event } = first;
  const who = notices.length > 1 ? `${notices.length} tracks` : trackName(first.track);
  const title = `${wordsFor(first)?.title ?? event}: ${who}${cluster ? ` on ${cluster}` : ''}`;
  return {
    title,
    tone: isGoodNews(first) ? 'good' : event === 'Hold' ? 'waiting' : 'bad',
    facts: factsFor(group),
    commands: commandsFor(notices),
    link: notices.length > 1 ? dashboardUrl : linkFor(first),
    payload: {
      event,
      time,
      cluster,
      title,
      trackCount: notices.length,
      tracks: notices.slice(0, SHOWN.inPayload).map((notice) => entryFor(notice, linkFor(notice))),
      affected: affected.slice(0, SHOWN.inPayload).map(addressOf),
    },
  };
}
