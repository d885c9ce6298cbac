// Follows the log of one container. The pod must run below a resource of the track.
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import { hiddenValuesOf } from '../../../../controllers/engine/index.ts';
import { PODS } from '../../../../internal/kube/built-in.ts';
import { objectPath } from '../../../../internal/kube/objects.ts';
import { redact } from '../../../../internal/redact.ts';
import { sleep } from '../../../../internal/runtime/time.ts';
import { truncate } from '../../../../internal/text.ts';
import type { QueryFor } from '../../protocol/requests.ts';
import type { Obstacle, Views } from '../../protocol/views.ts';
import type { Context } from '../live/contexts.ts';
import { LOADING, obstacleOf, Obstructed } from '../live/obstacles.ts';
import type { Session } from '../live/session.ts';
import { REFRESH_MS } from './live-resources.ts';
import { secretValuesIn } from './pod-secrets.ts';
import { resourceReader } from './resource.ts';

const MOST_LINES = 500;
const LINE_LENGTH = 2000;
/** A container that has ended may start again. */
const REOPEN_MS = 5000;

class Tail {
  lines: string[] = [];
  obstacle: Obstacle | undefined = LOADING;

  constructor(
    private readonly session: Session,
    private readonly query: QueryFor<'logs'>,
  ) {}

  async follow(context: Context): Promise<void> {
    const { signal, changed } = this.session;
    while (!signal.aborted) {
      await this.#read(context).catch((error: unknown) => (this.obstacle = obstacleOf(error)));
      changed();
      await sleep(REOPEN_MS, signal);
    }
  }

  async #read({ client }: Context): Promise<void> {
    const { child, pod, container, previous } = this.query;
    const response = await client.open({
      method: 'GET',
      path: `${objectPath(PODS, { namespace: child.namespace, name: pod })}/log`,
      query: { container, previous: String(previous), follow: 'true', tailLines: String(MOST_LINES) },
      headers: { accept: 'application/json, */*' },
      signal: this.session.signal,
    });
    this.obstacle = undefined;
    this.session.changed();
    // The lines of the last reading stay until this one has brought its own.
    const lines: string[] = [];
    for await (const line of createInterface({ input: response })) {
      // Beyond what is shown, so that a value at the edge is still found whole.
      if (lines.push(stripVTControlCharacters(line.slice(0, 4 * LINE_LENGTH))) > MOST_LINES) lines.shift();
      this.lines = lines;
      this.session.changed();
    }
  }
}

export function logsView(session: Session, query: QueryFor<'logs'>): () => Views['logs'] {
  const read = resourceReader(session, query);
  const secrets = session.loader<string[]>(REFRESH_MS);
  // The log keeps what a pod printed before its Secret was changed or deleted.
  const known = new Set<string>();
  const tail = new Tail(session, query);
  let following: Promise<void> | undefined;
  return () => {
    const { context, resource, workloads, unseen } = read();
    const pod = workloads.podsOf(resource).find(({ meta }) => meta.name === query.pod);
    const message = `The resource has no pod ${query.pod}.`;
    if (!pod) throw new Obstructed(unseen ?? { kind: 'not-found', message });
    following ??= tail.follow(context);
    const values = secrets.read(() => secretValuesIn(context, pod), pod.meta.uid);
    if (!values) throw new Obstructed(secrets.obstacle ?? LOADING);
    for (const value of [...values, ...hiddenValuesOf(resource.child)]) known.add(value);
    const text = redact(tail.lines.join('\n'), [...known]);
    const lines = text ? text.split('\n').map((line) => truncate(line, LINE_LENGTH)) : [];
    return { obstacle: tail.obstacle, lines };
  };
}
