import { pinOf } from '../../../../controllers/core/revisions/rollback.ts';
import type { Track } from '../../../../controllers/core/model/model.ts';
import { digest } from '../../../../internal/text.ts';
import { compareTreeWithCluster } from '../../../diff/compare.ts';
import type { FetchFlags } from '../../../shared/rendering.ts';
import { getTrack } from '../../../shared/tracks.ts';
import type { Comparison, Outcome, Plan } from '../../protocol/plans.ts';
import type { ConfirmRequest, PlanRequest, TrackRef } from '../../protocol/requests.ts';
import { type Context, contextNamed } from '../live/contexts.ts';
import { comparisonOf } from './comparison.ts';
import { type Draft, DRAFTS } from './drafts.ts';
import { mayChange, notAllowed, refusalsOf } from './refusals.ts';

const DELETING = ['prune', 'recreate', 'unknown'];

/**
 * The added lines are left out, since a dry run and a chart make up some values anew each time. The revision and the
 * track's generation stand for them.
 */
function idOf(
  track: Track,
  { title, text, items, subject, report }: Draft,
  comparison: Comparison | undefined,
) {
  const changes = comparison?.changes.map(({ action, object, lines }) => [
    action,
    object,
    lines.filter((line) => line.startsWith('-')),
  ]);
  const { uid, generation } = track.meta;
  return digest(
    JSON.stringify([uid, generation, pinOf(track), title, text, items, subject, report?.revision, changes]),
  );
}

/** Shows what an action would do, and does it only while that still holds. It remembers nothing. */
export class Planner {
  constructor(
    private readonly contexts: Context[],
    private readonly flags: FetchFlags,
  ) {}

  async diff(ref: TrackRef): Promise<Comparison> {
    const { cluster, track } = await this.#find(ref);
    return comparisonOf(await compareTreeWithCluster(cluster, track, this.flags));
  }

  async plan(request: PlanRequest): Promise<Plan> {
    return (await this.#draft(request)).plan;
  }

  async confirm(request: ConfirmRequest): Promise<Outcome> {
    const { plan, draft } = await this.#draft(request);
    if (plan.id !== request.plan) return { changed: plan };
    await draft.perform();
    return { done: draft.done };
  }

  async #find({ context, namespace, name }: TrackRef) {
    const found = contextNamed(this.contexts, context);
    const cluster = { ...found, namespace: namespace ?? found.namespace };
    return { cluster, track: await getTrack(cluster, namespace ? name : `cluster/${name}`) };
  }

  async #draft({ track: ref, action, to }: PlanRequest): Promise<{ plan: Plan; draft: Draft }> {
    const { cluster, track } = await this.#find(ref);
    if (!(await mayChange(cluster, ref))) throw new Error(notAllowed(ref));
    // A revision that is named need not have been healthy.
    const refusal = action === 'rollback' && to ? undefined : refusalsOf(track)[action];
    if (refusal) throw new Error(refusal);
    const draft = await DRAFTS[action]({ cluster, track, flags: this.flags, to });
    const { title, text, confirm, items = [], notes = [], report, deletes = false } = draft;
    const comparison = report && comparisonOf(report);
    const plan = {
      id: idOf(track, draft, comparison),
      title,
      text,
      items,
      comparison,
      notes: notes.filter((note) => typeof note === 'string'),
      confirm,
      deletes: deletes || (report?.changes.some((change) => DELETING.includes(change.action)) ?? false),
    };
    return { plan, draft };
  }
}
