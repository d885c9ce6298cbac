// Every field of Flux's specs that is known here. docs/switching/from-flux.md says what becomes of each.
import * as z from 'zod';
import { describe } from '../../../../controllers/engine/index.ts';
import { droppedFields } from '../../../../internal/json-path.ts';
import { isObject, type JsonObject } from '../../../../internal/json.ts';
import { firstFew } from '../../../../internal/text.ts';
import { withoutNulls } from '../../manifests.ts';
import type { Notes } from '../../notes.ts';
import type { FluxObject } from './objects.ts';

const text = z.string().optional();
const flag = z.boolean().optional();
const mapping = z.custom<JsonObject>(isObject, 'expected a mapping');
const texts = z.record(z.string(), z.string()).optional();
const listOf = <T extends z.ZodType>(item: T) => z.array(item).default([]);
const named = z.object({ name: z.string() }).optional();
/** Its value makes no difference to a track. */
const noEffect = z.unknown().optional();
/** It has no equivalent in a track, and is reported where it is set. */
const reported = z.unknown().optional();

const reference = z.object({ apiVersion: noEffect, kind: z.string(), name: z.string(), namespace: text });
const dataReference = { kind: z.enum(['ConfigMap', 'Secret']), name: z.string(), optional: flag };
const ignoreRules = listOf(z.object({ paths: z.array(z.string()), target: texts }));
const changes = { patches: listOf(mapping), images: listOf(mapping) };

const commonMetadata = z.object({ labels: texts, annotations: texts }).optional();
const verify = z
  .object({
    matchOIDCIdentity: listOf(z.object({ issuer: z.string(), subject: z.string() })),
    mode: text,
    provider: text,
    secretRef: named,
  })
  .optional();

const unit = z.object({
  commonMetadata,
  dependsOn: listOf(z.object({ name: z.string(), namespace: text, readyExpr: reported })),
  healthCheckExprs: listOf(mapping),
  interval: text,
  kubeConfig: z
    .object({ configMapRef: named, secretRef: z.object({ name: z.string(), key: text }).optional() })
    .optional(),
  serviceAccountName: text,
  suspend: flag,
  targetNamespace: text,
  timeout: text,
});

export const kustomizationSpec = unit.extend({
  ...changes,
  buildMetadata: listOf(z.string()),
  components: listOf(z.string()),
  decryption: z.object({ provider: noEffect, secretRef: named, serviceAccountName: text }).optional(),
  deletionPolicy: text,
  force: flag,
  healthChecks: listOf(reference),
  ignore: ignoreRules,
  ignoreMissingComponents: flag,
  namePrefix: text,
  nameSuffix: text,
  path: text,
  postBuild: z
    .object({ substitute: texts, substituteFrom: listOf(z.object(dataReference)), substituteStrategy: text })
    .optional(),
  prune: flag,
  retryInterval: noEffect,
  sourceRef: reference,
  wait: flag,
});

export const helmChartSpec = z.object({
  chart: z.string(),
  ignoreMissingValuesFiles: flag,
  interval: text,
  reconcileStrategy: text,
  sourceRef: reference,
  suspend: flag,
  valuesFiles: listOf(z.string()),
  verify,
  version: text,
});

const action = z.object({
  crds: text,
  disableHooks: flag,
  disableOpenAPIValidation: noEffect,
  disableSchemaValidation: flag,
  disableTakeOwnership: flag,
  disableWait: flag,
  disableWaitForJobs: flag,
  remediation: z
    .object({
      ignoreTestFailures: noEffect,
      remediateLastFailure: flag,
      retries: z.number().optional(),
      strategy: text,
    })
    .optional(),
  serverSideApply: noEffect,
  strategy: z.object({ name: text, retryInterval: noEffect }).optional(),
  timeout: text,
});

export const helmReleaseSpec = unit.extend({
  chart: z.object({ metadata: noEffect, spec: helmChartSpec }).optional(),
  chartRef: reference.optional(),
  driftDetection: z.object({ mode: text, ignore: ignoreRules }).optional(),
  install: action.extend({ createNamespace: flag, replace: noEffect, skipCRDs: flag }).optional(),
  maxHistory: noEffect,
  persistentClient: noEffect,
  postRenderers: listOf(z.object({ kustomize: z.object(changes).optional() })),
  postRenderStrategy: text,
  releaseName: text,
  rollback: noEffect,
  storageNamespace: text,
  test: z.object({ enable: flag, filters: noEffect, ignoreFailures: noEffect, timeout: noEffect }).optional(),
  uninstall: z
    .object({
      deletionPropagation: text,
      disableHooks: noEffect,
      disableWait: noEffect,
      keepHistory: noEffect,
      timeout: noEffect,
    })
    .optional(),
  upgrade: action
    .extend({ chartNameChangeStrategy: noEffect, cleanupOnFail: noEffect, force: flag, preserveValues: flag })
    .optional(),
  values: mapping.nullish(),
  valuesFrom: listOf(z.object({ ...dataReference, literal: flag, targetPath: text, valuesKey: text })),
  waitStrategy: noEffect,
});

/** The fields of GitRepository, OCIRepository and HelmRepository. */
export const sourceSpec = z.object({
  accessFrom: noEffect,
  certSecretRef: named,
  ignore: text,
  include: listOf(z.unknown()),
  insecure: flag,
  interval: text,
  layerSelector: z.object({ mediaType: text, operation: noEffect }).optional(),
  passCredentials: flag,
  provider: text,
  proxySecretRef: reported,
  recurseSubmodules: noEffect,
  ref: z
    .object({
      branch: text,
      commit: text,
      digest: text,
      name: text,
      semver: text,
      semverFilter: text,
      tag: text,
    })
    .optional(),
  secretRef: named,
  serviceAccountName: text,
  sparseCheckout: listOf(z.string()),
  suspend: flag,
  timeout: noEffect,
  type: noEffect,
  url: z.string(),
  verify,
});

export const alertSpec = z.object({
  eventMetadata: reported,
  eventSeverity: text,
  eventSources: listOf(reference.extend({ matchLabels: texts })),
  exclusionList: reported,
  inclusionList: reported,
  providerRef: z.object({ name: z.string() }),
  summary: reported,
  suspend: flag,
});

export const resourceSetSpec = z.object({
  commonMetadata,
  dependsOn: listOf(mapping),
  inputs: listOf(mapping),
  inputsFrom: listOf(mapping),
  inputStrategy: z.object({ name: text }).optional(),
  resources: listOf(mapping),
  resourcesTemplate: text,
  serviceAccountName: text,
  wait: flag,
});

const order = z.object({ order: text }).optional();
export const imagePolicySpec = z.object({
  digestReflectionPolicy: text,
  filterTags: z.object({ extract: text, pattern: text }).optional(),
  imageRepositoryRef: z.object({ name: z.string(), namespace: text }),
  interval: noEffect,
  policy: z.object({
    alphabetical: order,
    numerical: order,
    semver: z.object({ range: z.string() }).optional(),
  }),
  suspend: flag,
});

export const imageRepositorySpec = sourceSpec
  .pick({
    accessFrom: true,
    certSecretRef: true,
    insecure: true,
    interval: true,
    provider: true,
    secretRef: true,
    serviceAccountName: true,
    suspend: true,
    timeout: true,
  })
  .extend({ exclusionList: listOf(z.string()), image: z.string() });

export type ImagePolicySpec = z.infer<typeof imagePolicySpec>;
export type Reference = z.infer<typeof reference>;
export type UnitSpec = z.infer<typeof unit>;
export type IgnoreRules = z.infer<typeof ignoreRules>;
export type KustomizationSpec = z.infer<typeof kustomizationSpec>;
export type HelmReleaseSpec = z.infer<typeof helmReleaseSpec>;
export type HelmChartSpec = z.infer<typeof helmChartSpec>;
export type SourceSpec = z.infer<typeof sourceSpec>;

export type View = 'actual' | 'written';

/** Undefined where it is not valid, or must not be used. The notes then say why. */
export function readSpec<T>(
  schema: z.ZodType<T>,
  object: FluxObject,
  notes: Notes,
  view: View = 'written',
): T | undefined {
  const about = notes === object.notes ? '' : `${describe(object)}: `;
  const given = withoutNulls(object[view].spec ?? null, 'values');
  const { data, error } = schema.safeParse(given);
  const issues = error?.issues.map(({ path, message }) => `${['spec', ...path].join('.')} (${message})`);
  const problem = object.withheld ?? (issues && `${firstFew(issues)} is not valid: correct it`);
  if (problem) {
    notes.fault(about + problem);
    return undefined;
  }
  const unknown = droppedFields(given, data, 'spec');
  if (unknown.length > 0)
    notes.fault(
      `${about}gittrack does not know ${firstFew(unknown, 10)}: check that the track does the same without`,
    );
  return data;
}
