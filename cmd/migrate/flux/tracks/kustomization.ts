// Turns a Kustomization into a track.
import { describe, type Identity, objectOf } from '../../../../controllers/engine/index.ts';
import { type JsonObject, listAt, stringAt } from '../../../../internal/json.ts';
import { firstFew } from '../../../../internal/text.ts';
import { leavingOut, secretWith, unlessEmpty } from '../../manifests.ts';
import type { Context } from '../context.ts';
import { type FluxObject, isFluxGroup, isUnit, KUSTOMIZE } from '../read/objects.ts';
import { type KustomizationSpec, kustomizationSpec, readSpec } from '../read/specs.ts';
import { substituteOf } from '../read/variables.ts';
import {
  accountOf,
  commonFields,
  commonMetadataPatches,
  type Draft,
  EVERY_OBJECT,
  ignoreFieldsOf,
  marking,
  RECREATE,
  WITHOUT_FLUX_KINDS,
  WITHOUT_INSTALLATION,
} from './common.ts';
import { decryptionFields } from './decryption.ts';
import { oneIdentity } from './identity.ts';
import { folderOf } from './sources.ts';

/** What stands for each of Flux's marks on a manifest. A track itself reads `prune` and `substitute`. */
const MARKS: [key: string, value: string, patchFor: (target: JsonObject) => JsonObject][] = [
  ['force', 'enabled', (target) => marking(target, RECREATE)],
  [
    'ssa',
    'ifnotpresent',
    (target) => marking(target, { annotations: { 'faros.pusher.com/update-strategy': 'never' } }),
  ],
  ['ssa', 'ignore', leavingOut],
  ['reconcile', 'disabled', leavingOut],
];

export const NOT_APPLIED = /"kustomize\.toolkit\.fluxcd\.io\/(ssa":"ignore|reconcile":"disabled)"/i;

export function changesOf(spec: KustomizationSpec) {
  return {
    namespace: spec.targetNamespace?.length ? spec.targetNamespace : undefined,
    namePrefix: spec.namePrefix || undefined,
    nameSuffix: spec.nameSuffix || undefined,
    components: unlessEmpty(spec.components),
    images: unlessEmpty(spec.images),
    patches: unlessEmpty([...spec.patches, ...commonMetadataPatches(spec)]),
  };
}

/** For a build, which decrypts nothing. */
export function decryptionOf(
  { namespace }: FluxObject,
  { decryption }: KustomizationSpec,
): JsonObject | undefined {
  return decryption && { secretName: decryption.secretRef?.name ?? 'sops-keys', secretNamespace: namespace };
}

/** It has done its work in the tracks of the units that it patches. */
function isForFlux(patch: JsonObject): boolean {
  const group = stringAt(patch, 'target', 'group');
  return group === undefined ? isUnit({ kind: stringAt(patch, 'target', 'kind') ?? '' }) : isFluxGroup(group);
}

function patchesForMarks({ files, notes }: FluxObject): JsonObject[] {
  const patches = new Map<string, JsonObject>();
  for (const manifest of files?.workloads ?? [])
    for (const place of ['label', 'annotation']) {
      const markOf = (key: string) =>
        stringAt(objectOf(manifest), 'metadata', `${place}s`, `${KUSTOMIZE}/${key}`) ?? '';
      for (const [key, , patchFor] of MARKS.filter(([key, value]) => markOf(key).toLowerCase() === value)) {
        const selector = `${KUSTOMIZE}/${key}=${markOf(key)}`;
        patches.set(place + selector, patchFor({ [`${place}Selector`]: selector }));
      }
      if (markOf('ssa').toLowerCase() === 'merge')
        notes.remark(
          `${KUSTOMIZE}/ssa: Merge has no equivalent: list the fields that kubectl adds to the ${manifest.kind} in ignoreFields`,
        );
    }
  return [...patches.values()];
}

/** An entry is `NAMESPACE_NAME_GROUP_KIND`, with `__` for a colon in the name. */
function inventoryOf({ actual }: FluxObject): Identity[] {
  return listAt(actual, 'status', 'inventory', 'entries').flatMap((entry) => {
    const [, namespace = '', name = '', group = '', kind] =
      /^([^_]*)_(.+)_([^_]*)_([^_]+)$/.exec(stringAt(entry, 'id') ?? '') ?? [];
    return kind && !isFluxGroup(group)
      ? [{ group, kind, namespace: namespace || undefined, name: name.replaceAll('__', ':') }]
      : [];
  });
}

function report(object: FluxObject, spec: KustomizationSpec): void {
  const { notes, files } = object;
  if (spec.buildMetadata.length > 0)
    notes.remark("spec.buildMetadata has no equivalent: set it in the folder's kustomization.yaml");
  if (spec.ignoreMissingComponents)
    notes.remark('spec.ignoreMissingComponents has no equivalent: list only components that exist');
  if (spec.kubeConfig && (files?.hasFluxKinds === true || files?.installation.length))
    notes.fault(
      "it gives Flux's own objects to another cluster: run migrate there, and leave them out of the files",
    );
  if (files?.installation.length)
    notes.remark(
      `no track gets what is labelled as part of Flux: ${firstFew(files.installation.map(({ kind, name }) => `${kind} ${name}`))}`,
    );
  if (files?.ignored.length)
    notes.remark(
      "the source's ignore rules became exclude, for the files that exist today: add new ones there",
    );
  if (files?.newFolder)
    notes.remark(
      `Flux would apply the new tracks in ${files.newFolder}, which its track excludes: commit them only once this is taken over`,
    );
  if (files?.undefinedVariables.length)
    notes.remark(
      `no value is defined for ${firstFew(files.undefinedVariables, 10)}, so the track makes each empty, as Flux did: remove it from substitute.values when you define it`,
    );
}

/** Flux may be behind, have failed, or skip a submodule. */
function checkAgainstInventory({ actual, files, notes }: FluxObject, inventory: Identity[]): void {
  if (!stringAt(actual, 'status', 'lastAppliedRevision') || !files) return;
  const applied = new Set(inventory.map(({ kind, name }) => `${kind} ${name}`));
  // The name of a generated object follows from its content, which may be encrypted.
  const more = files.workloads.filter(
    ({ kind, name, hidden, json }) =>
      !hidden && kind !== 'Secret' && !NOT_APPLIED.test(json) && !applied.has(`${kind} ${name}`),
  );
  if (more.length > 0)
    notes.fault(
      `Flux has not applied ${firstFew(more.map(({ kind, namespace, name }) => describe({ kind, namespace, name })))}, which the files declare: let Flux catch up, or exclude those files`,
    );
}

export async function draftKustomization(context: Context, object: FluxObject): Promise<Draft> {
  const { notes, files } = object;
  const spec = readSpec(kustomizationSpec, object, notes);
  if (!spec) return {};
  const folder = await folderOf(context, object, spec.sourceRef, spec.path, notes);
  if (!folder) return {};
  report(object, spec);
  const inventory = inventoryOf(object);
  checkAgainstInventory(object, inventory);
  const { substitute, secret } = substituteOf(object, spec, files?.undefinedVariables);
  if (secret)
    notes.remark(
      `the variables ${firstFew(Object.keys(secret.data), 10)} may be secret, and are not in the folder. --take-over puts them in the Secret ${object.namespace}/${secret.name}: keep a copy of that`,
    );
  const secrets = secret && [secretWith(object.namespace, secret.name, secret.data)];
  if (files?.workloads.length === 0 && (files.hasFluxKinds || files.installation.length > 0))
    return { source: folder.source, place: folder.spec, secrets };

  const checksWorkloads = !spec.wait && spec.healthChecks.some((check) => !isUnit(check));
  if (checksWorkloads)
    notes.remark('spec.healthChecks became wait: true, so the track waits for all of its objects');
  const { decryption, cloudIdentity } = await decryptionFields(context, object, spec);
  const lent = stringAt(folder.spec, 'cloudIdentity', 'serviceAccountNamespace');
  if (decryption && !cloudIdentity && lent && lent !== object.namespace && accountOf(context, object))
    notes.fault(
      "its source's cloud identity is of another namespace, and a track would decrypt with it too: check that it opens no key that this tenant may not use",
    );
  const changes = changesOf(spec);
  const patches = [
    ...(changes.patches ?? []).filter((patch) => !isForFlux(patch)),
    ...(files?.hasFluxKinds === false ? [] : [WITHOUT_FLUX_KINDS]),
    ...(files?.installation.length === 0 ? [] : [WITHOUT_INSTALLATION]),
    ...(spec.force ? [marking(EVERY_OBJECT, RECREATE)] : []),
    ...patchesForMarks(object),
  ];
  const kustomize = { ...changes, patches: unlessEmpty(patches) };
  const waits = spec.wait === true || checksWorkloads;
  const { deletionPolicy = 'MirrorPrune' } = spec;
  return {
    source: folder.source,
    keepsObjects: deletionPolicy === 'Orphan' || (deletionPolicy === 'MirrorPrune' && !spec.prune),
    secrets,
    // Flux's controllers are in its inventory too, and only the files tell them from the rest.
    deployed:
      files &&
      inventory.filter(
        ({ kind, name }) => !files.installation.some((part) => part.kind === kind && part.name === name),
      ),
    spec: {
      ...folder.spec,
      renderer: 'Kustomize',
      exclude: unlessEmpty([...(files?.ignored ?? []), ...(files?.newFolder ? [files.newFolder] : [])]),
      prune: spec.prune ? 'Guarded' : 'Never',
      wait: waits || undefined,
      timeout: waits ? (spec.timeout ?? spec.interval) : undefined,
      ...commonFields(context, object, spec),
      decryption,
      cloudIdentity: oneIdentity(notes, folder.spec.cloudIdentity, cloudIdentity),
      substitute,
      ignoreFields: unlessEmpty(ignoreFieldsOf(spec.ignore, 'spec.ignore', notes)),
      kustomize: Object.values(kustomize).some(Boolean) ? kustomize : undefined,
    },
  };
}
