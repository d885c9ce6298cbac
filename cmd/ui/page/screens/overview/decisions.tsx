import type { TrackSummary } from '../../../protocol/views.ts';
import { trackAddress, trackLabel, withQuery } from '../../app/addresses.ts';
import { Paged } from '../../parts/paged.tsx';
import { State } from '../../parts/state.tsx';

/** What waits for a person. No filter hides it. */
export function Decisions({ tracks, withContext }: { tracks: TrackSummary[]; withContext: boolean }) {
  const decisions = tracks.flatMap(({ ref, decisions }) =>
    decisions.map((decision) => ({ ref, ...decision })),
  );
  if (decisions.length === 0) return null;
  return (
    <section class="panel decisions" aria-labelledby="decisions">
      <h2 id="decisions">
        Waiting for a person <span class="count">{decisions.length}</span>
      </h2>
      <Paged name="decisions" items={decisions} size={5}>
        {(shown) => (
          <ul>
            {shown.map(({ ref, title, text, action }) => (
              <li key={trackAddress(ref, action)}>
                <State tone="warn" label={title} />
                <span>
                  <a class="name" href={trackAddress(ref)}>
                    {trackLabel(ref)}
                  </a>
                  {withContext && <span class="quiet"> in {ref.context}</span>}
                </span>
                <span class="clamped">{text}</span>
                <a
                  class="button"
                  href={withQuery(trackAddress(ref), { action })}
                  aria-label={`Review ${trackLabel(ref)}: ${title}`}
                >
                  Review
                </a>
              </li>
            ))}
          </ul>
        )}
      </Paged>
    </section>
  );
}
