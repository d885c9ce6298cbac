// Argo CD's objects. A field that is listed and never read has no effect here. Any other is reported.
import * as z from 'zod';
import { droppedFields } from '../../../internal/json-path.ts';
import {
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  mapValues,
  objectAt,
  stringAt,
} from '../../../internal/json.ts';
import { withoutNulls } from '../manifests.ts';
import { Notes } from '../notes.ts';

export const ARGO_GROUP = 'argoproj.io';
export const IMAGE_UPDATER = { group: 'argocd-image-updater.argoproj.io', kind: 'ImageUpdater' };
export const SKIP_RECONCILE = 'argocd.argoproj.io/skip-reconcile';
/** In the text of a file that declares an Application or an ApplicationSet. */
export const UNIT_KIND = /\bkind"?: *["']?Application(Set)?\b/;
export const isApplicationOrSet = ({ group, kind }: { group: string; kind: string }) =>
  group === ARGO_GROUP && /^Application(Set)?$/.test(kind);
export const IN_CLUSTER = { server: 'https://kubernetes.default.svc', name: 'in-cluster' };

const text = z.string();
const flag = z.boolean();
const texts = z.array(text);
const labels = z.record(text, text);
const mapping = z.custom<JsonObject>(isObject);
const mappings = z.array(mapping);
const some = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).partial();

const helm = some({
  releaseName: text,
  valueFiles: texts,
  ignoreMissingValueFiles: flag,
  values: text,
  valuesObject: mapping,
  parameters: z.array(some({ name: text, value: text, forceString: flag })),
  fileParameters: mappings,
  namespace: text,
  version: text,
  kubeVersion: text,
  apiVersions: texts,
  passCredentials: flag,
  skipCrds: flag,
  skipTests: flag,
  skipSchemaValidation: flag,
});

const kustomize = some({
  images: texts,
  patches: mappings,
  components: texts,
  ignoreMissingComponents: flag,
  namespace: text,
  replicas: z.array(z.object({ name: text, count: z.union([z.number(), text]) })),
  namePrefix: text,
  nameSuffix: text,
  commonLabels: labels,
  forceCommonLabels: flag,
  labelWithoutSelector: flag,
  labelIncludeTemplates: flag,
  commonAnnotations: labels,
  forceCommonAnnotations: flag,
  commonAnnotationsEnvsubst: flag,
  version: text,
  kubeVersion: text,
  apiVersions: texts,
});

const variables = z.array(z.object({ name: text, value: text, code: flag.optional() }));
const jsonnet = some({ extVars: variables, tlas: variables, libs: texts });

export const source = some({
  name: text,
  path: text,
  targetRevision: text,
  chart: text,
  ref: text,
  helm,
  kustomize,
  directory: some({ recurse: flag, include: text, exclude: text, jsonnet }),
  plugin: mapping,
}).extend({ repoURL: text });
export type Source = z.infer<typeof source>;

export const ignoreRule = some({
  group: text,
  kind: text,
  name: text,
  namespace: text,
  jsonPointers: texts,
  jqPathExpressions: texts,
  managedFieldsManagers: texts,
});
export type IgnoreRule = z.infer<typeof ignoreRule>;

const destination = some({ server: text, name: text, namespace: text });

export const applicationSpec = some({
  project: text,
  source,
  sources: z.array(source).max(64),
  sourceHydrator: mapping,
  syncPolicy: some({
    automated: some({ enabled: flag, prune: flag, selfHeal: flag, allowEmpty: flag }),
    syncOptions: texts,
    retry: mapping,
    managedNamespaceMetadata: some({ labels, annotations: labels }),
  }),
  ignoreDifferences: z.array(ignoreRule),
  info: mappings,
  revisionHistoryLimit: z.number(),
}).extend({ destination });

export interface Application {
  namespace: string;
  name: string;
  labels?: Record<string, string> | undefined;
  annotations: Record<string, string>;
  spec: z.infer<typeof applicationSpec>;
  status: Json | undefined;
}

const kindRules = z.array(some({ group: text, kind: text, name: text }));

export const projectSpec = some({
  sourceRepos: texts,
  sourceNamespaces: texts,
  destinations: z.array(destination),
  destinationServiceAccounts: z.array(some({ server: text, namespace: text, defaultServiceAccount: text })),
  clusterResourceWhitelist: kindRules,
  clusterResourceBlacklist: kindRules,
  namespaceResourceWhitelist: kindRules,
  namespaceResourceBlacklist: kindRules,
  syncWindows: z.array(
    some({
      applications: texts,
      namespaces: texts,
      clusters: texts,
      andOperator: flag,
      timeZone: text,
      manualSync: flag,
      syncOverrun: flag,
      description: text,
    }).extend({ kind: z.enum(['allow', 'deny']), schedule: text, duration: text }),
  ),
  signatureKeys: mappings,
  sourceIntegrity: mapping,
  roles: z.array(
    some({ name: text, description: text, policies: texts, groups: texts, jwtTokens: mappings }),
  ),
  orphanedResources: mapping,
  permitOnlyProjectScopedClusters: flag,
  description: text,
});
export type Project = z.infer<typeof projectSpec>;

const globs = z.array(z.object({ path: text, exclude: flag.optional() }));

const secretKey = z.object({ secretName: text, key: text });
const gitHost = some({
  api: text,
  organization: text,
  owner: text,
  project: text,
  repo: text,
  labels: texts,
  pullRequestState: text,
  tokenRef: secretKey,
  bearerToken: some({ tokenRef: secretKey }),
  basicAuth: some({ username: text, passwordRef: secretKey }),
  appSecretName: text,
  insecure: flag,
  caRef: z.object({ configMapName: text, key: text }),
});

export const generator = some({
  list: some({ elements: mappings, elementsYaml: text, template: mapping }),
  git: some({
    revision: text,
    directories: globs,
    files: globs,
    pathParamPrefix: text,
    values: labels,
    template: mapping,
    requeueAfterSeconds: z.number(),
  }).extend({ repoURL: text }),
  matrix: some({ generators: mappings, template: mapping }),
  clusters: some({ selector: mapping, values: labels, template: mapping }),
  merge: mapping,
  scmProvider: mapping,
  pullRequest: some({
    github: gitHost,
    gitlab: gitHost,
    gitea: gitHost,
    bitbucket: gitHost,
    bitbucketServer: gitHost,
    azuredevops: gitHost,
    filters: z.array(labels),
    requeueAfterSeconds: z.number(),
    continueOnRepoNotFoundError: flag,
    values: labels,
    template: mapping,
  }),
  clusterDecisionResource: mapping,
  plugin: mapping,
  selector: mapping,
});
export type Generator = z.infer<typeof generator>;

export const setSpec = some({
  goTemplate: flag,
  goTemplateOptions: texts,
  templatePatch: text,
  syncPolicy: some({ preserveResourcesOnDeletion: flag, applicationsSync: text }),
  strategy: some({
    type: text,
    deletionOrder: text,
    rollingSync: some({
      steps: z.array(some({ matchExpressions: mappings, maxUpdate: z.union([z.number(), text]) })).max(64),
    }),
  }),
  preservedFields: mapping,
  ignoreApplicationDifferences: mappings,
  applyNestedSelectors: flag,
}).extend({ generators: z.array(generator).max(64), template: mapping });
export type SetSpec = z.infer<typeof setSpec>;

/** In a checkout, a label may be a number. That is no reason to stop. */
export const textsAt = (object: JsonObject, field: 'labels' | 'annotations') =>
  mapValues(objectAt(object, 'metadata', field), (value) => stringAt(value) ?? canonicalJson(value ?? ''));

/** Undefined where the value has another shape. That is a fault, and so is a field that the schema lacks. */
export function read<T extends JsonObject>(
  schema: z.ZodType<T>,
  value: Json | undefined,
  field: string,
  notes: Notes,
): T | undefined {
  const written = withoutNulls(value ?? {}, 'valuesObject');
  const { data, error } = schema.safeParse(written);
  for (const { path, message } of error?.issues ?? [])
    notes.fault(`${[field, ...path.map(String)].join('.')} cannot be read (${message}): correct it`);
  for (const unknown of droppedFields(written, data, field))
    notes.fault(`${unknown} is not known to gittrack: check that the track does without it`);
  return data;
}

const metadata = z.object({ name: text.min(1), annotations: labels.nullish() });

export function readApplication(
  object: JsonObject,
  namespace: string,
  notes: Notes,
): Application | undefined {
  const spec = read(applicationSpec, object.spec, 'spec', notes);
  const meta = metadata.safeParse(object.metadata).data;
  if (!meta) notes.fault('metadata needs a name, and only text in its annotations: correct it');
  return (
    spec &&
    meta && {
      namespace,
      name: meta.name,
      labels: textsAt(object, 'labels'),
      annotations: meta.annotations ?? {},
      spec,
      status: object.status,
    }
  );
}
