// Compares the working tree with another revision, which stands in for the cluster.
import {
  Inventory,
  referenceTo,
  type RenderEnvironment,
  type Scope,
  type Track,
} from '../../../controllers/engine/index.ts';
import type { Catalog } from '../../../internal/kube/discovery.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { withRenderEnvironment } from '../../shared/rendering.ts';
import type { CompareFlags } from '../compare.ts';
import type { Report } from '../findings.ts';
import { markApplied } from '../offline/applied.ts';
import { manifestCounterpart } from '../offline/manifests.ts';
import { reportOn } from '../plan/report.ts';
import { compareTracks } from '../plan/tracks.ts';
import { scopeFor } from '../surroundings.ts';
import { Declarations } from '../tree/declarations.ts';
import { placeKeyOf, treeIn } from '../tree/places.ts';
import { asApplied, withTracks } from '../tree/walk.ts';
import { Checkout } from './checkout.ts';
import { changedEncryptedFiles } from './encrypted.ts';
import { focusOn } from './focus.ts';
import { BUILT_IN, withGuessedKinds } from './kinds.ts';
import { followsChange } from './locality.ts';
import { changesToRoots, Pairs } from './pairs.ts';
import { type Request, setUp } from './setup.ts';

export type BaseFlags = CompareFlags & Request['flags'];

/** The tracks and children that there would be, with all of the tree applied and healthy. */
async function asIfApplied(
  { tree, sent }: ReturnType<typeof treeIn>,
  catalog: Catalog,
  scopeOf: (track: Track) => Scope,
) {
  const inventory = new Inventory(['GitTrack', 'ClusterGitTrack']);
  const secrets = new Map<string, string>();
  const tracks: Track[] = [];
  for (const { track: written, files } of tree) {
    const track = asApplied(written, inventory);
    inventory.replaceTrack(undefined, track);
    tracks.push({
      ...track,
      status: await markApplied(track, files, { inventory, catalog, scope: scopeOf(track) }, secrets),
    });
  }
  for (const { track } of sent) {
    const applied = asApplied(track, inventory);
    inventory.replaceTrack(undefined, applied);
    tracks.push(applied);
  }
  for (const track of tracks) {
    const child = inventory.childOf(track);
    const ownerReferences = child && !child.status.applied?.protected ? [referenceTo(child)] : [];
    inventory.replaceTrack(track, { ...track, meta: { ...track.meta, ownerReferences } });
  }
  return { inventory, secrets };
}

async function compare(environment: RenderEnvironment, request: Request, flags: BaseFlags): Promise<Report> {
  const { checkout, base } = request;
  const setup = await setUp(environment, request);
  const { revisions, roots, locality } = setup;
  const installed = await revisions.base.tree(roots.base.map(({ track }) => track));
  const rendered = await revisions.head.tree(
    roots.head.map(({ track }) => track),
    installed,
  );
  const changedPaths = await environment.sources.changedPaths(
    revisions.base.snapshot.commit,
    revisions.head.snapshot,
  );
  const pairs = new Pairs(installed, rendered, { ...setup, changedPaths });

  const both = [...installed, ...rendered];
  const catalog = withGuessedKinds(new Declarations(both).extend(BUILT_IN), both);
  const scopeOf = (track: Track) => scopeFor(track, new Inventory([]), flags);
  const declarations = new Declarations(rendered);
  // Two clusters may have objects of one name, so each is planned by itself.
  async function compareIn(place: string) {
    const { inventory, secrets } = await asIfApplied(treeIn(place, pairs.base), catalog, scopeOf);
    const namespaces = new Set(
      [...inventory.children.values()].map(({ identity }) =>
        identity?.kind === 'Namespace' ? identity.name : identity?.namespace,
      ),
    );
    const counterpart = manifestCounterpart({
      beforeFrom: 'base',
      secrets,
      autoscaled: declarations.autoscaled,
      hasNamespace: (name) => Promise.resolve(namespaces.has(name)),
    });
    const places = new Map(pairs.base.map((node) => [node.track.key, placeKeyOf(node)]));
    return compareTracks(
      withTracks(treeIn(place, pairs.head).tree, ({ track }) => asApplied(track, inventory)),
      {
        inventory,
        catalog,
        scopeOf,
        renderOther: async (other) => (await revisions.head.filesOf(other, declarations)).rendering,
        counterpartOf: () => Promise.resolve(counterpart),
        isUnchanged: (node) => pairs.isUnchanged(node) && places.get(node.track.key) === place,
      },
    );
  }
  const results = (await inParallel([...new Set(pairs.head.map(placeKeyOf))], compareIn, 1)).flat();

  const focus = roots.focus && focusOn(roots.focus, both, catalog);
  const shown = focus?.inside ?? both;
  const report = reportOn({
    results,
    isAffected: (node) => pairs.isAffected(node),
    hiddenValues: both.flatMap(({ track }) => track.hiddenValues ?? []),
    narrow: focus?.narrow,
  });
  const behind = `${flags.base} has commits that the working tree lacks, and their changes show as undone: merge it, or pass --base ${flags.base}...`;
  return {
    ...report,
    comparison: 'revisions',
    revision: undefined,
    base,
    changes: [...changesToRoots(roots, both), ...report.changes],
    notCompared: [...report.notCompared, ...pairs.removedUnread(shown)],
    encryptedFiles: await changedEncryptedFiles(
      checkout,
      base,
      changedPaths,
      shown.filter(({ track }) => followsChange(locality, track)),
    ),
    notes: [
      ...((await checkout.isBehind(base)) ? [behind] : []),
      ...locality.notes,
      ...roots.notes,
      ...report.notes,
    ],
  };
}

/** @param text A file, a folder or a track's name. Unset, every root track of the checkout. */
export async function compareWithBase(text: string | undefined, flags: BaseFlags): Promise<Report> {
  const checkout = await Checkout.at(flags.path ?? '.');
  const request = { text, flags, checkout, base: await checkout.resolveBase(flags.base) };
  return withRenderEnvironment({ referenced: () => Promise.resolve(undefined) }, flags, (environment) =>
    compare(environment, request, flags),
  );
}
