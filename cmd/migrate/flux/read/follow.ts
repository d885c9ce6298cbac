// Builds a Kustomization's folder as Flux would, to see what it deploys and which of Flux's objects it declares.
import { posix } from 'node:path';
import {
  type ClusterReference,
  describe,
  objectOf,
  originOfTrack,
  referencesOf,
  renderTrack,
  SECRET,
  type Supplier,
  type Track,
  Unavailable,
} from '../../../../controllers/engine/index.ts';
import { at, canonicalJson, jsonEqual, type JsonObject } from '../../../../internal/json.ts';
import { secretTextsOf, textsOf } from '../../../../internal/kube/data.ts';
import { KUSTOMIZATION_NAMES } from '../../../../internal/render/kustomize/fields.ts';
import { formatNotice } from '../../../../internal/render/notices.ts';
import type { Manifest, Rendering } from '../../../../internal/render/types.ts';
import { repositoryKey } from '../../../../internal/sources/git/url.ts';
import { memoized, remembered } from '../../../../internal/remember.ts';
import type { Snapshot } from '../../../../internal/sources/types.ts';
import { firstFew } from '../../../../internal/text.ts';
import { folderOrigin } from '../../../shared/rendering.ts';
import { buildInParts } from '../../builds.ts';
import { trackWith } from '../../manifests.ts';
import { filesOf, mentions, textsIn } from '../../mentions.ts';
import { Notes } from '../../notes.ts';
import type { Context } from '../context.ts';
import { changesOf, decryptionOf } from '../tracks/kustomization.ts';
import { type Folder, folderOf } from '../tracks/sources.ts';
import { isInCheckout } from './checkout.ts';
import { withEncryptedValues } from './encrypted-values.ts';
import { ignoredAmong } from './ignore-rules.ts';
import {
  type FluxObject,
  fluxObject,
  hasFluxKind,
  isOfInstallation,
  isPartOfFlux,
  UNIT_API,
} from './objects.ts';
import type { Declared } from './provenance.ts';
import { followSet } from './resource-set.ts';
import { type KustomizationSpec, kustomizationSpec, readSpec } from './specs.ts';
import { asVariables, readData, substituteOf, undefinedIn } from './variables.ts';
import { needsVariables, readWithoutKustomize } from './without-kustomize.ts';

const MOST_GLOBS = 64;

const ofFlux = ({ manifests }: Rendering) => manifests.filter((manifest) => hasFluxKind(objectOf(manifest)));

const workloadsIn = ({ manifests }: Rendering) =>
  manifests.filter((manifest) => !isPartOfFlux(objectOf(manifest)));

async function snapshotOf(context: Context, { source, spec }: Folder): Promise<Snapshot> {
  const { environment, checkout, fetches } = context;
  if (checkout && isInCheckout(context, source, spec))
    return environment.supplier.snapshot(folderOrigin(checkout.root));
  if (!fetches)
    throw new Unavailable(
      'its source is another repository or reference than --repository and --reference, which only --fetch downloads',
    );
  return environment.supplier.snapshot(originOfTrack(trackWith(spec)));
}

async function renderAnew(context: Context, snapshot: Snapshot, spec: JsonObject): Promise<Rendering> {
  const { environment, fetches } = context;
  const offline = () =>
    Promise.reject(new Unavailable('it has a remote base, file or chart, which only --fetch downloads'));
  const supplier: Supplier = {
    referenced: (reference: ClusterReference) => readData(context, reference),
    snapshot: (origin) => (fetches ? environment.supplier.snapshot(origin) : offline()),
  };
  const track = trackWith({ ...spec, renderer: 'Kustomize' });
  const { subPath = '', exclude = [], kustomize = {} } = track.spec;
  const references = referencesOf(track).filter(({ optional }) => !optional);
  const isPlain =
    exclude.length === 0 &&
    !Object.values(kustomize).some(Boolean) &&
    (await Promise.all(references.map((one) => readData(context, one)))).every(Boolean);
  const buildOf = async (one: Track, files = snapshot) =>
    (await renderTrack({ ...environment, supplier, cloud: undefined }, one, files)).rendering;
  const spared =
    isPlain &&
    (await readWithoutKustomize(filesOf(environment.sources, snapshot), subPath, (include) =>
      buildOf({ ...track, spec: { ...track.spec, include } }),
    ));
  return spared || buildInParts(environment, snapshot, subPath, (files) => buildOf(track, files));
}

const renderings = memoized<Snapshot, Map<string, Promise<Rendering>>>(() => new Map());

/** A checkout is read a second time where its FluxInstance turns up late, and few of its builds then differ. */
async function render(context: Context, snapshot: Snapshot, spec: JsonObject): Promise<Rendering> {
  if (!context.checkout) return renderAnew(context, snapshot, spec);
  const { subPath, exclude, decryption, kustomize, substitute } = spec;
  const found = await Promise.all(referencesOf(trackWith(spec)).map((one) => readData(context, one)));
  const data = found.map((one) => one?.data ?? null);
  const key = canonicalJson({ subPath, exclude, decryption, kustomize, substitute, data });
  return remembered(renderings(snapshot), key, () => renderAnew(context, snapshot, spec));
}

/** The data of the objects in `postBuild.substituteFrom`. */
export async function variableSources(
  context: Context,
  { namespace }: FluxObject,
  { postBuild }: KustomizationSpec,
) {
  const from = postBuild?.substituteFrom.map((source) => ({ ...source, namespace }));
  const found = await Promise.all(
    referencesOf(trackWith({ substitute: { from } })).map((one) => readData(context, one)),
  );
  return found.filter((data) => data !== undefined);
}

/** The same objects as the cluster or the files have them. Even an encrypted Secret shows its keys. */
export function variableObjects(
  { objects }: Context,
  { namespace }: FluxObject,
  { postBuild }: KustomizationSpec,
) {
  return Promise.all(
    (postBuild?.substituteFrom ?? []).map(async ({ kind, name }) => ({
      kind,
      found: await objects.findData({ kind, namespace, name }),
    })),
  );
}

/** Other tools fill a Secret that is empty in Git, or that has an annotation for them. */
const showsAllKeys = ({ kind, found }: { kind: string; found: JsonObject | undefined }) =>
  found !== undefined &&
  (kind !== SECRET || (Object.keys(textsOf(found)).length > 0 && !at(found, 'metadata', 'annotations')));

/** A folder with no kustomization takes in all that is below it. */
async function newFolderIn(
  { repository = '', folder: target }: Context,
  { spec }: Folder,
  readText: (path: string) => Promise<string | undefined>,
) {
  const path = posix.relative(`/${spec.subPath ?? ''}`, `/${target}`);
  if (path.startsWith('..') || repositoryKey(spec.repository) !== repositoryKey(repository)) return undefined;
  const found = await Promise.all(
    KUSTOMIZATION_NAMES.map((name) => readText(posix.join(spec.subPath ?? '', name))),
  );
  return found.every((text) => text === undefined) ? path : undefined;
}

/** It builds twice where there are variables: only a build without them shows where they stand. */
async function build(
  context: Context,
  object: FluxObject,
  folder: Folder,
  snapshot: Snapshot,
  actual: KustomizationSpec,
  written: KustomizationSpec,
) {
  const { read: readText } = filesOf(context.environment.sources, snapshot);
  const newFolder = await newFolderIn(context, folder, readText);
  const exclude = newFolder ? [newFolder] : [];
  const place = { ...folder.spec, exclude, decryption: decryptionOf(object, actual) };
  const { components, namespace, namePrefix, nameSuffix } = changesOf(actual);
  const rawSpec = {
    ...place,
    kustomize: { ...changesOf(written), components, namespace, namePrefix, nameSuffix },
  };
  let raw = await render(context, snapshot, rawSpec);
  const ignored: string[] = [];
  // A build that fails names only its first broken file, which Flux may never see.
  while (exclude.length < MOST_GLOBS) {
    // A remote file has a URL for its name.
    const files = [...raw.manifests, ...raw.problems]
      .map(({ file }) => file)
      .filter((file) => !/^$|^[/.]|:/.test(file));
    const more = (await ignoredAmong(files, folder.spec.subPath ?? '', folder.ignore, readText)).filter(
      (glob) => !ignored.includes(glob),
    );
    if (more.length === 0) break;
    for (const list of [ignored, exclude]) list.push(...more);
    raw = await render(context, snapshot, rawSpec);
  }
  const isOn = substituteOf(object, written).substitute !== undefined;
  if (!isOn && jsonEqual(changesOf(actual), changesOf(written)))
    return { raw, filled: raw, filledSpec: rawSpec, ignored, newFolder, undefinedVariables: [] };

  const sources = await variableObjects(context, object, actual);
  const inline = asVariables(actual.postBuild?.substitute ?? {});
  const defined = Object.fromEntries(
    [...sources.map(({ kind, found }) => (kind === SECRET ? secretTextsOf : textsOf)(found)), inline].flatMap(
      (data) => Object.entries(data),
    ),
  );
  const areAllKnown = context.live !== undefined || sources.every(showsAllKeys);
  // In a Secret, what looks like a variable may be part of a password.
  const plain = raw.manifests.filter(({ kind }) => kind !== SECRET).map(objectOf);
  const undefinedVariables = isOn && areAllKnown ? undefinedIn(plain, defined) : [];
  const substitute = {
    values: { ...Object.fromEntries(undefinedVariables.map((name) => [name, ''])), ...inline },
    from: actual.postBuild?.substituteFrom.map((source) => ({
      ...source,
      namespace: object.namespace,
      removeNewlines: true,
    })),
  };
  const isSame =
    jsonEqual(changesOf(actual), changesOf(written)) &&
    raw.problems.length + undefinedVariables.length === 0 &&
    !raw.manifests.some(needsVariables) &&
    (await variableSources(context, object, actual)).length === (substitute.from?.length ?? 0);
  const filledSpec = { ...place, kustomize: changesOf(actual), substitute: isOn ? substitute : undefined };
  const filled = isSame ? raw : await render(context, snapshot, filledSpec);
  return { raw, filled, filledSpec, ignored, newFolder, undefinedVariables };
}

function declaredIn(
  context: Context,
  parent: FluxObject,
  spec: KustomizationSpec,
  raw: Manifest[],
  filled: Manifest[],
): Declared[] {
  const { substitute } = substituteOf(parent, spec, parent.files?.undefinedVariables);
  const read = (manifest: Manifest) => fluxObject(objectOf(manifest), parent.namespace);
  const rawByName = new Map(raw.map((manifest) => [describe(read(manifest)), manifest]));
  return filled.map((manifest) => {
    const object = read(manifest);
    // A build without variables refuses an object that has one in its name.
    const original = rawByName.get(describe(object));
    const isOptedOut = ['labels', 'annotations'].some(
      (place) =>
        at(object.actual, 'metadata', place, 'kustomize.toolkit.fluxcd.io/substitute') === 'disabled',
    );
    const written =
      original &&
      (substitute && !isOptedOut
        ? context.placeholders.fill(objectOf(original), substitute)
        : objectOf(original));
    const declaration = written
      ? { filled: object.actual, written, encrypted: original.hidden ?? [] }
      : manifest.hidden
        ? undefined
        : { filled: object.actual, written: object.actual, encrypted: [] };
    return { object, declaration };
  });
}

/** Sets the Kustomization's `files`, and returns the objects of Flux's kinds among them. */
export async function follow(context: Context, object: FluxObject): Promise<Declared[]> {
  if (object.kind === 'ResourceSet') return followSet(context, object);
  const { notes } = object;
  // What is wrong with the spec or the source is said when the track is made.
  const [actual, written] = (['actual', 'written'] as const).map((view) =>
    readSpec(kustomizationSpec, object, new Notes(), view),
  );
  const folder =
    actual && (await folderOf(context, object, actual.sourceRef, actual.path, new Notes(), 'actual'));
  if (!actual || !written || !folder) return [];
  // The logins are in the cluster, so --fetch does without.
  if (context.checkout) folder.spec.deployKey = undefined;
  const unread = (why: string, mayHideUnits: boolean) => {
    if (mayHideUnits)
      notes.fault(
        `its files were not read, so the units in them were not found: ${why}. Run this without --path`,
      );
    else notes.remark(`its files were not read, so they are checked only by --take-over: ${why}`);
    return [];
  };
  const orUnavailable = (error: unknown) => {
    if (error instanceof Unavailable) return error;
    throw error;
  };
  const isCheckout = context.checkout !== undefined;
  const snapshot = await snapshotOf(context, folder).catch(orUnavailable);
  if (snapshot instanceof Unavailable) return unread(snapshot.message, isCheckout);
  const files = filesOf(context.environment.sources, snapshot);
  const built = await build(context, object, folder, snapshot, actual, written).catch(orUnavailable);
  if (built instanceof Unavailable)
    return unread(built.message, isCheckout && (await mentions(files, folder.spec.subPath ?? '', UNIT_API)));
  const { raw, filled, filledSpec, ...learnt } = built;
  if (filled.problems.length > 0)
    notes.fault(`its files do not build: ${firstFew(filled.problems.map(formatNotice), 3, '; ')}`);
  else {
    object.files = {
      workloads: workloadsIn(filled),
      async workloadsWith(more) {
        const patches = [...(filledSpec.kustomize.patches ?? []), ...more];
        const rendering = await render(context, snapshot, {
          ...filledSpec,
          kustomize: { ...filledSpec.kustomize, patches },
        });
        return rendering.problems.length > 0 ? undefined : workloadsIn(rendering);
      },
      read: (path) => files.read(path).catch(() => undefined),
      hasFluxKinds: ofFlux(filled).length > 0,
      installation: filled.manifests.filter(
        (manifest) => !hasFluxKind(objectOf(manifest)) && isOfInstallation(objectOf(manifest)),
      ),
      ...learnt,
      repository: folder.spec.repository,
      reference: folder.spec.reference,
      texts: () => textsIn(files, folder.spec.subPath ?? ''),
    };
  }
  // What it declares is in another cluster.
  if (actual.kubeConfig) return [];
  for (const manifest of filled.manifests) {
    const { kind, namespace = '', name } = manifest;
    context.objects.addData({ kind, namespace, name }, objectOf(manifest));
    if (kind === 'Deployment' && isOfInstallation(objectOf(manifest)))
      context.objects.add(fluxObject(objectOf(manifest)));
  }

  const declared = declaredIn(context, object, written, ofFlux(raw), ofFlux(filled));
  return actual.decryption
    ? Promise.all(declared.map((one) => withEncryptedValues(context, object, one)))
    : declared;
}
