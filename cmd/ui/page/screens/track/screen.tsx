import type { ComponentChildren } from 'preact';
import { count, wordsOf } from '../../../../../internal/text.ts';
import type { TrackView } from '../../../protocol/views.ts';
import { trackAddress, trackLabel, usePlace } from '../../app/addresses.ts';
import { useLive } from '../../app/live.ts';
import { Screen } from '../../app/shell.tsx';
import { Age } from '../../parts/age.tsx';
import { EventList } from '../../parts/events.tsx';
import { Callout } from '../../parts/notice.tsx';
import { RootCauseLink } from '../../parts/root-cause.tsx';
import { StateOfTrack, toneOf } from '../../parts/state.tsx';
import { Tabs, Trail } from '../../parts/tabs.tsx';
import { Target } from '../../parts/target.tsx';
import { Actions } from './actions.tsx';
import { TrackDiff } from './diff.tsx';
import { History } from './history.tsx';
import { Phases } from './phases.tsx';
import { PlanDialog } from './plan.tsx';
import { Resources } from './resources.tsx';
import { Sources } from './sources.tsx';

const TABS: [path: string | undefined, label: string, Content: (track: TrackView) => ComponentChildren][] = [
  [undefined, 'Resources', (track) => <Resources track={track} />],
  ['diff', 'Diff', (track) => <TrackDiff track={track} />],
  ['history', 'History', (track) => <History track={track} />],
  ['sources', 'Sources', (track) => <Sources track={track} />],
  ['events', 'Events', (track) => <EventList {...track.events} />],
];

const Summary = ({
  track: { cluster, revision, subject, author, chart, inSync, total, since, displayState, brokenBy },
}: {
  track: TrackView;
}) => (
  <p class="summary">
    {cluster && <Target {...cluster} />}
    {revision && (
      <span>
        <code>{revision}</code> {subject} {author && <span class="quiet">by {author}</span>}
      </span>
    )}
    {chart && <span>Chart {chart}</span>}
    {brokenBy && <span>Broken by {brokenBy}</span>}
    {total !== undefined && (
      <span>
        {inSync} of {count(total, 'object')} in sync
      </span>
    )}
    <span class="quiet">
      {displayState === 'Ready' ? 'Ready' : 'Not ready'} for <Age time={since} isSpan />
    </span>
  </p>
);

/** As `1 object not in sync` does for ObjectsNotInSync. */
const saysReason = (message: string, reason: string) =>
  message.toLowerCase().includes(wordsOf(reason.replace(/^Objects/, '')).toLowerCase());

function Track({ track }: { track: TrackView }) {
  const { tab } = usePlace();
  const { ref, root, displayState, reason, message, resources } = track;
  const current = TABS.find(([path]) => path === tab) ?? TABS[0];
  const tabs = TABS.map((entry) => ({
    href: trackAddress(ref, entry[0]),
    label: entry[1],
    isCurrent: entry === current,
    count: entry[0] || resources.obstacle ? undefined : resources.rows.length,
  }));
  const trail: [string, string][] = [[`Tracks in ${ref.context}`, '/']];
  if (root) trail.push([trackLabel(root), trackAddress(root)]);
  return (
    <>
      <div class="head">
        <Trail steps={trail} />
        <div class="toolbar">
          <div class="title">
            <h1 tabIndex={-1}>{trackLabel(ref)}</h1>
            <StateOfTrack {...track} />
          </div>
          <Actions track={track} />
        </div>
        <Summary track={track} />
      </div>
      <PlanDialog track={ref} />
      {track.forbidden.readOnly && <Callout tone="blocked">Read only. {track.forbidden.readOnly}</Callout>}
      {message && (
        <Callout
          tone={displayState === 'Ready' ? (track.ignored > 0 ? 'warn' : 'idle') : toneOf(displayState)}
        >
          {displayState !== 'Ready' && !saysReason(message, reason) && <strong>{wordsOf(reason)}. </strong>}
          {message}
          <RootCauseLink blockedBy={track.blockedBy} />
        </Callout>
      )}
      <Phases track={track} />
      <Tabs label="Views of the track" tabs={tabs} />
      {current?.[2](track)}
    </>
  );
}

export function TrackScreen() {
  const { track } = usePlace();
  return (
    <Screen title={trackLabel(track)} live={useLive({ view: 'track', track })}>
      {(view) => <Track track={view} />}
    </Screen>
  );
}
