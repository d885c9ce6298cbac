// How the demo's pods fare on its stand-in for a node.
import { at, type JsonObject } from '../../internal/json.ts';
import { startNode } from '../control-plane/node.ts';
import { BROKEN_IMAGE, logOf } from './platform/files.ts';
import type { Stage } from './stage.ts';

export const GOOD_VERSION = '1.0.0';
/** Of the cart. It starts, and fails its test. */
export const BROKEN_VERSION = '1.1.0';

const crashes = (image: string, pod: JsonObject) =>
  image === BROKEN_IMAGE ||
  (image.includes(`/cart:${BROKEN_VERSION}`) && at(pod, 'metadata', 'name') === 'smoke');

/** The control plane must run the controllers that make pods. */
export async function runPods(stage: Stage): Promise<void> {
  if (stage.node) return;
  const node = (stage.node = await startNode(stage.plane, { crashes, logOf }));
  stage.defer(() => Promise.resolve(node.stop()));
}
