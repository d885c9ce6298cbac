// The floor of a first sync: the three writes that each object needs, with no clone, watch, cache or log.
import { API_VERSION } from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { encodeData, readChild, referenceTo } from '../../controllers/engine/index.ts';
import { canonicalJson } from '../../internal/json.ts';
import { objectPath } from '../../internal/kube/objects.ts';
import { timed } from './figures.ts';
import { inParallel, type Rig, upTo } from './rig.ts';
import { nthObject } from './workload.ts';

/** No controller may be running, since it would act on these children. */
export async function bareWrites(rig: Rig, size: number): Promise<number> {
  const { client } = rig.plane;
  const namespace = await rig.namespace('bare');
  return timed(() =>
    inParallel(upTo(size), async (index) => {
      const object = nthObject(index, 'app');
      const { name } = object.metadata;
      const created = await client.create({
        apiVersion: API_VERSION,
        kind: 'GitTrackObject',
        metadata: { namespace, name },
        spec: { name, kind: object.kind, data: encodeData(canonicalJson(object)) },
      });
      const child = readChild(created);
      await client.apply({ ...object, metadata: { namespace, name, ownerReferences: [referenceTo(child)] } });
      const status = { observedGeneration: 1, conditions: [{ type: 'ObjectInSync', status: 'True' }] };
      await client.request('PUT', `${objectPath(KINDS.GitTrackObject, child.meta)}/status`, {
        body: { ...created, status },
      });
    }),
  );
}
