// Turns a progressive sync into tracks that follow those of the step before.
import { canonicalJson } from '../../../../internal/json.ts';
import { selects } from '../../../../internal/kube/selector.ts';
import { validName } from '../../../../internal/render/generator/parameters.ts';
import { trackNameOf } from '../application/application.ts';
import type { Job, Spec, Step } from '../job.ts';
import type { Application, SetSpec } from '../schemas.ts';

const STEP_LABEL = 'argocd-step';

export const stepOf = (steps: Step[], { labels = {} }: Application) =>
  steps.find(({ expressions }) => selects({ matchExpressions: expressions }, labels));

/** The steps, or why `follow` would not do the same. */
export function stepsOf(job: Job, { strategy }: SetSpec, apps: Application[]): Step[] | string {
  if (strategy?.type !== 'RollingSync') return [];
  const written = strategy.rollingSync?.steps ?? [];
  const sources = apps.flatMap(({ spec }) => spec.sources ?? spec.source ?? []);
  const origins = new Set(
    sources.map(({ repoURL, chart, targetRevision }) =>
      canonicalJson([repoURL, chart ?? '', targetRevision ?? '']),
    ),
  );
  if (origins.size !== 1 || sources.length !== apps.length)
    return 'its Applications are not known to have one repository and revision';
  const indexes = apps.map(({ labels = {} }) => written.findIndex((step) => selects(step, labels)));
  if (indexes.includes(-1)) return 'an Application is in no step';
  const labelsOf = (index: number) => ({ [STEP_LABEL]: `${validName(trackNameOf(job), 60)}-${index + 1}` });
  return written.map(({ matchExpressions = [], maxUpdate = '100%' }, index) => {
    const size = indexes.filter((one) => one === index).length;
    const before = Math.max(-1, ...indexes.filter((one) => one < index));
    const number = Number.parseInt(String(maxUpdate));
    const most = String(maxUpdate).endsWith('%') ? Math.max(1, Math.floor((size * number) / 100)) : number;
    const follow = {
      selector: { matchLabels: labelsOf(before) },
      maxConcurrent: number > 0 && maxUpdate !== '100%' ? most : undefined,
    };
    if (before < 0 && number > 0 && most < size)
      job.notes.remark(
        'maxUpdate of the first step is left out: its tracks follow Git, and change all at once',
      );
    // The set syncs its Applications whatever their own policy says, but for a step that may update none.
    const spec: Spec = {
      approval: number === 0 ? 'Manual' : undefined,
      follow: before < 0 ? undefined : follow,
    };
    return { expressions: matchExpressions, labels: labelsOf(index), spec };
  });
}
