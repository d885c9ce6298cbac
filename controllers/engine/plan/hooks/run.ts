// Decides when the hooks run. The track's status records each run, so that no restart repeats or skips a hook.
import type { HookRun } from '../../../../api/v1alpha1/hooks.ts';
import { digest } from '../../../../internal/text.ts';
import type { Declared } from '../../model/declared/declare.ts';
import type { Desired } from '../../model/declared/desired.ts';
import { isInstalled } from '../../model/hooks.ts';
import { SECRET } from '../../model/identity.ts';
import type { Inventory } from '../../model/inventory.ts';
import { listsHooksAsIgnored } from '../../model/migration.ts';
import { type Child, isEarlier, type Track } from '../../model/model.ts';
import { isAtAncestor } from '../../model/revisions/went-back.ts';
import { defaultNamespaceOf } from '../../model/spec/render-options.ts';
import type { PruneInput } from '../prune/input.ts';

export interface RunInput extends PruneInput {
  /** Stands for the files, options and inputs that the objects were rendered from. */
  sourceId: string;
  /** Whether the status shows that exactly these have been applied. */
  isApplied: boolean;
  /** A chart's `.Release.IsUpgrade`. */
  isUpgrade: boolean;
  /** A person has asked for a sync since the status was last written. */
  isRetry: boolean;
}

const digests = new WeakMap<Declared, Pick<HookRun, 'digest' | 'objectsDigest'>>();

/** From the manifests, so that a kind which becomes known changes nothing. No Secret's value goes in. */
function digestsOf(declared: Declared, track: Track) {
  const textsOf = (isHook: boolean) =>
    declared.rendering.manifests
      .filter((manifest) => (manifest.isHook ?? false) === isHook)
      .map(({ apiVersion, kind, namespace, name, json }) =>
        digest(apiVersion === 'v1' && kind === SECRET ? `${namespace ?? ''}/${name}` : json),
      )
      .sort()
      .join();
  let known = digests.get(declared);
  if (!known) {
    const objectsDigest = digest(textsOf(false) + (defaultNamespaceOf(track) ?? '')).slice(0, 16);
    const secrets = [...declared.objects.values(), ...declared.hooks].flatMap(({ spec }) =>
      spec.valuesRevision ? spec.data + spec.valuesRevision : [],
    );
    known = {
      objectsDigest,
      digest: digest(objectsDigest + textsOf(true) + secrets.sort().join()).slice(0, 16),
    };
    digests.set(declared, known);
  }
  return known;
}

/** What a chart generates for a hook differs at each render, and so is no change. */
function hasChangedHook({ hooks, hookIds }: Declared, inventory: Inventory): boolean {
  const isAsDeclared = (child: Child) =>
    hooks.some(
      ({ id, spec, manifest }) =>
        id === child.id && (spec.data === child.spec.data || manifest.generatedIn !== undefined),
    );
  return ![...hookIds].flatMap((id) => inventory.childrenWithId(id)).every(isAsDeclared);
}

/** For a track with no record of a run: it has just got its first hook, or takes over children. */
function needsFirstRun({ track, declared, children, inventory, isApplied }: RunInput): boolean {
  const knewHooks =
    listsHooksAsIgnored(track) || declared.hooks.every(({ id }) => inventory.childrenWithId(id).length > 0);
  if (isApplied && knewHooks) return false;
  const differs = ({ desired: { spec }, child }: { desired: Desired; child?: Child }) =>
    child?.spec.data !== spec.data || child.spec.valuesRevision !== spec.valuesRevision;
  if (
    [...children.writes, ...children.obstacles].some(differs) ||
    children.dropped.some(({ spec }) => !spec.hook)
  )
    return true;
  if (hasChangedHook(declared, inventory)) return true;
  const takesOver = track.status.revision === undefined && declared.objects.size > 0;
  return !knewHooks && !takesOver;
}

/** The run that belongs to what the track declares now, with the results that it had so far. */
export function runFor(input: RunInput): HookRun | undefined {
  const { track, declared, revision, sourceId: source, inventory } = input;
  const stored = track.status.hookRun;
  // A file with errors may hold a hook, so nothing begins or ends.
  if (declared.errors.length > 0) return stored;
  // With no record, the hooks of the next revision would pass for ones that have run.
  const wentBack = isAtAncestor(track, input.wentBack);
  const isRollback = wentBack || track.recorded?.role === 'rollback';
  if (declared.hooks.length === 0 && !(stored && isEarlier(track)))
    return declared.unknownKinds.length > 0 ? stored : undefined;
  const now = { source, ...digestsOf(declared, track) };
  if (stored) {
    // From the same source, a hook's generated values differ after a restart, and a chart's objects with a new API.
    const isNew =
      (source !== stored.source && now.digest !== stored.digest) ||
      (stored.finished && now.objectsDigest !== stored.objectsDigest);
    // The digest is brought up to date even then, or the next change of the source alone would pass for a new one.
    if (!isNew) return { ...stored, ...now };
  }

  const isUpgrade = input.isUpgrade || stored?.event === 'Upgrade' || isInstalled(track, inventory);
  const owesPostInstall =
    stored &&
    (stored.event === 'Install' || stored.finishesInstall) &&
    stored.hooks.some(({ phase, state }) => phase === 'PostSync' && state !== 'Succeeded');
  return {
    id: digest([track.meta.uid, stored?.id, revision, track.meta.generation, source].join()).slice(0, 10),
    event: isRollback ? 'Rollback' : isUpgrade ? 'Upgrade' : 'Install',
    finishesInstall: (isUpgrade && !isRollback && owesPostInstall) || undefined,
    ...now,
    hooks: [],
    // Nobody has asked for this rollback, so not even the hooks that are meant for one run.
    finished: wentBack || (!stored && !needsFirstRun(input)),
  };
}
