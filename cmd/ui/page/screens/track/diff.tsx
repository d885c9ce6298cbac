import { useState } from 'preact/hooks';
import type { TrackView } from '../../../protocol/views.ts';
import { useAnswer } from '../../app/answer.ts';
import { askDiff } from '../../app/server.ts';
import { Age } from '../../parts/age.tsx';
import { Changes } from '../../parts/diff.tsx';
import { Notice, sentence } from '../../parts/notice.tsx';

/** `gittrack diff`. It fetches and sends dry runs, so it runs again only for news of the track, or on request. */
export function TrackDiff({ track: { ref, diffVersion } }: { track: TrackView }) {
  const [round, setRound] = useState(0);
  const { value, error } = useAnswer(
    async () => ({ ...(await askDiff(ref)), time: new Date().toISOString() }),
    JSON.stringify([ref, diffVersion, round]),
  );
  if (!value && !error)
    return (
      <Notice tone="busy" title="Fetching and comparing…">
        This writes nothing.
      </Notice>
    );
  return (
    <>
      <div class="toolbar">
        <p class="quiet">
          What a sync of the newest revision would change.
          {value && (
            <>
              {' '}
              Compared <Age time={value.time} />.
            </>
          )}
        </p>
        <button type="button" onClick={() => setRound(round + 1)}>
          Compare again
        </button>
      </div>
      {value && <Changes {...value} />}
      {error && (
        <Notice tone="bad" title="The track cannot be compared">
          <p>{sentence(error)}</p>
          <p>This diff needs the repository. Each resource's own diff needs only the cluster.</p>
        </Notice>
      )}
    </>
  );
}
