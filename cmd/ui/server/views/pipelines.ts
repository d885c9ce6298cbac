import { pipelinesOf } from '../../../../controllers/engine/index.ts';
import { type ClusterPipelines, covers } from '../../protocol/views.ts';
import type { Session } from '../live/session.ts';
import { visibleTracks } from './tracks.ts';

export const pipelines = (session: Session) => (): ClusterPipelines[] =>
  session.contexts.map((context) => {
    const { tracks, ...scope } = visibleTracks(session, context);
    const found = pipelinesOf(tracks, (namespace) => covers(scope, namespace));
    return { context: context.name, ...scope, pipelines: found };
  });
