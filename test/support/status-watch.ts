import { statusViolations } from './conditions.ts';
import { ref } from './manifests.ts';

/**
 * Checks every status that the controller gives a track. The result returns what was wrong so far, with
 * the first status in which each fault showed. `onChange` gets each version of each track.
 */
export async function watchStatuses(client, onChange?): Promise<() => string[]> {
  const faults = new Map<string, string>();
  function check(_type, track) {
    onChange?.(track);
    const { namespace, name, managedFields = [] } = track.metadata;
    const writers = managedFields.filter((entry) => entry.fieldsV1?.['f:status']);
    // A test may plant a status, such as one that Faros left.
    if (writers.length > 0 && writers.every(({ manager }) => manager === 'admin' || /faros/i.test(manager)))
      return;
    for (const violation of statusViolations(track)) {
      const fault = `${track.kind} ${namespace ? `${namespace}/` : ''}${name}: ${violation}`;
      if (!faults.has(fault)) faults.set(fault, JSON.stringify(track.status).slice(0, 3000));
    }
  }
  await Promise.all(['GitTrack', 'ClusterGitTrack'].map((kind) => client.watch(ref(kind), check)));
  return () => [...faults].map(([fault, status]) => `${fault}\n  ${status}`);
}
