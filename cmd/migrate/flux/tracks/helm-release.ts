// Turns a HelmRelease into a track.
import { SECRET } from '../../../../controllers/engine/index.ts';
import { withValue } from '../../../../internal/json-path.ts';
import { at, type JsonObject, objectAt, stringAt } from '../../../../internal/json.ts';
import { digest } from '../../../../internal/text.ts';
import { type HelmRelease, hideFromHelm, identityIn, objectsIn } from '../../helm/releases.ts';
import { leavingOut, unlessEmpty, valuesSecret } from '../../manifests.ts';
import { Notes } from '../../notes.ts';
import { valuesOfSecrets } from '../../secret-values.ts';
import type { Context } from '../context.ts';
import { type FluxObject, hasFluxKind, isPartOfFlux } from '../read/objects.ts';
import { type HelmReleaseSpec, helmReleaseSpec, readSpec } from '../read/specs.ts';
import { splitAt } from '../read/variables.ts';
import { chartOf } from './chart.ts';
import {
  commonFields,
  commonMetadataPatches,
  type Draft,
  ignoreFieldsOf,
  WITHOUT_FLUX_KINDS,
} from './common.ts';
import { encryptionOf } from './decryption.ts';
import { withGeneratedValues } from './generated-values.ts';

const CHARTS_OF_FLUX = ['flux2', 'flux2-sync', 'flux-operator', 'flux-instance'];
const CRD_KIND = 'CustomResourceDefinition';
const CHART_LABEL = '/spec/template/metadata/labels/helm.sh~1chart';

/** As Flux makes it, and shortens it to Helm's 53 characters. */
function releaseNameOf({ name }: FluxObject, { releaseName, targetNamespace }: HelmReleaseSpec): string {
  const whole = releaseName?.length ? releaseName : targetNamespace ? `${targetNamespace}-${name}` : name;
  return whole.length <= 53 ? whole : `${whole.slice(0, 40)}-${digest(whole).slice(0, 12)}`;
}

function recordOf(object: FluxObject, releases: HelmRelease[]): HelmRelease | undefined {
  const spec = readSpec(helmReleaseSpec, object, new Notes(), 'actual');
  if (spec?.kubeConfig) return undefined;
  const namespace = spec?.storageNamespace ?? object.namespace;
  const name = spec && releaseNameOf(object, spec);
  return releases.find((release) => release.namespace === namespace && release.name === name);
}

function valuesOf(object: FluxObject, spec: HelmReleaseSpec, rendered: JsonObject[]) {
  const { namespace, notes } = object;
  const { plain, secret } = splitAt(
    { ...object, secrets: [...object.secrets, ...valuesOfSecrets(rendered)] },
    'values',
  );
  let inline = { plain, secret };
  for (const { targetPath, optional } of spec.valuesFrom) {
    // In Flux, a targetPath overrides the inline values.
    const path = targetPath
      ?.replace(/\[.*/s, '')
      .split(/(?<!\\)\./)
      .map((step) => step.replaceAll('\\', ''));
    if (!path || at(spec.values, ...path) === undefined) continue;
    if (optional || targetPath?.includes('['))
      notes.fault(
        `spec.valuesFrom overrides the inline value ${path.join('.')}, which in a track wins: move that value to a ConfigMap, and list it first`,
      );
    else {
      const without = (values: JsonObject | undefined) =>
        values && objectAt(withValue(values, path, undefined));
      inline = { plain: without(inline.plain), secret: without(inline.secret) };
    }
  }
  const moved = inline.secret && valuesSecret(namespace, object.name, inline.secret);
  if (moved) notes.remark(moved.note);
  const valuesFrom = [
    ...spec.valuesFrom.map(({ kind, name, valuesKey: key, targetPath, literal, optional }) => ({
      kind,
      name,
      namespace,
      key,
      targetPath,
      parseAs: targetPath && (literal ? 'Text' : 'Set'),
      optional,
    })),
    ...(moved ? [{ kind: SECRET, name: moved.name, namespace }] : []),
  ];
  return {
    helm: { valuesFrom: unlessEmpty(valuesFrom), values: inline.plain },
    secrets: moved && [moved.manifest],
  };
}

const skipsCrds = ({ install = {}, upgrade = {} }: HelmReleaseSpec) =>
  (install.crds === 'Skip' || install.skipCRDs === true) && (upgrade.crds ?? 'Skip') === 'Skip';

function kustomizeOf(
  { notes }: FluxObject,
  spec: HelmReleaseSpec,
  rendered: JsonObject[],
): JsonObject | undefined {
  const { install = {}, upgrade = {} } = spec;
  const steps = spec.postRenderers.flatMap(({ kustomize }) => kustomize ?? []);
  if (
    steps.some(
      ({ images }, index) =>
        images.length > 0 && steps.slice(index + 1).some(({ patches }) => patches.length > 0),
    )
  )
    notes.remark(
      'spec.postRenderers became one step, whose images come after all patches: check that no later patch sets an image',
    );
  if (skipsCrds(spec) && rendered.some(({ kind }) => kind === CRD_KIND))
    notes.fault(
      "spec.install.crds is Skip, but the chart's templates have CRDs too: narrow the patch that leaves CRDs out to those of crds/",
    );
  else if (skipsCrds(spec))
    notes.remark(
      "spec.install.crds became a patch that leaves out all CRDs: narrow it if the chart's templates have some",
    );
  if (Boolean(install.disableHooks) !== Boolean(upgrade.disableHooks))
    notes.fault(
      'disableHooks is set for only one of install and upgrade: leave out those hooks with a patch',
    );
  const patches = unlessEmpty([
    ...steps.flatMap(({ patches }) => patches),
    ...commonMetadataPatches(spec),
    ...(skipsCrds(spec) ? [leavingOut({ kind: CRD_KIND })] : []),
    ...(install.disableHooks && upgrade.disableHooks
      ? [leavingOut({ annotationSelector: 'helm.sh/hook' })]
      : []),
    ...(rendered.some(hasFluxKind) ? [WITHOUT_FLUX_KINDS] : []),
  ]);
  const images = unlessEmpty(steps.flatMap(({ images }) => images));
  return (patches ?? images) && { patches, images };
}

function report({ notes, actual }: FluxObject, spec: HelmReleaseSpec, record: HelmRelease | undefined): void {
  const { install = {}, upgrade = {} } = spec;
  const either = (field: 'disableSchemaValidation' | 'disableTakeOwnership' | 'disableWaitForJobs') =>
    install[field] === true || upgrade[field] === true;
  const remarks: [boolean | undefined, string][] = [
    [
      spec.test?.enable,
      "spec.test has no equivalent, as a track runs no chart's tests: make them PostSync hooks",
    ],
    [
      (spec.driftDetection?.mode ?? 'disabled') === 'disabled',
      'spec.driftDetection is off, but a track undoes changes by hand: list such fields in ignoreFields',
    ],
    [
      upgrade.force,
      'spec.upgrade.force has no equivalent: give an object that cannot be updated the update strategy recreate',
    ],
    [
      upgrade.remediation?.strategy === 'uninstall',
      'spec.upgrade.remediation.strategy has no equivalent, as a track never uninstalls: set rollback: OnFailure',
    ],
    [
      upgrade.crds !== 'CreateReplace' && !skipsCrds(spec),
      "spec.upgrade.crds is not CreateReplace, but a track updates the CRDs in a chart's crds/: to keep them as they are, patch in the update strategy never",
    ],
    [
      spec.postRenderStrategy === 'nohooks',
      "spec.postRenderStrategy is nohooks, but a track's patches reach hooks too: narrow their targets",
    ],
    [
      either('disableSchemaValidation'),
      "disableSchemaValidation has no equivalent: the values must fit the chart's schema",
    ],
    [
      either('disableTakeOwnership'),
      'disableTakeOwnership has no equivalent: a track adopts objects that exist',
    ],
    [
      either('disableWaitForJobs'),
      'disableWaitForJobs has no equivalent: remove wait from the track if a Job never ends',
    ],
  ];
  for (const [applies, text] of remarks) if (applies) notes.remark(text);
  if (upgrade.preserveValues)
    notes.fault(
      'spec.upgrade.preserveValues keeps earlier values: add what helm get values shows to helm.values',
    );
  const status = record?.content?.info.status ?? stringAt(actual, 'status', 'history', '0', 'status');
  if (status !== undefined && status !== 'deployed')
    notes.fault(
      `its release is ${status}, so the cluster may not hold what its values say: let Flux finish, or repair it first`,
    );
}

export async function draftHelmRelease(
  context: Context,
  object: FluxObject,
  releases: HelmRelease[],
): Promise<Draft> {
  const { notes } = object;
  const spec = readSpec(helmReleaseSpec, object, notes);
  if (!spec) return {};
  const found = await chartOf(context, object, spec);
  if (!found) return {};
  if (CHARTS_OF_FLUX.includes(stringAt(found.helm, 'chart', 'name') ?? '')) {
    object.notes = new Notes();
    object.notes.remark('it installs Flux itself, so it gets no track');
    return {};
  }
  const { chart, valuesFrom } = await withGeneratedValues(context, object, found, spec.valuesFrom);
  const { live } = context;
  const record = recordOf(object, releases);
  const rendered = objectsIn(record?.content?.manifest ?? '');
  report(object, spec, record);
  if (chart.hasRevisionInVersion)
    notes.remark(
      "Flux adds a suffix to the chart's version, so ignoreFields keeps the pods' label helm.sh/chart from changing: remove that with the next upgrade",
    );
  const { install = {}, upgrade = {}, driftDetection } = spec;
  const { retries = 0, remediateLastFailure, strategy = 'rollback' } = upgrade.remediation ?? {};
  const rollsBack =
    (retries !== 0 || remediateLastFailure) &&
    strategy === 'rollback' &&
    upgrade.strategy?.name !== 'RetryOnFailure';
  const values = valuesOf(object, { ...spec, valuesFrom }, rendered);
  const namespace = stringAt(object.actual, 'spec', 'targetNamespace') ?? object.namespace;
  return {
    source: chart.source,
    keepsObjects: spec.uninstall?.deletionPropagation === 'orphan',
    secrets: values.secrets,
    encryption: encryptionOf(context, object),
    deployed:
      live && rendered.filter((one) => !isPartOfFlux(one)).map((one) => identityIn(one, namespace, live)),
    stops: record && hideFromHelm(record),
    spec: {
      ...chart.spec,
      defaultNamespace: spec.targetNamespace?.length ? spec.targetNamespace : object.namespace,
      createNamespace: install.createNamespace ? true : undefined,
      wait: (upgrade.disableWait ?? install.disableWait) ? undefined : true,
      timeout: upgrade.timeout ?? spec.timeout ?? install.timeout,
      rollback: rollsBack ? 'OnFailure' : undefined,
      driftPolicy: driftDetection?.mode === 'warn' ? 'Report' : undefined,
      ...commonFields(context, object, spec),
      helm: { ...chart.helm, releaseName: releaseNameOf(object, spec), ...values.helm },
      ignoreFields: unlessEmpty([
        ...ignoreFieldsOf(driftDetection?.ignore ?? [], 'spec.driftDetection.ignore', notes),
        ...(chart.hasRevisionInVersion
          ? [
              {
                paths: [
                  CHART_LABEL,
                  `/spec/jobTemplate${CHART_LABEL}`,
                  '/spec/jobTemplate/metadata/labels/helm.sh~1chart',
                ],
              },
            ]
          : []),
      ]),
      kustomize: kustomizeOf(object, spec, rendered),
    },
  };
}
