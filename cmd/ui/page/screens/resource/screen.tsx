import type { ComponentChildren } from 'preact';
import type { ResourceView } from '../../../protocol/views.ts';
import { resourceAddress, trackAddress, trackLabel, usePlace } from '../../app/addresses.ts';
import { useLive } from '../../app/live.ts';
import { Screen } from '../../app/shell.tsx';
import { Age } from '../../parts/age.tsx';
import { Code } from '../../parts/diff.tsx';
import { EventList } from '../../parts/events.tsx';
import { Callout, Notice, ObstacleNotice, sentence } from '../../parts/notice.tsx';
import { StateOf, toneOf } from '../../parts/state.tsx';
import { Facts } from '../../parts/table.tsx';
import { Tabs, Trail } from '../../parts/tabs.tsx';
import { Target } from '../../parts/target.tsx';
import { healthOf, messageOf, timingOf, worstOf } from '../track/rows.ts';
import { Pods } from './pods.tsx';

function Diff({ diff: { obstacle, lines, finding }, track }: ResourceView) {
  if (obstacle) return <ObstacleNotice obstacle={obstacle} />;
  if (finding && lines.length === 0)
    return (
      <Notice tone={toneOf(finding.state)} title={finding.title}>
        {finding.text} For what the newest commit would change, see{' '}
        <a href={trackAddress(track.ref, 'diff')}>the track's diff</a>.
      </Notice>
    );
  return (
    <>
      {finding && (
        <Callout tone={toneOf(finding.state)}>
          <strong>{finding.title}.</strong> {finding.text}
        </Callout>
      )}
      <div class="panel">
        <p class="caption">
          <span class="tag bad">- live</span> <span class="tag good">+ Git</span>
        </p>
        <Code label="Git against live" lines={lines} isDiff />
      </div>
    </>
  );
}

const TABS: [path: string | undefined, label: string, Content: (view: ResourceView) => ComponentChildren][] =
  [
    [undefined, 'Diff', (view) => <Diff {...view} />],
    [
      'manifest',
      'Manifest',
      ({ manifest }) => (
        <div class="panel">
          <Code label="The manifest from Git" lines={manifest} />
        </div>
      ),
    ],
    ['events', 'Events', ({ events }) => <EventList {...events} />],
    ['pods', 'Pods and logs', (view) => <Pods {...view} />],
  ];

function LastDrift({ drift }: Pick<ResourceView, 'drift'>) {
  if (!drift) return <p class="caption quiet">None seen</p>;
  const { time, edits, reverted } = drift;
  return (
    <Facts
      facts={[
        ['Noticed', <Age time={time} />],
        ...edits.flatMap(({ manager, fields }): [string, ComponentChildren][] => [
          ['By', manager ?? 'Unknown'],
          ['Fields', fields.length > 0 ? <code>{fields.join(', ')}</code> : 'All: the resource was deleted'],
        ]),
        ['Reverted', reverted ? 'Yes' : 'No'],
      ]}
    />
  );
}

function Origin({ row, repository, commit, drift }: ResourceView) {
  const applied = commit && (
    <>
      <code>{commit.revision}</code> {commit.subject}{' '}
      {commit.author && <span class="quiet">by {commit.author}</span>}
    </>
  );
  return (
    <div class="pair">
      <section class="panel">
        <h2>Origin</h2>
        <Facts
          facts={[
            ['Repository', repository],
            ['File', row.file && <code>{row.file}</code>],
            ['Changed at', applied],
            ['Order', timingOf(row)],
          ]}
        />
      </section>
      <section class="panel">
        <h2>Last drift</h2>
        <LastDrift drift={drift} />
      </section>
    </div>
  );
}

function Resource(view: ResourceView) {
  const { tab } = usePlace();
  const { row, track, events, pods } = view;
  const current = TABS.find(([path]) => path === tab) ?? TABS[0];
  const counts: Record<string, number> = { events: events.rows.length, pods: pods.rows.length };
  const tabs = TABS.map((entry) => ({
    href: resourceAddress(track.ref, row.child, entry[0]),
    label: entry[1],
    isCurrent: entry === current,
    count: counts[entry[0] ?? ''] || undefined,
  }));
  const message = messageOf(row);
  return (
    <>
      <div class="head">
        <Trail
          steps={[
            [`Tracks in ${track.ref.context}`, '/'],
            [trackLabel(track.ref), trackAddress(track.ref)],
          ]}
        />
        <div class="title">
          <h1>
            <span class="scope">{row.kind}</span> {[row.namespace, row.name].filter(Boolean).join('/')}
          </h1>
          <StateOf state={row.sync.state} />
          <StateOf state={healthOf(row)} />
        </div>
        {track.cluster && (
          <p class="summary">
            <Target {...track.cluster} />
          </p>
        )}
      </div>
      {message && <Callout tone={toneOf(worstOf(row))}>{sentence(message)}</Callout>}
      <Origin {...view} />
      <Tabs label="Views of the resource" tabs={tabs} />
      {current?.[2](view)}
    </>
  );
}

export function ResourceScreen() {
  const { track, child } = usePlace();
  return (
    <Screen title={`${child.name} · ${trackLabel(track)}`} live={useLive({ view: 'resource', track, child })}>
      {(view) => <Resource {...view} />}
    </Screen>
  );
}
