// Flux's objects, whether they were found in the cluster or in a checkout.
import { describe } from '../../../../controllers/engine/index.ts';
import { at, type JsonObject, stringAt } from '../../../../internal/json.ts';
import { groupOf, readMeta } from '../../../../internal/kube/meta.ts';
import { remembered } from '../../../../internal/remember.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import type { LiveObjects } from '../../live.ts';
import { Notes } from '../../notes.ts';
import type { Encrypted } from '../../sops.ts';

export const KUSTOMIZE = 'kustomize.toolkit.fluxcd.io';
export const HELM = 'helm.toolkit.fluxcd.io';
export const OPERATOR = 'fluxcd.controlplane.io';
/** The namespace, source and Kustomization that `flux bootstrap` makes all have this name. */
export const BOOTSTRAP = 'flux-system';

/** A regular expression, which kustomize reads too. */
export const FLUX_GROUPS = String.raw`.*\.(toolkit|extensions)\.fluxcd\.io|fluxcd\.controlplane\.io`;
/** In the text of a file that declares a unit. */
export const UNIT_API = /^\W*apiVersion\W+((kustomize|helm)\.toolkit\.fluxcd|fluxcd\.controlplane)\.io\//m;
const PART_OF = 'app.kubernetes.io/part-of';
const INSTANCE = 'app.kubernetes.io/instance';

export const isFluxGroup = (group: string) => new RegExp(`^(${FLUX_GROUPS})$`).test(group);
export const hasFluxKind = (object: JsonObject) => isFluxGroup(groupOf(stringAt(object, 'apiVersion') ?? ''));
/** The labels by which `flux uninstall` finds the controllers, their CRDs and their rights. */
export const INSTALLATION = `${PART_OF}=flux,${INSTANCE}`;
export const isOfInstallation = (object: JsonObject) =>
  stringAt(object, 'metadata', 'labels', PART_OF) === 'flux' &&
  stringAt(object, 'metadata', 'labels', INSTANCE) !== undefined;
export const isPartOfFlux = (object: JsonObject) => hasFluxKind(object) || isOfInstallation(object);

export interface Name {
  kind: string;
  namespace: string;
  name: string;
}

/** What a Kustomization's folder gives. */
export interface Files {
  /** Without the parts of Flux. */
  workloads: Manifest[];
  hasFluxKinds: boolean;
  installation: Manifest[];
  /** What Flux's ignore rules leave out, from the folder. */
  ignored: string[];
  /** The folder of the new tracks, from this one, if it would take them in. */
  newFolder: string | undefined;
  /** Flux before 2.9 takes these for empty. */
  undefinedVariables: string[];
  repository: string;
  reference: string;
  /** For what a build drops, such as comments. It may give files that the build does not use. */
  texts: () => AsyncIterable<{ path: string; text: string }>;
  read: (path: string) => Promise<string | undefined>;
  /** What a build with these further patches gives. Undefined if it fails. */
  workloadsWith: (patches: JsonObject[]) => Promise<Manifest[] | undefined>;
}

export interface FluxObject extends Name {
  /** As Flux sees it. It may hold a Secret's values. */
  actual: JsonObject;
  /** The same with placeholders for the variables of ConfigMaps and Secrets. Tracks are made of this one. */
  written: JsonObject;
  /** Whether its values are known to be those that Git has in plain text. */
  isFromGit: boolean;
  /** Secret texts that are still among its Helm values or its variables. */
  secrets: string[];
  /** Of a HelmRelease: the values that stay encrypted. `written` has placeholders for them. */
  encrypted?: Encrypted | undefined;
  /** Why no track may be made of it: that would hold a secret, or lack one. */
  withheld?: string | undefined;
  parent?: FluxObject | undefined;
  /** Of a Kustomization. Unset where they could not be read. */
  files?: Files | undefined;
  /** Of a ResourceSet: its objects that are not Flux's, as written. Unset where it could not be expanded. */
  resources?: JsonObject[];
  /** Of a source that a FluxInstance syncs from. */
  isCheckout?: boolean;
  notes: Notes;
}

export function fluxObject(actual: JsonObject, defaultNamespace = BOOTSTRAP): FluxObject {
  const { namespace = defaultNamespace, name } = readMeta(actual);
  const kind = stringAt(actual, 'kind') ?? '';
  return {
    kind,
    namespace,
    name,
    actual,
    written: actual,
    isFromGit: false,
    secrets: [],
    notes: new Notes(),
  };
}

export const isUnit = ({ kind }: { kind: string }) =>
  ['Kustomization', 'HelmRelease', 'ResourceSet'].includes(kind);

/** The spec of a FluxInstance, or the same in the values of the chart flux-instance. */
export const instanceIn = ({ kind, actual }: FluxObject) =>
  kind === 'FluxInstance' ? actual.spec : at(actual, 'spec', 'values', 'instance');

/** The object itself, and then those that declare it. */
export const lineOf = (object: FluxObject | undefined): FluxObject[] =>
  object ? [object, ...lineOf(object.parent)] : [];

/** For each parent, those that it declares. */
export function byParent(objects: FluxObject[]): (parent: FluxObject | undefined) => FluxObject[] {
  const children = new Map<FluxObject | undefined, FluxObject[]>();
  for (const object of objects) remembered(children, object.parent, () => []).push(object);
  return (parent) => children.get(parent) ?? [];
}

export class FluxObjects {
  unitCount = 0;
  readonly #byName = new Map<string, FluxObject>();
  readonly #byKind = new Map<string, Map<string, FluxObject>>();
  /** The values of the Secrets that fill variables. */
  readonly secretValues = new Set<string>();
  readonly #declaredData = new Map<string, JsonObject>();

  constructor(private readonly live: LiveObjects | undefined) {}

  add(object: FluxObject): void {
    if (isUnit(object) && !this.find(object)) this.unitCount++;
    this.#byName.set(describe(object), object);
    remembered(this.#byKind, object.kind, () => new Map<string, FluxObject>()).set(describe(object), object);
  }

  clear(): void {
    this.unitCount = 0;
    for (const map of [this.#byName, this.#byKind, this.#declaredData]) map.clear();
  }

  find(name: Name): FluxObject | undefined {
    return this.#byName.get(describe(name));
  }

  all(kind?: string): FluxObject[] {
    return [...((kind === undefined ? this.#byName : this.#byKind.get(kind))?.values() ?? [])];
  }

  /** Keeps an object of the checkout, if it is of a kind that `findData` is asked for. */
  addData(name: Name, object: JsonObject): void {
    if (object.apiVersion === 'v1' && ['ConfigMap', 'Secret', 'ServiceAccount'].includes(name.kind))
      this.#declaredData.set(describe(name), object);
  }

  /** A ConfigMap, Secret or ServiceAccount. A checkout has only some of them. */
  async findData(name: Name): Promise<JsonObject | undefined> {
    return this.live ? this.live.find({ group: '', ...name }) : this.#declaredData.get(describe(name));
  }
}
