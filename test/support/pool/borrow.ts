import { inject } from 'vitest';
import {
  completeControlPlane,
  type ControlPlaneOptions,
  startControlPlane,
} from '../../../hack/control-plane/index.ts';
import { BUSY_MACHINE_GO } from './go-settings.ts';

async function askPool(call: string, id = '') {
  const response = await fetch(`${inject('poolUrl')}/${call}/${id}`, { method: 'POST' });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * A control plane that is as good as new, and that nobody else uses until its `stop`. The API server is a lent one,
 * unless the options ask for other flags or for a cluster without our CRDs. kube-controller-manager is always new.
 */
export async function borrowControlPlane(wishes: ControlPlaneOptions) {
  const options = { env: BUSY_MACHINE_GO, crds: 'before-collector', ...wishes };
  if (options.apiServerArgs || options.crds !== 'before-collector') return startControlPlane(options);

  const { id, ...servers } = await askPool('borrow');
  const apiServer = Object.fromEntries(
    ['start', 'stop', 'restart'].map((call) => [call, () => askPool(call, id)]),
  );
  let givenBack;
  const stop = () => (givenBack ??= askPool('giveBack', id));
  // The pool has installed the CRDs.
  return completeControlPlane({ ...servers, apiServer, stop }, { ...options, crds: 'none' });
}
