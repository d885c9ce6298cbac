// Whether gittrack runs in a target. A status there stays green when it stops, but its Lease is no longer renewed.
import { CONTROLLER_NAMESPACE } from '../../api/v1alpha1/installation.ts';
import { type JsonObject, stringAt } from '../../internal/json.ts';
import { keyOf, readMeta } from '../../internal/kube/meta.ts';

/** Twice the Lease's duration, so that a standby has had its chance. */
const SILENT_AFTER_MS = 30_000;

export interface Silence {
  since: Date;
  /** The key of the Lease. */
  lease: string;
}

export class Pulse {
  /** By the Lease's UID. After the first look, only changes count, so the two clocks need not agree. */
  #seen = new Map<string, { renewTime: string; aliveAt: number; lease: string }>();

  /** @param namespace That of the GitTracks, which may have a controller of its own. */
  constructor(private readonly namespace: string) {}

  /** Undefined while a controller runs, and where none has a Lease. */
  silenceIn(leases: JsonObject[], now: number): Silence | undefined {
    const likely = leases.filter((lease) =>
      [this.namespace, CONTROLLER_NAMESPACE].includes(readMeta(lease).namespace ?? ''),
    );
    this.#seen = new Map(
      (likely.length > 0 ? likely : leases).map((lease) => {
        const [meta, renewTime = ''] = [readMeta(lease), stringAt(lease, 'spec', 'renewTime')];
        const known = this.#seen.get(meta.uid);
        const aliveAt = known ? now : Math.min(Date.parse(renewTime) || now, now);
        return [
          meta.uid,
          known?.renewTime === renewTime ? known : { renewTime, aliveAt, lease: keyOf(meta) },
        ];
      }),
    );
    const [last] = [...this.#seen.values()].sort((a, b) => b.aliveAt - a.aliveAt);
    return last && now - last.aliveAt > SILENT_AFTER_MS
      ? { since: new Date(last.aliveAt), lease: last.lease }
      : undefined;
  }
}
