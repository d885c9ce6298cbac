// Tells what each unit deploys, and how its track leaves an object to another.
import { describe, idOf, identityOf } from '../../../../controllers/engine/index.ts';
import { at, canonicalJson, type JsonObject, listAt, objectAt, stringAt } from '../../../../internal/json.ts';
import { readMeta } from '../../../../internal/kube/meta.ts';
import { remembered } from '../../../../internal/remember.ts';
import { readableDocuments } from '../../../../internal/render/manifests/yaml.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { leavingOut } from '../../manifests.ts';
import type { Deployer } from '../../shared-objects.ts';
import type { Files, FluxObject, Name } from '../read/objects.ts';
import { STAND_IN } from '../read/provenance.ts';
import type { Draft } from './common.ts';
import { NOT_APPLIED } from './kustomization.ts';

const identityOfManifest = ({ apiVersion, kind, namespace, name }: Manifest) =>
  identityOf(apiVersion, kind, namespace, name);
const idOfManifest = (manifest: Manifest) => idOf(identityOfManifest(manifest));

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
async function leaveOut(files: Files, draft: Draft, ids: Set<string>): Promise<boolean> {
  const manifests = files.workloads.filter((one) => ids.has(idOfManifest(one)));
  const more = await Promise.all(manifests.map((manifest) => patchWithout(files, manifest)));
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

/** In the order in which their tracks are applied. */
export function deployersAmong(
  drafts: Map<FluxObject, Draft>,
  dependencies: Map<FluxObject, Name[]>,
): Deployer[] {
  const byTitle = new Map([...drafts.keys()].map((object) => [describe(object), object]));
  const depths = new Map<FluxObject | undefined, number>([[undefined, 0]]);
  const depthOf = (object: FluxObject | undefined): number =>
    remembered(depths, object, () => {
      const before = (object && dependencies.get(object)) ?? [];
      return 1 + Math.max(0, ...before.map((name) => depthOf(byTitle.get(describe(name)))));
    });
  const ordered = [...drafts].sort(([a], [b]) => depthOf(a) - depthOf(b));
  return ordered.flatMap(([object, draft]): Deployer | [] => {
    const { files, notes, namespace, actual } = object;
    if (!draft.spec || draft.spec.suspend || !notes.converted) return [];
    const kubeConfig = at(actual, 'spec', 'kubeConfig');
    const deployer = {
      title: describe(object),
      notes,
      cluster: kubeConfig ? canonicalJson([namespace, kubeConfig]) : undefined,
    };
    // Only a release's record tells what its chart has.
    if (!files) return { ...deployer, objects: (draft.deployed ?? []).map((identity) => ({ identity })) };
    // Only the cluster knows a name that has a Secret's variable.
    const manifests = files.workloads.filter(
      ({ json, namespace = '', name }) => !NOT_APPLIED.test(json) && !STAND_IN.test(namespace + name),
    );
    return {
      ...deployer,
      objects: manifests.map((manifest) => ({ identity: identityOfManifest(manifest), json: manifest.json })),
      leaveOut: (ids) => leaveOut(files, draft, ids),
    };
  });
}
