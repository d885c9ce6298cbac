const SUMMARIES = ['Ready', 'Reconciling', 'Stalled'];
const STEPS = ['FilesFetched', 'FilesParsed', 'ChildrenUpToDate', 'ChildrenGarbageCollected'];

export function conditionOf(object, type: string) {
  return object.status?.conditions?.find((condition) => condition.type === type);
}

/** The ways in which a track's status contradicts itself. */
export function statusViolations(track): string[] {
  const { status } = track;
  // The CRD's default, which a track has until the controller first writes.
  if (!status || JSON.stringify(status) === '{"observedGeneration":-1}') return [];
  const violations = [];
  const demand = (holds, violation) => holds || violations.push(violation);
  const is = (type, value) => conditionOf(track, type)?.status === value;
  const { conditions = [], objectsInSync = 0, objectsApplied = 0, objectsDiscovered = 0 } = status;

  for (const type of SUMMARIES) demand(conditionOf(track, type), `${type} is missing`);
  for (const condition of conditions) {
    demand(conditionOf(track, condition.type) === condition, `${condition.type} appears twice`);
    for (const field of ['reason', 'lastUpdateTime', 'lastTransitionTime']) {
      demand(condition[field], `${condition.type} has no ${field}`);
    }
  }
  demand(!(is('Reconciling', 'True') && is('Stalled', 'True')), 'Reconciling and Stalled are both True');

  if (is('Ready', 'True')) {
    for (const type of ['Reconciling', 'Stalled'])
      demand(is(type, 'False'), `Ready, but ${type} is not False`);
    for (const type of STEPS) demand(is(type, 'True'), `Ready, but ${type} is not True`);
    demand(
      !is('Healthy', 'False') || conditionOf(track, 'Healthy').reason !== 'WaitingForHealth',
      'Ready, but it waits for health',
    );
    demand(
      /^([0-9a-f]{40}|(.+@)?sha256:[0-9a-f]{64})$/.test(status.revision),
      'Ready, but revision is no full SHA',
    );
    demand(
      !status.hookRun?.hooks.some(({ phase, state }) => phase !== 'SyncFail' && state !== 'Succeeded'),
      'Ready, but a hook has not succeeded',
    );
    demand(objectsInSync === objectsApplied, 'Ready, but objectsInSync differs from objectsApplied');
    demand(!status.pendingPrune, 'Ready, but a prune is pending');
    demand(
      !(status.pendingSync ?? status.rollback ?? status.pinnedTo),
      'Ready, but not at its newest revision',
    );
  }
  if (is('Ready', 'False')) {
    const { message, reason } = conditionOf(track, 'Ready');
    demand(message, 'not Ready, with no message');
    demand(
      ['Suspended', 'Pinned'].includes(reason) || is('Reconciling', 'True') || is('Stalled', 'True'),
      'not Ready, but neither Reconciling nor Stalled',
    );
  }

  demand(objectsInSync <= objectsApplied, 'objectsInSync exceeds objectsApplied');
  demand(objectsApplied <= objectsDiscovered, 'objectsApplied exceeds objectsDiscovered');
  demand(
    (status.observedGeneration ?? 0) <= track.metadata.generation,
    'observedGeneration is in the future',
  );
  demand(Buffer.byteLength(JSON.stringify(status)) < 64 * 1024, 'the status has 64 KB or more');
  return violations;
}
