// Makes one report of what several tracks would do.
import { posix } from 'node:path';
import {
  describe,
  followSameReference,
  identityOf,
  idOf,
  mayOwn,
  titleOf,
} from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { redact } from '../../../internal/redact.ts';
import { firstFew } from '../../../internal/text.ts';
import type { Change, Findings, NotCompared, Report, Restart } from '../findings.ts';
import type { Files } from '../tree/files.ts';
import { isBelow, type TrackNode } from '../tree/walk.ts';
import type { Counterpart } from './counterpart.ts';
import { whyRestart } from './restarts.ts';

export interface TrackFindings extends Findings {
  node: TrackNode;
  /** Unset for a track that was not planned. */
  counterpart: Counterpart | undefined;
}

export interface ReportInput {
  results: TrackFindings[];
  /** Whether the change may concern a track that cannot be read, or not wholly. */
  isAffected: (node: TrackNode) => boolean;
  /** Values that came from Secrets into the specs of tracks, and so may be in any of their objects. */
  hiddenValues: string[];
  /** The results to tell of. Unset, all. */
  narrow?: ((results: TrackFindings[]) => TrackFindings[]) | undefined;
}

const isDeletion = ({ action }: Change) => action === 'prune' || action === 'hold';

/** A move shows in the plans of both its tracks, and is told once. */
function withMovesJoined(results: TrackFindings[]): TrackFindings[] {
  const all = results.flatMap(({ changes }) => changes);
  const byId = (wanted: (change: Change) => boolean) =>
    new Map(all.filter(wanted).map((change) => [idOf(change.identity), change]));
  const handed = byId(({ action }) => action === 'hand over');
  const adopted = byId(({ action }) => action === 'adopt');
  const deleted = byId(isDeletion);
  const join = (change: Change): Change | [] => {
    const id = idOf(change.identity);
    const arrival = adopted.get(id);
    if (change.action === 'hand over' && arrival)
      return { ...arrival, action: 'hand over', note: change.note, track: change.track };
    if (change !== arrival) return change;
    if (handed.has(id)) return [];
    const note = 'it may be deleted first, because its two tracks do not follow the same reference';
    return deleted.has(id) ? { ...change, action: 'create', note, before: undefined } : change;
  };
  return results.map((result) => ({ ...result, changes: result.changes.flatMap(join) }));
}

function newlyUnnamed({ unnamed, earlier }: Files): string[] {
  const known = new Set(earlier?.unnamed.map(({ name }) => name));
  return [...new Set(unnamed.filter(({ name }) => !known.has(name)).map(({ file }) => file))];
}

/** No plan has these, since they have no names. A file that is only renamed keeps its cipher text. */
function droppedUnnamed({ track, files: { unnamed, earlier, failure, rendering } }: TrackNode): Change[] {
  if (failure !== undefined || rendering.problems.length > 0) return [];
  const note = 'its name is encrypted. It is deleted, unless another file declares it now';
  return groupBy(earlier?.unnamed ?? [], ({ file }) => file)
    .filter(
      (group) =>
        group.length >
        unnamed.filter(({ file, name }) => file === group[0].file || group.some((old) => old.name === name))
          .length,
    )
    .map(([{ apiVersion, kind, file }]) => ({
      action: 'unknown',
      identity: identityOf(apiVersion, kind, undefined, posix.basename(file)),
      track: titleOf(track),
      file,
      note,
    }));
}

/** What cannot be read here may declare an object that seems to go. */
function withDoubts(result: TrackFindings, unread: TrackNode[]): TrackFindings {
  const { node } = result;
  const near = unread.filter((other) => followSameReference(other.track, node.track) || isBelow(other, node));
  const changes = result.changes.map((change): Change => {
    const places = (isDeletion(change) ? near : [])
      .filter(({ track }) => mayOwn(track, change.identity.namespace))
      .flatMap(({ track, files }) => (files.failure === undefined ? newlyUnnamed(files) : titleOf(track)));
    const note = `it is deleted unless ${firstFew(places)} declares it now, which cannot be told here`;
    return places.length > 0 ? { ...change, action: 'unknown', note, before: undefined } : change;
  });
  return { ...result, changes: [...changes, ...droppedUnnamed(node)] };
}

function restartsIn({ changes, node, counterpart }: TrackFindings): Restart[] {
  const track = titleOf(node.track);
  const byChanges = changes.flatMap(({ identity, ...change }) => {
    const reason = whyRestart(identity, change);
    return reason ? { identity, track, reason } : [];
  });
  const byCharts = (counterpart ? node.files.regenerated : [])
    .filter(({ identity, ...sides }) => whyRestart(identity, { action: 'update', ...sides }))
    .filter(({ identity }) => !byChanges.some((other) => idOf(other.identity) === idOf(identity)))
    .map(({ identity }) => ({
      identity,
      track,
      reason: 'the chart gives its pods a new value at each upgrade',
    }));
  return [...byChanges, ...byCharts];
}

function notComparedIn(
  { node, counterpart }: TrackFindings,
  isAffected: ReportInput['isAffected'],
): NotCompared[] {
  const [track, { failure }] = [titleOf(node.track), node.files];
  if (failure !== undefined) return [{ track, reason: failure, isAffected: isAffected(node) }];
  const secrets = firstFew(counterpart?.unreadSecrets.toSorted() ?? []);
  const reason = `the values of ${secrets} are not known, in the cluster or at the applied commit`;
  return secrets ? [{ track, reason, isAffected: true }] : [];
}

function notesOf({ notes, node: { files }, counterpart }: TrackFindings): string[] {
  const regenerated = firstFew(files.regenerated.map(({ identity }) => describe(identity)));
  if (!counterpart) return notes;
  return [
    ...notes,
    ...files.notes,
    ...(regenerated
      ? [
          `the upgrade replaces what the chart has generated with new values in ${regenerated}, which are not shown`,
        ]
      : []),
  ];
}

export function reportOn(input: ReportInput): Omit<Report, 'comparison' | 'revision' | 'encryptedFiles'> {
  const { isAffected, hiddenValues, narrow = (all: TrackFindings[]) => all } = input;
  const unread = input.results
    .map(({ node }) => node)
    .filter((node) =>
      node.files.failure === undefined ? newlyUnnamed(node.files).length > 0 : isAffected(node),
    );
  const results = narrow(withMovesJoined(input.results).map((result) => withDoubts(result, unread)));
  const isSoleRoot = (node: TrackNode) =>
    !node.parent && input.results.every((other) => other.node === node || other.node.parent);
  const said = (messagesOf: (result: TrackFindings) => string[]) =>
    results.flatMap((result) => {
      const prefix = isSoleRoot(result.node) ? '' : `${titleOf(result.node.track)}: `;
      return messagesOf(result).map((message) => prefix + redact(message, hiddenValues));
    });
  return {
    tracks: results.map(({ node }) => titleOf(node.track)),
    changes: results.flatMap(({ changes }) => changes),
    restarts: results.flatMap(restartsIn),
    notCompared: results
      .flatMap((result) => notComparedIn(result, isAffected))
      .map((entry) => ({ ...entry, reason: redact(entry.reason, hiddenValues) })),
    errors: said(({ errors }) => errors),
    notes: said(notesOf),
    outlook: results.length === 1 ? results[0]?.outlook : undefined,
  };
}
