// Converts when and how an Application syncs, and which differences it ignores.
import { ignorablePath } from '../../../../controllers/engine/index.ts';
import { formatPointer } from '../../../../internal/json-path.ts';
import { parseObject } from '../../../../internal/render/manifests/yaml.ts';
import { firstFew } from '../../../../internal/text.ts';
import { unlessEmpty } from '../../manifests.ts';
import type { Job, Spec } from '../job.ts';
import { type IgnoreRule, ignoreRule, SKIP_RECONCILE } from '../schemas.ts';

/** gittrack always does these, or has no need of them. */
const NO_EFFECT =
  /^(ServerSideApply|ClientSideApplyMigration|ApplyOutOfSyncOnly|PruneLast|PrunePropagationPolicy|RespectIgnoreDifferences|SkipDryRunOnMissingResource|FailOnSharedResource|CreateNamespace)=|^(Validate|Prune|Delete)=true$|^(Replace|Force|Prune)=false$/;

export const RECREATE =
  'gittrack applies in place. Give an object that must be replaced the update strategy recreate';
const ADVICE = new Map([
  ['Validate=false', 'gittrack refuses an unknown field, so remove any from the manifests'],
  ['Replace=true', RECREATE],
  ['Force=true', RECREATE],
  ['Prune=confirm', 'the track has prune: Never. Use approval: Manual to confirm each change'],
  ['Delete=false', 'to keep the objects when the track goes, use gittrack delete --unmanage'],
  ['Delete=confirm', 'only a large or dangerous deletion waits for approval'],
]);

const GLOBAL_RULE = 'resource.customizations.ignoreDifferences.';
const JQ_STEP = /\.([A-Za-z_]\w*)\??|\.?\["([^"\\]*)"\]\??|\."([^"\\]*)"|\[(\d+)\]\??/g;

/** Undefined for an expression that is more than a path. */
function pointerOf(expression: string): string | undefined {
  if (expression.trim().replace(JQ_STEP, '') !== '') return undefined;
  return formatPointer([...expression.matchAll(JQ_STEP)].map((step) => step.slice(1).join('')));
}

function globalRules({ argo, notes }: Job): [string, IgnoreRule][] {
  return [...argo.settings()].flatMap(([key, text]): [string, IgnoreRule][] => {
    if (!key.startsWith(GLOBAL_RULE)) return [];
    const name = key.slice(GLOBAL_RULE.length);
    const [kind, group = ''] = name === 'all' ? ['*', '*'] : name.split('_').reverse();
    try {
      return [[`${key} in argocd-cm`, { ...ignoreRule.parse(parseObject(text)), group, kind }]];
    } catch {
      notes.remark(`${key} in argocd-cm cannot be read: write its fields in ignoreFields`);
      return [];
    }
  });
}

export function ignoreFieldsOf(job: Job): Spec['ignoreFields'] {
  const { app, notes } = job;
  const own = (app.spec.ignoreDifferences ?? []).map((rule, index): [string, IgnoreRule] => [
    `spec.ignoreDifferences[${index}]`,
    rule,
  ]);
  const rules = [...own, ...globalRules(job)].flatMap(([field, rule]) => {
    const { group = '', kind, name, namespace, jsonPointers = [], jqPathExpressions = [] } = rule;
    const written = [...jsonPointers, ...jqPathExpressions];
    const pointers = [...jsonPointers, ...jqPathExpressions.map(pointerOf)].map((pointer) =>
      pointer && ignorablePath(pointer) ? pointer : undefined,
    );
    const left = [...written.filter((_, index) => !pointers[index]), ...(rule.managedFieldsManagers ?? [])];
    if (left.length > 0)
      notes.remark(
        `of ${field}, ${firstFew(left)} is left out. A field that Git does not declare is left alone anyway: list any other in ignoreFields`,
      );
    const paths = pointers.filter((pointer) => pointer !== undefined);
    const anyAsUnset = (text: string | undefined) => (text === '*' ? undefined : text);
    if (/.\*|\*./.test(group) || /.\*|\*./.test(kind ?? ''))
      notes.remark(
        `${field} has a pattern for the group or kind, which matches nothing here: name each in ignoreFields`,
      );
    const target = {
      group: anyAsUnset(group),
      kind: anyAsUnset(kind),
      name: name || undefined,
      namespace: namespace || undefined,
    };
    return paths.length > 0 ? { target, paths } : [];
  });
  if (
    own.length > 0 &&
    rules.length > 0 &&
    !app.spec.syncPolicy?.syncOptions?.includes('RespectIgnoreDifferences=true')
  )
    notes.remark(
      'spec.ignoreDifferences now holds for a sync too: to change such a field in Git, take it out of ignoreFields',
    );
  return unlessEmpty(rules);
}

export function syncSpec({ app, notes }: Job): Spec {
  const { automated, syncOptions = [] } = app.spec.syncPolicy ?? {};
  for (const option of syncOptions.filter((one) => !NO_EFFECT.test(one)))
    notes.remark(
      `the sync option ${option} has no equivalent: ${ADVICE.get(option) ?? 'check that the track does without it'}`,
    );
  if (Object.keys(app.annotations).some((key) => key.startsWith('notifications.argoproj.io/')))
    notes.remark(
      'the annotations notifications.argoproj.io/* are not converted: set notify on the track, with a Secret for each receiver',
    );

  const { prune, selfHeal, allowEmpty } = automated?.enabled === false ? {} : (automated ?? {});
  if (prune && allowEmpty)
    notes.remark(
      'spec.syncPolicy.automated.allowEmpty is left out: to prune everything with no approval, set prune: Always',
    );
  return {
    createNamespace: syncOptions.includes('CreateNamespace=true') || undefined,
    approval: automated && automated.enabled !== false ? undefined : 'Manual',
    prune:
      prune && !syncOptions.some((option) => /^Prune=(false|confirm)$/.test(option)) ? undefined : 'Never',
    driftPolicy: selfHeal ? undefined : 'Report',
    suspend: app.annotations[SKIP_RECONCILE] === 'true' || undefined,
  };
}
