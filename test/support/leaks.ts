import { expect } from 'vitest';
import { ref } from './manifests.ts';

/** Everything that the controller has said or stored about a namespace, but for the children of other kinds than Secret. */
export async function allSaidIn(cluster, controller, namespace: string): Promise<string> {
  const [tracks, children, events] = await Promise.all(
    ['GitTrack', 'GitTrackObject', 'Event'].map((kind) => cluster.client.list(ref(kind, namespace))),
  );
  const shown = children.map(({ metadata, spec, status }) => [
    metadata,
    status,
    spec.kind === 'Secret' && atob(spec.data),
  ]);
  return JSON.stringify([
    tracks.map(({ status }) => status),
    shown,
    events,
    controller.lines,
    await controller.metrics(),
  ]);
}

export function expectNoneOf(text: string, ...values: string[]) {
  expect(values.flatMap((value) => [value, btoa(value)]).filter((form) => text.includes(form))).toEqual([]);
}
