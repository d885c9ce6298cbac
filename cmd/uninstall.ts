// Deleting a CRD deletes its objects, and the garbage collector then deletes all that they own. So the CRDs go
// only after live reads have shown that they own nothing.
import type { Client } from '../internal/kube/client.ts';
import type { ServedKind } from '../internal/kube/discovery.ts';
import { messageOf } from '../internal/text.ts';
import { detachAll } from './installation/detach.ts';
import { removeCrds, removeParts } from './installation/remove.ts';
import { stopControllers } from './installation/stop.ts';
import { findOwners, isOurs, servedKinds } from './installation/survey.ts';
import { connect, type ClusterFlags } from './shared/access/cluster.ts';
import { tell } from './shared/display/layout.ts';
import { print } from './shared/display/terminal.ts';

/** Returns whether it is safe to remove the CRDs. */
async function disarm(client: Client, types: ServedKind[]): Promise<boolean> {
  try {
    const checkStopped = await stopControllers(client);
    if (types.some(isOurs)) await detachAll(client);
    await checkStopped();
    return true;
  } catch (error) {
    tell('error', messageOf(error));
    tell(
      'note',
      'nothing was deleted. Run `gittrack uninstall` again to go on. To go back, scale the controller up again: it attaches what was detached.',
    );
    return false;
  }
}

export async function run(flags: ClusterFlags): Promise<number> {
  const { client } = connect(flags);
  // What is plain already is refused while the controller still runs.
  const types = await servedKinds(client);
  await findOwners(client, types);

  if (!(await disarm(client, types))) return 1;
  await removeCrds(client, types);
  await removeParts(client, types);
  print(['gittrack is uninstalled. What it synced stays, and is no longer kept in sync.']);
  return 0;
}
