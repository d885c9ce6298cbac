// Finds Flux's objects, in the cluster or from a folder on, and who declares each.
import { describe, SECRET } from '../../../../controllers/engine/index.ts';
import { at, isObject, type JsonObject, listAt, stringAt } from '../../../../internal/json.ts';
import { groupOf } from '../../../../internal/kube/meta.ts';
import { inParallel } from '../../../../internal/parallel.ts';
import { withoutNewlines } from '../../../../internal/render/variables/substitute.ts';
import type { LiveObjects } from '../../live.ts';
import { subPathOf } from '../../manifests.ts';
import { Notes } from '../../notes.ts';
import { holdsSecret } from '../../secret-values.ts';
import type { Context } from '../context.ts';
import { folderOf } from '../tracks/sources.ts';
import { BOOTSTRAP_SOURCE } from './checkout.ts';
import { follow, variableObjects, variableSources } from './follow.ts';
import { syncedObjectsOf, syncedPathOf } from './instance.ts';
import {
  BOOTSTRAP,
  byParent,
  type FluxObject,
  fluxObject,
  HELM,
  INSTALLATION,
  isFluxGroup,
  isUnit,
  KUSTOMIZE,
  lineOf,
  OPERATOR,
} from './objects.ts';
import { hasPlaceholder } from './placeholders.ts';
import { type Declared, type Secrecy, trace } from './provenance.ts';
import { kustomizationSpec, readSpec } from './specs.ts';
import { substituteOf } from './variables.ts';

/** With variables in their names, Kustomizations can declare each other without end. */
const MOST_UNITS = 5000;
const MOST_DEPTH = 16;

const specOf = (object: FluxObject) => readSpec(kustomizationSpec, object, new Notes(), 'actual');

async function secrecyUnder(context: Context, parent: FluxObject): Promise<Secrecy> {
  const secrecy: Secrecy = { known: [], isPossible: false };
  for (const object of lineOf(parent)) {
    const spec = object.kind === 'Kustomization' ? specOf(object) : undefined;
    const sources = spec ? await variableSources(context, object, spec) : [];
    const secrets = [
      ...sources.filter(({ isSecret }) => isSecret),
      (spec && substituteOf(object, spec).secret) ?? [],
    ].flat();
    const readsSecret = listAt(object.actual, 'spec', 'valuesFrom').some(
      (source) => at(source, 'kind') === SECRET,
    );
    secrecy.known.push(
      ...object.secrets,
      ...secrets.flatMap(({ data }) => Object.values(data).map((value) => withoutNewlines(value).trim())),
    );
    secrecy.isPossible ||= readsSecret || secrets.length > 0 || Boolean(object.withheld ?? spec?.decryption);
  }
  return secrecy;
}

/** A patch that takes its value from a variable holds none. */
function hasSecretPatch({ written }: FluxObject): boolean {
  const steps = listAt(written, 'spec', 'postRenderers').map((step) => at(step, 'kustomize'));
  return [written.spec, ...steps]
    .flatMap((step) => listAt(step, 'patches'))
    .filter(isObject)
    .some(
      (patch) => !hasPlaceholder(patch) && !stringAt(patch, 'patch')?.includes('${') && holdsSecret(patch),
    );
}

async function readCluster(context: Context, live: LiveObjects): Promise<void> {
  const { objects } = context;
  const kinds = new Map(
    live.catalog.kinds
      .filter(({ apiVersion }) => isFluxGroup(groupOf(apiVersion)))
      .map(({ apiVersion, kind }) => [kind, apiVersion]),
  );
  for (const [kind, apiVersion] of kinds)
    for (const object of await live.list(groupOf(apiVersion), kind)) objects.add(fluxObject(object));
  for (const object of await live.list('apps', 'Deployment', { labelSelector: INSTALLATION }))
    objects.add(fluxObject(object));

  for (const object of objects.all()) {
    const [parent] = Object.entries({
      ResourceSet: `resourceset.${OPERATOR}`,
      Kustomization: KUSTOMIZE,
      HelmRelease: HELM,
    }).flatMap(([kind, group]) => {
      const label = (key: string) => stringAt(object.actual, 'metadata', 'labels', `${group}/${key}`) ?? '';
      return objects.find({ kind, namespace: label('namespace'), name: label('name') }) ?? [];
    });
    // The bootstrap Kustomization declares itself.
    if (!lineOf(parent).includes(object)) object.parent = parent;
  }

  const childrenOf = byParent(objects.all());
  for (
    let level = childrenOf(undefined).filter(isUnit);
    level.length > 0;
    level = level.flatMap(childrenOf).filter(isUnit)
  )
    await inParallel(level, async (parent) => {
      const declared = parent.kind === 'HelmRelease' ? [] : await follow(context, parent);
      const declarations = new Map(
        declared.map(({ object, declaration }) => [describe(object), declaration]),
      );
      const secrecy = await secrecyUnder(context, parent);
      for (const value of secrecy.known) objects.secretValues.add(value);
      for (const child of childrenOf(parent)) trace(child, declarations.get(describe(child)), secrecy, true);
    });
  for (const object of objects.all().filter(isUnit))
    if (!object.isFromGit && hasSecretPatch(object))
      object.withheld ??=
        'one of its patches seems to hold a credential, so no track is written: take the value from a variable of a Secret, or write the track by hand';
}

/** Returns those that are new, and may declare more. */
function addDeclared(
  { objects }: Context,
  declared: Declared[],
  parent: FluxObject | undefined,
): FluxObject[] {
  const added = declared.filter(({ object, declaration }) => {
    const first = objects.find(object);
    if (first?.parent && parent && first.parent !== parent && isUnit(first))
      first.notes.remark(
        `the ${describe(parent)} declares it too: the track follows the ${describe(first.parent)}`,
      );
    if (first) return false;
    object.parent = parent;
    trace(object, declaration, { known: [], isPossible: true }, false);
    objects.add(object);
    return true;
  });
  if (lineOf(parent).length > MOST_DEPTH || objects.unitCount > MOST_UNITS)
    throw new Error(
      `the files declare more than ${MOST_UNITS} units, or nest them more than ${MOST_DEPTH} deep`,
    );
  return added
    .map(({ object }) => object)
    .filter(({ kind }) => kind === 'Kustomization' || kind === 'ResourceSet');
}

/** Another Kustomization may yet declare its source or its variables. A Secret counts for less, as many are not in Git. */
async function readinessOf(context: Context, object: FluxObject): Promise<number> {
  const spec = object.kind === 'Kustomization' && specOf(object);
  if (!spec) return 2;
  const folder = await folderOf(context, object, spec.sourceRef, spec.path, new Notes(), 'actual');
  const lacking = (await variableObjects(context, object, spec)).filter(({ found }) => !found);
  const hasSource = folder && (folder.source.name === BOOTSTRAP || context.objects.find(folder.source));
  if (!hasSource || lacking.some(({ kind }) => kind !== SECRET)) return 0;
  return lacking.length > 0 ? 1 : 2;
}

/** Reads the folder as `flux bootstrap --path` would have it read. */
async function followStart(context: Context, path: string, more: JsonObject = {}) {
  const start = fluxObject({
    kind: 'Kustomization',
    metadata: { namespace: BOOTSTRAP, name: BOOTSTRAP },
    spec: {
      path,
      prune: true,
      serviceAccountName: 'kustomize-controller',
      sourceRef: { ...BOOTSTRAP_SOURCE },
      ...more,
    },
  });
  return { start, declared: await follow(context, start) };
}

async function startFromInstance(context: Context, instance: FluxObject): Promise<FluxObject[]> {
  const declared = (await syncedObjectsOf(context, instance)).map((object) => ({
    object,
    declaration: { filled: object.actual, written: object.actual, encrypted: [] },
  }));
  // Its flags count even if the folder that it syncs lacks it.
  if (instance.kind === 'FluxInstance') context.objects.add(fluxObject(instance.actual));
  return addDeclared(context, declared, undefined);
}

async function readStart(context: Context, subPath: string): Promise<FluxObject[]> {
  const plain = await followStart(context, subPath);
  // Only the Kustomization that is yet to be found says whether the folder is decrypted.
  const { start, declared } = plain.start.files
    ? plain
    : await followStart(context, subPath, { decryption: {} });
  const instance = declared.find(
    ({ object }) => object.kind === 'FluxInstance' && syncedPathOf(object) !== undefined,
  );
  if (instance) return startFromInstance(context, instance.object);
  const itself = declared.find(
    ({ object: { kind, namespace, actual } }) =>
      kind === 'Kustomization' &&
      namespace === BOOTSTRAP &&
      subPathOf(stringAt(actual, 'spec', 'path')) === subPath,
  );
  if (itself) {
    const source = stringAt(itself.object.actual, 'spec', 'sourceRef', 'name');
    const own = declared.filter(({ object: { kind, name } }) => kind === 'GitRepository' && name === source);
    return addDeclared(context, [itself, ...own], undefined);
  }
  const [problem] = start.files ? [] : start.notes.list();
  if (problem) throw new Error(`cannot start from ${subPath || 'the root'}, as ${problem}`);
  // Other objects beside Flux's need a track too.
  const isNeeded = declared.length > 0 && start.files?.workloads.length !== 0;
  if (isNeeded) {
    if (declared.some(({ object }) => describe(object) === describe(start))) start.name = 'bootstrap';
    start.notes.remark(
      'the files do not define it: it stands for the Kustomization that applies the folder of --path',
    );
    context.objects.add(start);
  }
  return addDeclared(context, declared, isNeeded ? start : undefined);
}

async function followAll(context: Context, first: FluxObject[]): Promise<void> {
  for (let waiting = first; waiting.length > 0;) {
    const readiness = await inParallel(waiting, (object) => readinessOf(context, object));
    const highest = Math.max(...readiness);
    const next = waiting.filter((_, index) => readiness[index] === highest);
    const found = await inParallel(next, async (parent) => ({
      parent,
      declared: await follow(context, parent),
    }));
    waiting = [
      ...waiting.filter((_, index) => readiness[index] !== highest),
      ...found.flatMap(({ parent, declared }) => addDeclared(context, declared, parent)),
    ];
  }
}

async function readCheckout(context: Context, subPath: string): Promise<void> {
  const { objects } = context;
  await followAll(context, await readStart(context, subPath));
  const instance = objects
    .all()
    .find((one) => syncedPathOf(one) !== undefined && subPathOf(syncedPathOf(one)) === subPath);
  if (!instance || objects.all().some(({ isCheckout }) => isCheckout)) return;
  // It was found further down, and its patches may change all that was read.
  objects.clear();
  await followAll(context, await startFromInstance(context, instance));
}

export function findObjects(context: Context): Promise<void> {
  return context.live
    ? readCluster(context, context.live)
    : readCheckout(context, context.checkout?.subPath ?? '');
}
