// Flux lets several Kustomizations apply one object. Of their tracks, all but one would fail.
import { describe, idOf, identityOf } from '../../../../controllers/engine/index.ts';
import { at, canonicalJson, type JsonObject, listAt, objectAt, stringAt } from '../../../../internal/json.ts';
import { readMeta } from '../../../../internal/kube/meta.ts';
import { remembered } from '../../../../internal/remember.ts';
import { readableDocuments } from '../../../../internal/render/manifests/yaml.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { firstFew } from '../../../../internal/text.ts';
import { leavingOut } from '../../manifests.ts';
import type { Files, FluxObject, Name } from '../read/objects.ts';
import type { Draft } from './common.ts';
import { NOT_APPLIED } from './kustomization.ts';

const idOfManifest = ({ apiVersion, kind, namespace, name }: Manifest) =>
  idOf(identityOf(apiVersion, kind, namespace, name));

const titleOf = ({ kind, namespace, name }: Manifest) => describe({ kind, namespace, name });

/** A patch comes before variables and new names, so it must name the object as its file does. */
async function patchWithout(files: Files, { kind, name, file }: Manifest): Promise<JsonObject> {
  const written = readableDocuments(await files.read(file))
    .filter((document) => stringAt(document, 'kind') === kind)
    .map((document) => readMeta(objectAt(document)));
  const meta =
    written.find((one) => one.name === name) ??
    written.find((one) => !files.workloads.some((built) => built.kind === kind && built.name === one.name));
  const exactly = (text: string) => text.replace(/[^\w:-]/g, '[$&]');
  return leavingOut({
    kind,
    name: exactly(meta?.name ?? name),
    namespace: meta?.namespace && exactly(meta.namespace),
  });
}

/** False where no patches leave out just these. */
async function leaveOut(files: Files, draft: Draft, manifests: Manifest[]): Promise<boolean> {
  const more = await Promise.all(manifests.map((manifest) => patchWithout(files, manifest)));
  const ids = new Set(manifests.map(idOfManifest));
  const textOf = (list: Manifest[]) => canonicalJson(list.map(({ json }) => json).sort());
  const left = await files.workloadsWith(more);
  if (!left || textOf(left) !== textOf(files.workloads.filter((one) => !ids.has(idOfManifest(one)))))
    return false;
  const kustomize = objectAt(draft.spec, 'kustomize');
  draft.spec = {
    ...draft.spec,
    kustomize: { ...kustomize, patches: [...listAt(kustomize, 'patches'), ...more] },
  };
  draft.deployed = draft.deployed?.filter((identity) => !ids.has(idOf(identity)));
  return true;
}

/** Leaves each such object to the track that is applied first. */
export async function settleSharedObjects(
  drafts: Map<FluxObject, Draft>,
  dependencies: Map<FluxObject, Name[]>,
): Promise<void> {
  const byTitle = new Map([...drafts.keys()].map((object) => [describe(object), object]));
  const depths = new Map<FluxObject | undefined, number>([[undefined, 0]]);
  const depthOf = (object: FluxObject | undefined): number =>
    remembered(depths, object, () => {
      const before = (object && dependencies.get(object)) ?? [];
      return 1 + Math.max(0, ...before.map((name) => depthOf(byTitle.get(describe(name)))));
    });
  const owners = new Map<string, { object: FluxObject; json: string }>();
  for (const [object, draft] of [...drafts].sort(([a], [b]) => depthOf(a) - depthOf(b))) {
    const { files, notes, namespace, actual } = object;
    if (!files || !draft.spec || draft.spec.suspend || !notes.converted) continue;
    const kubeConfig = at(actual, 'spec', 'kubeConfig');
    const cluster = kubeConfig ? canonicalJson([namespace, kubeConfig]) : '';
    const shared = files.workloads
      .filter(({ json }) => !NOT_APPLIED.test(json))
      .flatMap((manifest) => {
        const { json } = manifest;
        const owner = remembered(owners, cluster + idOfManifest(manifest), () => ({ object, json }));
        return owner.object === object ? [] : { manifest, owner: owner.object, isEqual: owner.json === json };
      });
    if (shared.length === 0) continue;
    const manifests = shared.map(({ manifest }) => manifest);
    const others = firstFew([...new Set(shared.map(({ owner }) => describe(owner)))]);
    const about = `the ${others} declares ${firstFew(manifests.map(titleOf))} too`;
    if (shared.every(({ isEqual }) => isEqual) && (await leaveOut(files, draft, manifests)))
      notes.remark(`${about}, so a patch leaves that to the other track: remove it from this one's files`);
    else notes.fault(`${about}, and an object can have only one track: remove it from one of them`);
  }
}
