import type { JsonObject } from '../../../internal/json.ts';
import type { ServedKind } from '../../../internal/kube/discovery.ts';
import { ApiError } from '../../../internal/kube/errors.ts';
import { instant, msSince } from '../../../internal/runtime/clock.ts';
import type { Log } from '../../../internal/runtime/log.ts';
import { unquoted } from '../model/resource/problem.ts';

/** A webhook that is fixed, or removed, gets dry runs again after this long. */
const REFUSED_FOR_MS = 3_600_000;

/** Whether the refusal is of dry runs as such. Names and values, which the server quotes, are no evidence. */
export function refusesDryRuns(error: unknown): boolean {
  return (
    error instanceof ApiError &&
    ![404, 409].includes(error.code) &&
    !error.causes.some(({ field }) => field) &&
    /dry[- ]?run/i.test(unquoted(error.message))
  );
}

/** Remembers where the server or a webhook refuses dry runs: by kind and namespace, as webhooks are chosen. */
export class DryRuns {
  readonly #refusedAt = new Map<string, number>();

  constructor(private readonly log: Log) {}

  /** The dry run's result, or undefined where dry runs are refused. */
  async attempt(
    type: ServedKind,
    namespace: string | undefined,
    send: () => Promise<JsonObject>,
  ): Promise<JsonObject | undefined> {
    const key = `${type.apiVersion}/${type.kind}/${namespace ?? ''}`;
    if (msSince(this.#refusedAt.get(key) ?? -Infinity) < REFUSED_FOR_MS) return undefined;
    try {
      return await send();
    } catch (error) {
      if (!refusesDryRuns(error)) throw error;
      // The refusal's own words stay out of the log, since a webhook's may quote a Secret.
      if (this.#refusedAt.size === 0) {
        this.log.warn(
          `The API server or a webhook refuses dry runs (first for a ${type.kind}), so such objects are applied directly`,
        );
      }
      this.#refusedAt.set(key, instant());
      return undefined;
    }
  }
}
