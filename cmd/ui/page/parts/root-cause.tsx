import type { TrackSummary } from '../../protocol/views.ts';
import { trackAddress } from '../app/addresses.ts';

/** A root cause that does not exist has no page, and the track's message says so. */
export const RootCauseLink = ({ blockedBy }: Pick<TrackSummary, 'blockedBy'>) =>
  blockedBy?.ref ? (
    <div>
      Root cause: <a href={trackAddress(blockedBy.ref)}>{blockedBy.key}</a>
    </div>
  ) : null;
