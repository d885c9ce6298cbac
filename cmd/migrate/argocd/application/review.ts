// Renders a converted source, and reports what only its objects can show.
import { describe, type Identity, idOf, Unavailable } from '../../../../controllers/engine/index.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { type Json, type JsonObject, listAt, stringAt } from '../../../../internal/json.ts';
import { readableDocuments } from '../../../../internal/render/manifests/yaml.ts';
import { formatNotice } from '../../../../internal/render/notices.ts';
import { firstFew, matchesWildcards, truncate } from '../../../../internal/text.ts';
import { leavingOut } from '../../manifests.ts';
import { declaredInRendering, declaredWithoutRendering } from './app-of-apps.ts';
import { type Content, contentsOf, isOfArgo, withoutArgo } from './contents.ts';
import type { Job } from '../job.ts';
import { reportHelmCharts } from '../source/helm-charts.ts';
import type { ConvertedSource } from '../source/source.ts';
import { RECREATE } from './sync-policy.ts';
import { installsArgo } from './unrendered-files.ts';

export interface ReviewedSource extends ConvertedSource {
  /** Unset where it cannot be rendered here. */
  contents: Content[] | undefined;
  /** Argo CD's own objects among them, or where it cannot be rendered, the Applications in the status. */
  declared: Content[];
  /** They leave out what the track must not apply. */
  patches: JsonObject[];
}

async function unrendered(
  job: Job,
  converted: ConvertedSource,
  why: string,
  known: Content[],
): Promise<ReviewedSource> {
  const { source, field, spec, files } = converted;
  const isArgo = files && !source.chart && (await installsArgo(files, spec));
  const text = `${field} was not rendered, as ${truncate(why, 300)}`;
  const { declared, mayBeMore } = await declaredWithoutRendering(job, converted, known);
  if (mayBeMore) job.notes.fault(`${text}, so the Applications in it were not found: convert on the cluster`);
  else if (job.repositories.fetches || !source.chart)
    job.notes.remark(`${text}. The take-over will check it`);
  if (source.helm?.skipCrds)
    job.notes.fault(
      `${field}.helm.skipCrds needs the names of the chart's CRDs: convert on the cluster, or delete them with kustomize.patches`,
    );
  if (isArgo) job.notes.remark('it installs Argo CD, whose own objects the track leaves out');
  return {
    ...converted,
    contents: undefined,
    declared,
    patches: withoutArgo(isArgo || mayBeMore ? undefined : [...known, ...declared]),
  };
}

/** @param known What the Application's status lists. */
export async function review(
  job: Job,
  converted: ConvertedSource,
  known: Content[],
): Promise<ReviewedSource> {
  const { source, field, spec, files, folder } = converted;
  const hasNoFolder = files && !folder && !source.chart;
  if (job.isTemplate || source.plugin || hasNoFolder)
    return { ...converted, contents: undefined, declared: [], patches: [] };
  const rendering = await job.repositories.render({
    ...spec,
    defaultNamespace: job.app.spec.destination.namespace || undefined,
  });
  const whole = rendering instanceof Unavailable || rendering.problems.length > 0 ? undefined : rendering;
  if (converted.type === 'Kustomize' && (!whole || whole.charts))
    await reportHelmCharts(job, converted, whole);
  if (rendering instanceof Unavailable) return unrendered(job, converted, rendering.message, known);
  const [problem] = rendering.problems.map(formatNotice);
  // A chart may work once it sees the cluster.
  if (problem && rendering.charts)
    return unrendered(job, converted, `with no cluster it gives: ${problem}`, known);
  if (problem) job.notes.fault(`${field} does not render (${problem}): correct the files, or the track`);

  const contents = contentsOf(job, rendering.manifests);
  const crds = source.helm?.skipCrds ? rendering.manifests.filter(({ isChartCrd }) => isChartCrd) : [];
  return {
    ...converted,
    contents: contents.filter((_, index) => !crds.some((crd) => crd === rendering.manifests[index])),
    declared: await declaredInRendering(converted, contents, rendering),
    patches: [
      ...withoutArgo(contents),
      ...(crds.length > 0
        ? [leavingOut({ kind: 'CustomResourceDefinition', name: crds.map(({ name }) => name).join('|') })]
        : []),
    ],
  };
}

function isCoveredBy(rules: Json[], { identity: { group, kind } }: Content): boolean {
  const allows = (rule: Json, field: string, text: string) =>
    listAt(rule, field).length === 0 ||
    listAt(rule, field).some((one) => matchesWildcards(stringAt(one) ?? '', text));
  return rules.some((rule) => allows(rule, 'apiGroups', group) && allows(rule, 'kinds', kind));
}

/** @param known What the Application's status lists. */
export function reportMoves({ notes }: Job, known: Content[], contents: Content[]): void {
  const missingFrom = (others: Content[], some: Content[]) => {
    const ids = new Set(others.map(({ identity }) => idOf(identity)));
    return some.map(({ identity }) => identity).filter((one) => one.namespace && !ids.has(idOf(one)));
  };
  const anywhere = (identity: Identity) => idOf({ ...identity, namespace: undefined });
  const left = new Set(missingFrom(contents, known).map(anywhere));
  const moved = missingFrom(known, contents).filter((identity) => left.has(anywhere(identity)));
  if (moved.length > 0)
    notes.fault(
      `the track would create ${firstFew(moved.map(describe))}, which Argo CD has in another namespace: give that its namespace with a patch`,
    );
}

export function reportOnContents({ argo, notes }: Job, all: Content[]): void {
  const named = (contents: Content[]) => firstFew(contents.map(({ identity }) => describe(identity)));
  const say = (how: 'fault' | 'remark', contents: Content[], text: (names: string) => string) => {
    if (contents.length > 0) notes[how](text(named(contents)));
  };
  const settings = argo.settings();
  const rulesIn = (key: string) => readableDocuments(settings.get(key)).flatMap((rules) => listAt(rules));
  const [excluded, included] = [rulesIn('resource.exclusions'), rulesIn('resource.inclusions')];
  const contents = all.filter((content) => !isOfArgo(content));
  const withOption = (option: RegExp) =>
    contents.filter(({ object }) =>
      option.test(stringAt(object, 'metadata', 'annotations', 'argocd.argoproj.io/sync-options') ?? ''),
    );

  say('remark', all.filter(isOfArgo), (names) => `the track leaves out Argo CD's own objects: ${names}`);
  say(
    'fault',
    contents.filter(
      (one) => isCoveredBy(excluded, one) || (included.length > 0 && !isCoveredBy(included, one)),
    ),
    (names) =>
      `argocd-cm keeps Argo CD from applying ${names}, and the track would: delete them from Git, or accept that`,
  );
  say(
    'fault',
    groupBy(
      contents.filter(({ isHook }) => !isHook),
      ({ identity }) => idOf(identity),
    ).flatMap(([first, other]) => (other ? first : [])),
    (names) => `it declares ${names} twice, where Argo CD took the last: remove the other`,
  );
  say(
    'remark',
    withOption(/(Replace|Force)=true/),
    (names) => `Replace and Force on ${names} have no effect: ${RECREATE}`,
  );
  say(
    'remark',
    withOption(/(Prune|Delete)=confirm/),
    (names) => `Prune=confirm and Delete=confirm do not protect ${names}: write Prune=false`,
  );
  say(
    'remark',
    contents.filter(({ identity: { group, kind } }) =>
      settings.has(`resource.customizations.health.${group}_${kind}`),
    ),
    (names) => `argocd-cm has Lua for the health of ${names}: write it as healthChecks`,
  );
  say(
    'remark',
    contents.filter(({ identity: { group, kind } }) =>
      settings.get('resource.customizations')?.includes(`${group}/${kind}:`),
    ),
    (names) =>
      `resource.customizations in argocd-cm is about ${names}: write it as healthChecks or ignoreFields`,
  );
}
