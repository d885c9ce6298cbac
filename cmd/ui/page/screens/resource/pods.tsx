import { useLayoutEffect, useRef } from 'preact/hooks';
import type { QueryFor } from '../../../protocol/requests.ts';
import type { PodRow, ResourceView } from '../../../protocol/views.ts';
import { useQuery } from '../../app/addresses.ts';
import { useLive } from '../../app/live.ts';
import { Age } from '../../parts/age.tsx';
import { Choice, matches, Search } from '../../parts/filters.tsx';
import { Incomplete, Notice, ObstacleNotice } from '../../parts/notice.tsx';
import { rankOf, StateOf } from '../../parts/state.tsx';
import { type Column, Table } from '../../parts/table.tsx';

/** A reader who has scrolled up further than this is left there. */
const NEAR_END_PX = 24;

function Log({ query, search }: { query: QueryFor<'logs'>; search: string | undefined }) {
  const { frame } = useLive(query);
  const box = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  const text = frame?.view?.lines.filter((line) => matches(search, line)).join('\n');
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [text]);
  const obstacle = frame
    ? (frame.obstacle ?? frame.view?.obstacle)
    : { kind: 'loading' as const, message: '' };
  if (obstacle && !frame?.view?.lines.length) return <ObstacleNotice obstacle={obstacle} />;
  return (
    <pre
      ref={box}
      class="panel code log"
      tabIndex={0}
      role="group"
      aria-label={`Log of ${query.pod}`}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
        (isAtEnd.current = scrollHeight - scrollTop - clientHeight < NEAR_END_PX)
      }
    >
      {text || (search ? 'No line matches.' : 'The container has written nothing yet.')}
    </pre>
  );
}

function PodLog({ view: { track, row }, pod }: { view: ResourceView; pod: PodRow }) {
  const { parameters, replace } = useQuery();
  const container = pod.containers.find((name) => name === parameters.container) ?? pod.containers[0] ?? '';
  const previous = parameters.previous === 'true';
  return (
    <>
      <div class="toolbar">
        <h2>Log of {pod.name}</h2>
        <label>
          <input
            type="checkbox"
            checked={previous}
            onChange={() => replace({ previous: previous ? undefined : 'true' })}
          />{' '}
          Before the last restart
        </label>
        <Search label="Search the log" />
        <Choice name="container" label="Container" options={pod.containers} chosen={container} />
      </div>
      <Log
        query={{ view: 'logs', track: track.ref, child: row.child, pod: pod.name, container, previous }}
        search={parameters.q}
      />
    </>
  );
}

/** The address may name a pod, or its owner. No other pod's log stands in for that. */
export function Pods(view: ResourceView) {
  const { obstacle, rows } = view.pods;
  const { parameters, addressWith } = useQuery();
  if (rows.length === 0)
    return obstacle ? (
      <ObstacleNotice obstacle={obstacle} />
    ) : (
      <Notice tone="idle" title="No pods were found">
        They are looked for below a resource with a pod template. If it should have some, its events may say
        why.
      </Notice>
    );
  const sorted = rows.toSorted((a, b) => rankOf(a.health.state) - rankOf(b.health.state));
  const pod = sorted.find(
    ({ name, owner }) => name === (parameters.pod ?? name) && owner === (parameters.owner ?? owner),
  );
  const columns: Column<PodRow>[] = [
    {
      title: 'Pod',
      class: 'first',
      cell: ({ name }) => (
        <a
          class="name"
          href={addressWith({ pod: name, owner: undefined })}
          aria-current={name === pod?.name ? 'true' : undefined}
        >
          {name}
        </a>
      ),
    },
    { title: 'Health', cell: ({ health }) => <StateOf state={health.state} /> },
    { title: 'Message', class: 'wide', cell: ({ health }) => health.message },
    { title: 'Restarts', class: 'end minor', cell: ({ restarts }) => restarts },
    { title: 'Created', class: 'end quiet', cell: ({ createdAt }) => <Age time={createdAt} /> },
  ];
  return (
    <>
      <Incomplete what="Pods" obstacle={obstacle} />
      <Table label="Pods" columns={columns} rows={sorted} keyOf={({ name }) => name} />
      {pod ? (
        <PodLog view={view} pod={pod} />
      ) : (
        <Notice
          tone="idle"
          title={parameters.pod ? `The pod ${parameters.pod} is gone` : `${parameters.owner} has no pods`}
        >
          Choose a pod above to see its log.
        </Notice>
      )}
    </>
  );
}
