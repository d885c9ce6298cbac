import { pinOf, type Track } from '../../../../controllers/engine/index.ts';
import { digest } from '../../../../internal/text.ts';
import { getTrack } from '../../../shared/reading/tracks.ts';
import type { Preview } from '../../previews/preview.ts';
import type { Comparison, Outcome, Plan } from '../../protocol/plans.ts';
import type { Action, ConfirmRequest, PlanRequest, TrackRef } from '../../protocol/requests.ts';
import { type Context, contextNamed } from '../live/contexts.ts';
import { type Draft, DRAFTS, warningsOfDistance } from './drafts.ts';
import { forbiddenActions, refusalsOf, rightsTo } from './refusals.ts';

const DELETING = ['prune', 'recreate', 'unknown'];
/** Messages link to these plans, for a whole team to read. They show no more than the track's diff. */
const OPEN_TO_READERS: Action[] = ['approve', 'approve-prune'];

/** Two digests: of the plan without the lines that it adds, and of those lines. */
function idOf(
  track: Track,
  { title, text, items, subject, report }: Draft,
  comparison: Comparison | undefined,
): string {
  const changes = (sign: string) =>
    comparison?.changes.map(({ action, object, lines }) => [
      action,
      object,
      lines.filter((line) => line.startsWith(sign)),
    ]);
  const { uid, generation } = track.meta;
  const outline = [
    uid,
    generation,
    pinOf(track),
    title,
    text,
    items,
    subject,
    report?.revision,
    changes('-'),
  ];
  return [outline, [changes('+')]].map((part) => digest(JSON.stringify(part))).join('.');
}

const shown = ({ revision, outlook, ...comparison }: Preview): Comparison => comparison;

const outlineOf = (id: string) => id.split('.')[0];

/** Shows what an action would do, and does it only while that still holds. It remembers nothing. */
export class Planner {
  constructor(private readonly contexts: Context[]) {}

  async diff(ref: TrackRef): Promise<Comparison> {
    const { cluster, track } = await this.#find(ref);
    return shown(await cluster.preview(track, { of: 'tree' }));
  }

  async plan(request: PlanRequest): Promise<Plan> {
    return (await this.#draft(request)).plan;
  }

  async confirm(request: ConfirmRequest): Promise<Outcome> {
    const { plan, draft, cluster, track } = await this.#draft(request);
    if (plan.forbidden) throw new Error(plan.forbidden);
    // A dry run or a chart may make up a value anew each time, and such a plan could never be confirmed.
    const differsByChance = async () =>
      outlineOf(plan.id) === outlineOf(request.plan) && (await this.#addsOtherLinesAgain(request, plan));
    if (plan.id !== request.plan && !(await differsByChance())) return { changed: plan };
    await draft.perform();
    cluster.record?.(track, request.action, draft.done);
    return { done: draft.done };
  }

  async #addsOtherLinesAgain(request: PlanRequest, { id }: Plan): Promise<boolean> {
    const again = await this.plan(request);
    return again.id !== id && outlineOf(again.id) === outlineOf(id);
  }

  async #find({ context, namespace, name }: TrackRef) {
    const found = contextNamed(this.contexts, context);
    const cluster = { ...found, namespace: namespace ?? found.namespace };
    return { cluster, track: await getTrack(cluster, namespace ? name : `cluster/${name}`) };
  }

  async #draft({ track: ref, action, to }: PlanRequest) {
    const { cluster, track } = await this.#find(ref);
    const forbidden = forbiddenActions(track, await rightsTo(cluster, ref))[action];
    if (forbidden && !OPEN_TO_READERS.includes(action)) throw new Error(forbidden);
    // A revision that is named need not have been healthy.
    const refusal = action === 'rollback' && to ? undefined : refusalsOf(track)[action];
    if (refusal) throw new Error(refusal);
    const draft = await DRAFTS[action]({ cluster, track, to });
    const { title, text, confirm, items = [], warnings = [], notes = [], report, deletes = false } = draft;
    const comparison = report && shown(report);
    const plan: Plan = {
      id: idOf(track, draft, comparison),
      title,
      text,
      items,
      warnings: [...warningsOfDistance(track), ...warnings],
      comparison,
      notes: notes.filter((note) => typeof note === 'string'),
      confirm,
      forbidden,
      deletes: deletes || (report?.changes.some((change) => DELETING.includes(change.action)) ?? false),
    };
    return { plan, draft, cluster, track };
  }
}
