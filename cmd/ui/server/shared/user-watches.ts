// The one gate between the shared watches and a page. Nothing passes without the user's right to list it.
import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import type { Client } from '../../../../internal/kube/client.ts';
import { groupOf } from '../../../../internal/kube/meta.ts';
import type { ResourceType } from '../../../../internal/kube/objects.ts';
import { AS_AGENT } from '../../../shared/access/cluster.ts';
import type { Obstacle } from '../../protocol/views.ts';
import { LOADING, obstacleOf } from '../live/obstacles.ts';
import type { Filter, Grant, Watch, Watches, WatchSource } from '../live/watches.ts';
import { LentClient } from './lent-client.ts';
import { type Question, refusalOf } from './rights.ts';

const RETRY_MS = 3000;

export interface Viewer {
  /** It impersonates the user. */
  client: Client;
  may(question: Question): Promise<boolean>;
}

/** For one stream, which ends before its answers are too old. */
export class UserWatches implements WatchSource {
  /** `true`, or else why not. */
  readonly #answers = new Map<string, true | Obstacle>();
  #hasAllNamespaces = false;

  /** @param tracks The dashboard's own watch of each kind of track, by its plural. */
  constructor(
    private readonly watches: Watches,
    private readonly tracks: ReadonlyMap<string, Watch>,
    private readonly viewer: Viewer,
  ) {}

  outage(): Obstacle | undefined {
    return this.watches.outage();
  }

  open(type: ResourceType, filter: Filter, onChange: () => void): Grant | Obstacle {
    const { labelSelector, fieldSelector } = filter;
    const namespace = type.namespaced ? filter.namespace : undefined;
    const name = /^metadata\.name=(.+)$/.exec(fieldSelector ?? '')?.[1];
    const may = (verb: string, within: string | undefined, one?: string) =>
      this.#may(
        { verb, group: groupOf(type.apiVersion), resource: type.plural, namespace: within, name: one },
        onChange,
      );
    const isOurs = type.apiVersion === KINDS.GitTrack.apiVersion && !labelSelector;
    const tracks = isOurs ? this.tracks.get(type.plural) : undefined;
    const all = may('list', namespace);

    // With no field selector, every page of a namespace has the same watch.
    if (all === true)
      return tracks
        ? { watch: tracks, admits: ({ meta }) => namespace === undefined || meta.namespace === namespace }
        : this.#lent(type, { namespace, labelSelector });
    if (all.kind !== 'forbidden') return all;
    if (name === undefined)
      return tracks && type.namespaced && namespace === undefined
        ? this.#ownNamespaces(tracks, (one) => may('list', one))
        : all;
    // A role may name single objects.
    const one = may(tracks ? 'get' : 'list', namespace, name);
    if (one !== true) return one;
    return tracks
      ? { watch: tracks, admits: ({ meta }) => meta.namespace === namespace && meta.name === name }
      : this.#lent(type, filter);
  }

  #ownNamespaces(watch: Watch, mayList: (namespace: string) => true | Obstacle): Grant | Obstacle {
    const all = new Set([...watch.informer.values()].flatMap(({ meta }) => meta.namespace ?? []));
    const answers = [...all].map((namespace) => ({ namespace, answer: mayList(namespace) }));
    const open = answers.map(({ answer }) => answer).find((one) => one !== true && one.kind !== 'forbidden');
    // Another team's new namespace does not blank the page.
    if (open && open !== true && (open !== LOADING || !this.#hasAllNamespaces)) return open;
    this.#hasAllNamespaces = watch.informer.synced;
    const allowed = new Set(answers.flatMap(({ namespace, answer }) => (answer === true ? namespace : [])));
    return {
      watch,
      namespaces: [...allowed].sort(),
      admits: ({ meta }) => allowed.has(meta.namespace ?? ''),
    };
  }

  #lent(type: ResourceType, filter: Filter): Grant {
    const { client } = this.viewer;
    const watch = this.watches.of(type, filter, () => {
      const lent = new LentClient(client.connection, AS_AGENT);
      lent.lend(client);
      return lent;
    });
    if (watch.client instanceof LentClient && watch.client.lend(client)) watch.informer.retryNow();
    return { watch };
  }

  #may(question: Question, onChange: () => void): true | Obstacle {
    const key = JSON.stringify(question);
    const known = this.#answers.get(key);
    if (known) return known;
    const note = (answer: true | Obstacle | undefined) => {
      if (answer) this.#answers.set(key, answer);
      else this.#answers.delete(key);
      onChange();
    };
    this.#answers.set(key, LOADING);
    this.viewer.may(question).then(
      (isAllowed) => note(isAllowed || { kind: 'forbidden', message: refusalOf(question) }),
      (error: unknown) => {
        const { kind, message } = obstacleOf(error);
        // A refused question is a fault of the installation, and no answer.
        note({ kind: kind === 'forbidden' ? 'error' : kind, message });
        setTimeout(() => note(undefined), RETRY_MS).unref();
      },
    );
    return LOADING;
  }
}
