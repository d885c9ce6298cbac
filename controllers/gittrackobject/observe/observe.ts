// Reads what a child asks for, and what the watch shows of its resource.
import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import { canonicalJson } from '../../../internal/json.ts';
import type { ServedKind } from '../../../internal/kube/discovery.ts';
import { hasCode, isTransient } from '../../../internal/kube/errors.ts';
import type { Informer } from '../../../internal/kube/informer.ts';
import { isOwnedBy, keyOf } from '../../../internal/kube/meta.ts';
import { find } from '../../../internal/kube/objects.ts';
import {
  asProblem,
  type Child,
  dataStatusOf,
  decodeDataOrEmpty,
  guardsData,
  healthCheckOf,
  ignoresKind,
  ignoresType,
  isProtected,
  Principal,
  Problem,
  protectedContentOf,
  protectionAround,
  protectionIn,
  readTarget,
  requestedAccount,
  type Resource,
  servedKindOf,
  type Target,
  type Track,
} from '../../engine/index.ts';
import { detachResource, requireNoApproval } from '../apply/detach.ts';
import type { Attempt, ChildContext } from '../context.ts';
import type { ChildState } from '../state.ts';

const DETACH_REASON = 'ErrorRemovingOwnerReference';

/** Undefined while there is nothing to go by: the watch is not filled, or a flag ignores the kind. It throws a Problem. */
export async function observe(
  context: ChildContext,
  state: ChildState,
  track: Track | undefined,
): Promise<Attempt | undefined> {
  const { client, caches, declarations, discovery, scope, watches } = context;
  const { child } = state;
  const declaration = declarations.behind(child);
  const around = protectionAround(child, { inventory: caches.inventory, scope });
  let target: Target;
  try {
    target = readTarget(child, declaration, discovery.catalog, scope.shard);
  } catch (problem) {
    await protectDespiteManifest(context, state);
    const { type, cached } = watchByIdentity(context, child) ?? {};
    if (noteData(context, state, cached) === 'guarded' && type && cached)
      await detachData(context, state, type, cached);
    throw problem;
  }
  if (ignoresType(scope, target.type)) return undefined;
  target = { ...target, protection: target.protection ?? around };

  const watch = watches.use(child.key, target.type);
  if (!isFilled(watch, target.type)) return undefined;
  let cached = watch.get(keyOf(target.identity));
  const check = healthCheckOf(track, target.identity, context.healthChecks.of(target.identity));
  if (cached && JSON.stringify(cached.healthCheck) !== JSON.stringify(check)) {
    // The cache holds a resource's health, and not all that a new rule may read.
    const live = await find(client, target.type, target.identity).catch(
      asProblem('ErrorGettingChild', target),
    );
    cached = live ? watch.reread(live) : cached;
  }
  target = { ...target, data: noteData(context, state, cached) };
  // This comes before all else, so that a suspended track leaves no protected resource and no data owned either.
  if (cached && isProtected(target, cached))
    cached = await detachProtected(context, state, target.type, cached);
  else if (cached && target.data === 'guarded')
    cached = await detachData(context, state, target.type, cached);
  if (!cached && target.protection) state.record.noteDetached();
  state.record.noteRollout(cached);
  if (cached?.result) state.record.noteJob(cached);
  const account = requestedAccount(scope, child);
  const writer = Principal.ofChild(state.child, account).clientFrom(client);
  return {
    context,
    state,
    track,
    target,
    declared: declaration !== undefined,
    watch,
    cached,
    account,
    writer,
  };
}

export async function rememberProtectedContent(
  { caches, scope }: ChildContext,
  { child, handle }: ChildState,
): Promise<void> {
  const content = protectedContentOf(child, { inventory: caches.inventory, scope });
  const wanted = content.length > 0 ? canonicalJson(content.map((identity) => ({ ...identity }))) : undefined;
  if (wanted !== child.meta.annotations?.[ChildAnnotation.protectedContent])
    await handle.annotate(ChildAnnotation.protectedContent, wanted ?? null);
}

/** A filled cache serves through a transient fault of its watch. */
function isFilled({ synced, failure }: Informer<Resource>, type: ServedKind): boolean {
  if (!failure || (synced && isTransient(failure))) return synced;
  const nature = isTransient(failure) || hasCode(failure, 404) ? 'transient' : 'permanent';
  throw new Problem('ErrorWatchingChild', `cannot watch ${type.plural}: ${failure.message}`, nature);
}

/** The watch's view of the resource, going by the child's identity alone. It starts that watch. */
export function watchByIdentity({ discovery, scope, watches }: ChildContext, child: Child) {
  const { identity, key, meta } = child;
  const type = identity && servedKindOf(discovery.catalog, identity);
  if (
    identity &&
    type?.namespaced === (meta.namespace !== undefined) &&
    !ignoresKind(scope, discovery.catalog, identity)
  ) {
    const cached = watches.use(key, type).get(keyOf(identity));
    return cached && { type, cached };
  }
  watches.stopUsing(key);
  return undefined;
}

/** For where no manifest is going to be applied, and so every mark on the resource is there to stay. */
export async function protectDespiteManifest(context: ChildContext, state: ChildState): Promise<boolean> {
  const { child } = state;
  const { type, cached } = watchByIdentity(context, child) ?? {};
  if (!type || !cached) return false;
  const view = { inventory: context.caches.inventory, scope: context.scope };
  if (!(
    cached.pruneMark ??
    protectionIn(decodeDataOrEmpty(child.spec.data)) ??
    protectionAround(child, view)
  ))
    return false;
  await detachProtected(context, state, type, cached);
  return true;
}

/** Records what data the resource holds. */
function noteData(
  { caches: { inventory }, dataOwners }: ChildContext,
  { child, record }: ChildState,
  cached: Resource | undefined,
): Target['data'] {
  const found = dataStatusOf(child, inventory, dataOwners.dataBelow(child.id), cached?.meta);
  // While the claims cannot be seen, what was known to hold data still does.
  record.noteData(record.data && dataOwners.failureIn(child.meta.namespace) ? record.data : found);
  return record.data && (guardsData(child, inventory) ? 'guarded' : 'owned');
}

async function takeReferenceOff(
  context: ChildContext,
  state: ChildState,
  type: ServedKind,
  cached: Resource,
): Promise<Resource> {
  const { child, failures } = state;
  if (!isOwnedBy(cached.meta, child.meta.uid)) return cached;
  // A refusal is not sent again at each pass, but at its time to retry.
  if (failures.problem && failures.isBackingOff(DETACH_REASON)) throw failures.problem;
  const object = await detachResource(context, state, type, cached.meta).catch(asProblem(DETACH_REASON));
  return object ? context.watches.use(child.key, type).remember(object) : cached;
}

const detachProtected: typeof takeReferenceOff = async (context, state, type, cached) => {
  const resource = await takeReferenceOff(context, state, type, cached);
  state.record.noteDetached();
  return resource;
};

const detachData: typeof takeReferenceOff = async (context, state, type, cached) => {
  if (isOwnedBy(cached.meta, state.child.meta.uid)) await requireNoApproval(context, state.child);
  return takeReferenceOff(context, state, type, cached);
};
