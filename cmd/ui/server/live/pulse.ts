import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../../../internal/kube/client.ts';

const INTERVAL_MS = 5000;
const PATIENCE_MS = 10_000;

/** When a VPN drops or a laptop sleeps, watches only fall silent, and would take minutes to notice. So this asks. */
export class Pulse {
  isSilent = false;

  constructor(private readonly client: Client) {}

  /** @param isNeeded Whether anything is being watched. */
  async run(isNeeded: () => boolean, onChange: () => void, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      // It keeps no process running, such as one whose port was taken.
      await sleep(INTERVAL_MS, undefined, { ref: false });
      if (!isNeeded()) continue;
      const isSilent = !(await this.client.ping(PATIENCE_MS));
      if (isSilent === this.isSilent) continue;
      if (!isSilent) await this.#dropConnections();
      this.isSilent = isSilent;
      onChange();
    }
  }

  /** Those from before the silence may be dead. Each watch goes on from its last event. */
  async #dropConnections(): Promise<void> {
    const access = await this.client.connection.access().catch(() => undefined);
    access?.route.agent.destroy();
  }
}
