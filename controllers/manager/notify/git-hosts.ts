// Posts commit statuses, and sees to it that none stays pending.
import { sendCommitStatus } from '../../../internal/notify/commit-status.ts';
import { repositoryAt, repositoryIfAt } from '../../../internal/notify/repository.ts';
import type { CommitStatus } from '../../../internal/notify/types.ts';
import { AppTokens } from '../../../internal/sources/http/github-app.ts';
import {
  abandonedStatusOf,
  commitStatusOf,
  isGitHost,
  isRetry,
  isUnfinished,
  linkTo,
  receiverKey,
  type Track,
} from '../../engine/index.ts';
import type { NotifySettings } from '../settings.ts';
import type { Deliveries } from './deliveries.ts';

export class GitHosts {
  readonly #appTokens = new AppTokens();
  /** By UID, each pending status with its track as it was then. The spec may name another repository or ref since. */
  readonly #pending = new Map<string, { track: Track; status: CommitStatus }>();
  /** The UIDs of the tracks that try a change again whose commit shows a failure. */
  readonly #retrying = new Set<string>();

  constructor(
    private readonly settings: NotifySettings,
    private readonly deliveries: Deliveries,
  ) {}

  onStatus(before: Track, track: Track): void {
    const { uid } = track.meta;
    const isHeard = this.#receiversOf(track).length > 0;
    if (!isHeard && !this.#pending.has(uid)) return;
    const [old, change] = [before.status.latestChange, track.status.latestChange];
    const showsFailure = this.#retrying.delete(uid) || isRetry(old, change);
    if (showsFailure && change && change.revision === old?.revision) {
      if (change.state === 'Progressing') this.#retrying.add(uid);
      if (change.state === 'Progressing' || change.state === 'Failed') return;
    }
    if (!showsFailure && isUnfinished(old) && change && change.revision !== old.revision) {
      const posted = this.#pending.get(uid)?.track ?? track;
      this.#post(posted, abandonedStatusOf(posted, old, change.revision, this.settings.clusterName));
    }
    const status = commitStatusOf(before, track, this.settings.clusterName);
    if (!status) return;
    this.#post(track, status);
    if (isHeard && isUnfinished(change))
      this.#pending.set(uid, { track, status: this.#atFirstRef(track, status) });
    else this.#pending.delete(uid);
  }

  /** @param isDeleted Otherwise another shard has taken it over. */
  onForgotten(track: Track, isDeleted: boolean): void {
    const posted = this.#pending.get(track.meta.uid)?.track ?? track;
    const change = track.status.latestChange;
    const showsFailure = this.#retrying.delete(track.meta.uid);
    if (isDeleted && !showsFailure && isUnfinished(change))
      this.#post(posted, abandonedStatusOf(posted, change, undefined, this.settings.clusterName));
    this.#pending.delete(track.meta.uid);
  }

  #receiversOf(track: Track) {
    return this.deliveries.receiversOf(track).filter(isGitHost);
  }

  /** GitLab has a job for each ref, and the one that was begun would run for ever. */
  #atFirstRef({ meta }: Track, status: CommitStatus): CommitStatus {
    const begun = this.#pending.get(meta.uid)?.status;
    const isSameCommit = begun?.sha === status.sha && begun.repository === status.repository;
    return isSameCommit ? { ...status, ref: begun.ref } : status;
  }

  #post(track: Track, latest: CommitStatus | undefined): void {
    if (!latest) return;
    const status = this.#atFirstRef(track, latest);
    // An overtaken commit is not what waits now.
    const link = linkTo(status.state === 'abandoned' ? { ...track, status: {} } : track, this.settings);
    for (const receiver of this.#receiversOf(track)) {
      const { type, isDefault } = receiver;
      this.deliveries.add({
        destination: receiverKey(receiver),
        receiver,
        track,
        subject: [status.repository, status.sha, status.context].join(' '),
        replaces: true,
        send: async (options) => {
          const repository = (isDefault ? repositoryIfAt : repositoryAt)(
            type,
            status.repository,
            options.access,
          );
          if (!repository) return 'skipped';
          await sendCommitStatus(
            type,
            repository,
            { ...status, link },
            { ...options, appTokens: this.#appTokens },
          );
          return 'sent';
        },
      });
    }
  }
}
