import { isWrite } from '../../engine/index.ts';
import type { Sink } from './events.ts';
import type { Metrics } from './metrics.ts';

export function metricsSink(metrics: Metrics): Sink {
  return (event) => {
    switch (event.type) {
      case 'OperationDone':
        if (isWrite(event.operation)) metrics.observeDeploy(event.track, event.commit.time);
        return;
      case 'OperationFailed':
        if (!event.isConflict) metrics.reconcileErrors.inc({ controller: 'gittrack-controller' });
        return;
      case 'TrackForgotten':
        return metrics.forgetTrack(event.track);
      case 'Notified':
        return metrics.notifications.inc({ type: event.receiver.type, result: event.outcome.result });
      case 'DriftReverted':
        return metrics.countRevert(event.track);
      case 'ResourceProblem':
        if (event.problem.nature !== 'waiting' && event.problem.reason !== 'DriftDetected')
          metrics.reconcileErrors.inc({ controller: 'gittrackobject-controller' });
    }
  };
}
