// Reads the annotations by which gittrack, Argo CD and Helm say when an object is applied. They count in that order.
import { HOOK_PHASES, type HookPhase, type HookRun } from '../../../api/v1alpha1/hooks.ts';
import { ResourceAnnotation, TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import { type JsonObject, objectAt, parseJson, stringAt } from '../../../internal/json.ts';
import { hasHookAnnotation, stemOf } from '../../../internal/render/manifests/objects.ts';
import type { Manifest } from '../../../internal/render/types.ts';
import { truncate } from '../../../internal/text.ts';
import { CRD, groupKind, type Identity, idOf, NAMESPACE } from './identity.ts';
import { Inventory } from './inventory.ts';
import type { Child, Track } from './model.ts';

export interface Trigger {
  phase: HookPhase;
  /** Helm tells these apart. */
  event?: HookRun['event'];
}

const DELETE_POLICIES = ['BeforeHookCreation', 'HookSucceeded', 'HookFailed'] as const;

export interface Hook {
  triggers: Trigger[];
  deleteOn: (typeof DELETE_POLICIES)[number][];
  /** Helm runs its hooks one at a time, and waits only for Jobs and Pods. */
  isHelm: boolean;
}

export type Timing =
  | { is: 'object'; wave: number }
  | { is: 'hook'; wave: number; hook: Hook }
  | { is: 'not run' | 'invalid'; why: string };

const ARGO = 'argocd.argoproj.io';
const INTEGER = /^[-+]?\d{1,9}$/;

const HELM_TRIGGERS = new Map<string, Trigger>([
  ['pre-install', { phase: 'PreSync', event: 'Install' }],
  ['pre-upgrade', { phase: 'PreSync', event: 'Upgrade' }],
  ['post-install', { phase: 'PostSync', event: 'Install' }],
  ['post-upgrade', { phase: 'PostSync', event: 'Upgrade' }],
  ['pre-rollback', { phase: 'PreSync', event: 'Rollback' }],
  ['post-rollback', { phase: 'PostSync', event: 'Rollback' }],
  ['pre-delete', { phase: 'PreDelete' }],
  ['post-delete', { phase: 'PostDelete' }],
]);

const annotationsOf = (object: JsonObject) => (key: string) =>
  stringAt(object, 'metadata', 'annotations', key)?.trim();
const wordsIn = (list = '') =>
  list
    .split(',')
    .map((word) => word.trim())
    .filter(Boolean);
/** Helm writes `HookSucceeded` as `hook-succeeded`. */
const isSpelt = (name: string) => (word: string) =>
  word.replaceAll('-', '').toLowerCase() === name.toLowerCase();
const among = <T extends string>(names: readonly T[], list = '') =>
  names.filter((name) => wordsIn(list).some(isSpelt(name)));
const hasOther = (names: readonly string[], list = '') =>
  wordsIn(list).some((word) => !names.some((name) => isSpelt(name)(word)));

/** Both peers take what is no integer for 0. */
function firstInteger(...texts: (string | undefined)[]): number {
  const text = texts.find((given) => given !== undefined) ?? '';
  return INTEGER.test(text) ? Number(text) : 0;
}

export function waveIn(object: JsonObject): number {
  const annotation = annotationsOf(object);
  return firstInteger(annotation(ResourceAnnotation.wave), annotation(`${ARGO}/sync-wave`));
}

function faultIn(object: JsonObject): string | undefined {
  const annotation = annotationsOf(object);
  const must = (key: string, what: string) => `the annotation ${key} must be ${what}`;
  if (!INTEGER.test(annotation(ResourceAnnotation.wave) ?? '0'))
    return must(ResourceAnnotation.wave, 'an integer, in quotes');
  if (hasOther(DELETE_POLICIES, annotation(ResourceAnnotation.hookDeletePolicy)))
    return must(ResourceAnnotation.hookDeletePolicy, `one or more of ${DELETE_POLICIES.join(', ')}`);
  const key = [ResourceAnnotation.hook, `${ARGO}/hook`].find((other) => annotation(other) !== undefined);
  const isWrong =
    key && (wordsIn(annotation(key)).length === 0 || hasOther([...HOOK_PHASES, 'Skip'], annotation(key)));
  return isWrong ? must(key, `one or more of ${HOOK_PHASES.join(', ')}, or Skip`) : undefined;
}

export function timingOf(manifest: Manifest): Timing {
  if (manifest.isChartCrd || !(manifest.isHook || manifest.json.includes('wave":')))
    return { is: 'object', wave: 0 };
  const object = objectAt(parseJson(manifest.json));
  const annotation = annotationsOf(object);
  const why = faultIn(object);
  if (why) return { is: 'invalid', why };

  const phases = annotation(ResourceAnnotation.hook) ?? annotation(`${ARGO}/hook`);
  const isHelm = phases === undefined;
  const events = wordsIn(annotation('helm.sh/hook')?.toLowerCase());
  // Helm 2 had this for what is now in crds/.
  if (isHelm && events.every((event) => event === 'crd-install'))
    return { is: 'object', wave: waveIn(object) };
  const triggers = isHelm
    ? events.flatMap((event) => HELM_TRIGGERS.get(event) ?? [])
    : among(HOOK_PHASES, phases).map((phase) => ({ phase }));
  if (triggers.length === 0 && !isHelm)
    return { is: 'not run', why: 'it is marked Skip, and is not applied' };
  if (triggers.length === 0) {
    const what = events.some((event) => event.startsWith('test'))
      ? 'test'
      : `hook for ${truncate(events.join(), 60)}`;
    return { is: 'not run', why: `it is a Helm ${what}, which is not run` };
  }

  const inOrder = (ours: string, argo: string, helm: string) =>
    [ours, ...(isHelm ? [helm] : [argo, helm])].map(annotation).find((value) => value !== undefined);
  const deleteOn = among(
    DELETE_POLICIES,
    inOrder(ResourceAnnotation.hookDeletePolicy, `${ARGO}/hook-delete-policy`, 'helm.sh/hook-delete-policy'),
  );
  return {
    is: 'hook',
    wave: firstInteger(inOrder(ResourceAnnotation.wave, `${ARGO}/sync-wave`, 'helm.sh/hook-weight')),
    hook: { triggers, isHelm, deleteOn: deleteOn.length > 0 ? deleteOn : ['BeforeHookCreation'] },
  };
}

/** Whether the resource does its work once and then ends. */
export function runsToEnd(identity: Identity | undefined): boolean {
  return identity !== undefined && ['Job.batch', 'Pod'].includes(groupKind(identity));
}

/** The id of the hook that the child is a run of. With `generateName`, each run has another name. */
export function hookIdOf({ identity, id, spec }: Child): string | undefined {
  const generateName = spec.hook?.generateName;
  return identity && generateName ? idOf({ ...identity, name: stemOf(generateName) }) : id;
}

/** The value of the annotation that asks this very track to run its delete hooks. */
export function deleteRequestOf({ meta }: Track): string | undefined {
  const value = meta.annotations?.[TrackAnnotation.runDeleteHooks];
  return value?.startsWith(`${meta.uid}/`) ? value : undefined;
}

/** Whether the track has applied objects before, so that a change is an upgrade. Hooks need these two kinds first. */
export function isInstalled(track: Track, inventory: Inventory): boolean {
  const isOfRelease = ({ spec, identity }: Child) =>
    !spec.hook && identity && ![NAMESPACE, CRD].includes(groupKind(identity));
  const { finished, event, hooks = [] } = track.status.hookRun ?? {};
  if (finished) return true;
  // What is there by then is an object that is a pre-install hook too.
  if (event === 'Install' && hooks.some(({ phase, state }) => phase === 'PreSync' && state !== 'Succeeded'))
    return false;
  return inventory.childrenOwnedBy(track.meta.uid).some(isOfRelease);
}

/** Whether the object is a hook that its own policy deletes once it has run. */
export function isDeletedAfterItsRun(object: JsonObject): boolean {
  const keys = [
    ResourceAnnotation.hookDeletePolicy,
    `${ARGO}/hook-delete-policy`,
    'helm.sh/hook-delete-policy',
  ];
  const policies = keys.map(annotationsOf(object)).join();
  return hasHookAnnotation(object) && among(DELETE_POLICIES, policies).includes('HookSucceeded');
}
