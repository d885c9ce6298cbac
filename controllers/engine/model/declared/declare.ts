import { at, listAt, stringAt } from '../../../../internal/json.ts';
import type { Catalog, ServedKind } from '../../../../internal/kube/discovery.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { declaredTwice, formatNotice } from '../../../../internal/render/notices.ts';
import type { Manifest, Notice, Rendering } from '../../../../internal/render/types.ts';
import { type Hook, hookIdOf, runsToEnd, type Timing, timingOf, type Trigger } from '../hooks.ts';
import { childName, describe, type Identity, identityOf, idOf, resourceRef } from '../identity.ts';
import type { Child, Track } from '../model.ts';
import { accountOf, ignoresType, type Scope } from '../scope.ts';
import { ignoredFieldsOf } from '../spec/overrides.ts';
import { defaultNamespaceOf } from '../spec/render-options.ts';
import { desire, type Desired, type DesiredHook, objectOf, type SecretHistory } from './desired.ts';
import { sharedWith } from './shared-hook.ts';

/** Why a file or object is not applied. */
export interface Remark {
  /** The key in `status.ignoredFiles`. */
  key: string;
  /** Names the file or object itself. */
  message: string;
  file: string;
  /** Unset for a file that cannot be read. */
  identity?: Identity;
  /** For an unknown kind: the later waves wait for it. That of a hook comes before all. */
  wave?: number;
}

/** What a rendering means for one track in one cluster. */
export interface Declared {
  rendering: Rendering;
  objects: Map<string, Desired>;
  /** In the order of their files. Several may have one id, each for another moment. */
  hooks: DesiredHook[];
  hookIds: Set<string>;
  /** Tests, and what is marked Skip. */
  notRun: Remark[];
  /** Files and objects that are wrong. */
  errors: Remark[];
  unknownKinds: Remark[];
  /** Objects that this track or controller is not meant to manage. That is no error. */
  outOfScope: Remark[];
  /** The resourceRefs of those: a child of the same name in any namespace may be the object that was meant. */
  shielded: Set<string>;
}

export interface DeclareInput extends SecretHistory {
  track: Track;
  rendering: Rendering;
  catalog: Catalog;
  scope: Scope;
  /** From the same generation of the track. Its objects are reused where their manifests are the same. */
  previous?: Declared | undefined;
}

type KindType = Pick<ServedKind, 'apiVersion' | 'plural' | 'namespaced'>;

const NAMESPACE_NAME = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** The kinds that the rendering's own CRDs bring, so that their objects need not wait for discovery. */
export function kindsDefinedIn({ manifests }: Pick<Rendering, 'manifests'>): Map<string, KindType> {
  const kinds = new Map<string, KindType>();
  for (const manifest of manifests) {
    if (manifest.kind !== 'CustomResourceDefinition' || manifest.apiVersion !== 'apiextensions.k8s.io/v1')
      continue;
    const { spec } = objectOf(manifest);
    for (const version of listAt(spec, 'versions').filter((version) => at(version, 'served') === true)) {
      const apiVersion = `${stringAt(spec, 'group') ?? ''}/${stringAt(version, 'name') ?? ''}`;
      const type = {
        apiVersion,
        plural: stringAt(spec, 'names', 'plural') ?? '',
        namespaced: at(spec, 'scope') !== 'Cluster',
      };
      kinds.set(`${apiVersion}/${stringAt(spec, 'names', 'kind') ?? ''}`, type);
    }
  }
  return kinds;
}

function whyOutOfScope(
  { track, scope }: DeclareInput,
  type: KindType,
  namespace?: string,
): string | undefined {
  if (ignoresType(scope, type))
    return `the controller runs with --ignore-resource=${type.plural}.${type.apiVersion}`;
  if (track.kind === 'ClusterGitTrack') {
    const excluded = type.namespaced && scope.clusterGitTracks === 'ExcludeNamespaced';
    return excluded ? 'the controller runs with --clustergittrack-mode=ExcludeNamespaced' : undefined;
  }
  if (!type.namespaced) return 'it is cluster-scoped, which needs a ClusterGitTrack';
  return namespace === track.meta.namespace ? undefined : 'a GitTrack manages only its own namespace';
}

/** To install the CRD, as for any other unknown kind, would be the wrong advice. */
function whyOfAnotherTool({ group, kind }: Identity): string | undefined {
  const isOfArgo = group === 'argoproj.io' && ['Application', 'ApplicationSet', 'AppProject'].includes(kind);
  const [tool, word] = group.endsWith('.toolkit.fluxcd.io')
    ? ['Flux', 'flux']
    : isOfArgo
      ? ['Argo CD', 'argocd']
      : [];
  return (
    tool &&
    `unknown kind ${kind}: it is an instruction to ${tool}, which is not installed. Convert it with: gittrack migrate ${word}`
  );
}

function whyBadNamespace({ namespaced }: KindType, namespace: string | undefined): string | undefined {
  if (!namespaced) return undefined;
  if (namespace === undefined)
    return 'it has no namespace: set metadata.namespace, or spec.defaultNamespace on the track';
  return NAMESPACE_NAME.test(namespace) ? undefined : 'its namespace is not a valid name';
}

export const aboutFile = (notice: Notice): Remark => ({
  key: notice.file,
  file: notice.file,
  message: formatNotice(notice),
});

export function aboutObject(
  { identity, manifest }: { identity: Identity; manifest: Manifest },
  why: string,
): Remark {
  const key = keyOf({ namespace: identity.namespace, name: childName(identity) });
  return { key, identity, file: manifest.file, message: `${describe(identity)} (${manifest.file}): ${why}` };
}

const MOST_HOOKS = 200;

/** Whether the child is of an object or a hook that the track declares. */
export function declares({ objects, hookIds }: Declared, child: Child): boolean {
  return objects.has(child.id ?? '') || hookIds.has(hookIdOf(child) ?? '');
}

/** A hook of the same name for the same moment. Helm's run one at a time, so each can replace the one before. */
function rivalOf(result: Declared, id: string, { generateName }: Manifest, hook: Hook): Desired | undefined {
  const meets = (a: Trigger) =>
    hook.triggers.some((b) => a.phase === b.phase && (a.event ?? b.event) === (b.event ?? a.event));
  const isRival = (other: DesiredHook) =>
    other.id === id && !(other.hook.isHelm && hook.isHelm) && other.hook.triggers.some(meets);
  return generateName ? undefined : result.hooks.find(isRival);
}

/** Joins each hook with the ordinary object of its name. Returns those that cannot be. */
function joinNamesakes(result: Declared, input: DeclareInput): [Desired, DesiredHook][] {
  const clashes: [Desired, DesiredHook][] = [];
  result.hooks = result.hooks.map((hook) => {
    const object = hook.manifest.generateName ? undefined : result.objects.get(hook.id);
    if (!object) return hook;
    if (!runsToEnd(hook.identity)) {
      result.hookIds.delete(hook.id);
      return sharedWith(object, hook, input);
    }
    // Each of the two is a run of its own. After the hook, the ordinary one would be missing, and so run once more.
    if (hook.hook.triggers.some(({ phase }) => phase !== 'PreSync' && !phase.endsWith('Delete')))
      clashes.push([object, hook]);
    return hook;
  });
  return clashes;
}

/**
 * The objects whose kinds were in this catalog, in the order of their manifests. The next rendering is walked beside
 * them, so an unchanged file costs next to nothing.
 */
const servedIn = new WeakMap<Declared, { catalog: Catalog; objects: Desired[] }>();

/** Sorts a rendering's manifests into those to apply and those to say something about. */
export function declare(input: DeclareInput): Declared {
  const { track, rendering, catalog, scope, previous } = input;
  const errors = rendering.problems.map(aboutFile);
  const result: Declared = {
    rendering,
    objects: new Map(),
    hooks: [],
    hookIds: new Set(),
    notRun: [],
    errors,
    unknownKinds: [],
    outOfScope: [],
    shielded: new Set(),
  };
  const serviceAccount = accountOf(scope, track);
  const twice = new Set<string>();
  const noteTwice = ({ manifest, identity, id }: Desired, second: Manifest) => {
    errors.push({ ...aboutFile(declaredTwice(manifest, second)), identity });
    twice.add(id);
  };
  let defined: Map<string, KindType> | undefined;
  const before = previous && servedIn.get(previous);
  const earlier = before?.catalog === catalog ? before.objects : [];
  const servedObjects: Desired[] = [];
  let next = 0;

  for (const manifest of rendering.manifests) {
    const same = earlier[next];
    if (same?.manifest === manifest && !result.objects.has(same.id)) {
      result.objects.set(same.id, same);
      servedObjects.push(same);
      next++;
      continue;
    }
    const { apiVersion, kind, name } = manifest;
    const served = catalog.find(apiVersion, kind);
    const type = served ?? (defined ??= kindsDefinedIn(rendering)).get(`${apiVersion}/${kind}`);
    const namespace =
      type?.namespaced === false ? undefined : (manifest.namespace ?? defaultNamespaceOf(track));
    const identity = identityOf(apiVersion, kind, namespace, name);
    const id = idOf(identity);
    const known = previous?.objects.get(id);
    if (known) next = earlier.indexOf(known, next) + 1 || next;
    const reused = known?.manifest === manifest ? known : undefined;
    const timing: Timing = reused ? { is: 'object', wave: reused.wave } : timingOf(manifest);
    const about = (why: string) => aboutObject({ identity, manifest }, why);
    if ('why' in timing) {
      (timing.is === 'invalid' ? errors : result.notRun).push(about(timing.why));
      if (timing.is === 'not run') result.shielded.add(resourceRef(identity));
      continue;
    }
    const hook = timing.is === 'hook' ? timing.hook : undefined;
    if (!type) {
      const isFirst = hook?.triggers.some(({ phase }) => phase === 'PreSync');
      const wave = !hook ? timing.wave : isFirst ? -Infinity : Infinity;
      result.unknownKinds.push({
        ...about(whyOfAnotherTool(identity) ?? catalog.whyUnknown(apiVersion, kind)),
        wave,
      });
      continue;
    }
    const outOfScope = whyOutOfScope(input, type, namespace);
    const badNamespace = whyBadNamespace(type, namespace);
    const first = hook ? rivalOf(result, id, manifest, hook) : result.objects.get(id);
    const anew = () =>
      desire(
        manifest,
        identity,
        { wave: timing.wave, serviceAccount, ignoreFields: ignoredFieldsOf(track, identity) },
        input,
        hook !== undefined,
      );
    if (outOfScope) {
      result.outOfScope.push(about(outOfScope));
      result.shielded.add(resourceRef(identity));
    } else if (badNamespace) errors.push(about(badNamespace));
    else if (first) noteTwice(first, manifest);
    else if (!hook) {
      const desired = reused ?? anew();
      result.objects.set(id, desired);
      if (served) servedObjects.push(desired);
    } else if (result.hooks.length === MOST_HOOKS)
      errors.push(about(`a track may have ${MOST_HOOKS} hooks: split them among several`));
    else {
      result.hooks.push({ ...anew(), hook });
      result.hookIds.add(id);
    }
  }
  for (const [object, hook] of joinNamesakes(result, input)) noteTwice(object, hook.manifest);
  // Which of the two is meant cannot be known, so neither is applied.
  for (const id of twice) result.objects.delete(id);
  if (twice.size === 0) servedIn.set(result, { catalog, objects: servedObjects });
  return result;
}
