// Converts a source's helm options.
import { posix } from 'node:path';
import type { Path } from '../../../../internal/json-path.ts';
import { type Json, listAt, objectAt } from '../../../../internal/json.ts';
import { assignmentsOfParameter, integersOf } from '../../../../internal/render/helm/set-syntax.ts';
import { parseObject } from '../../../../internal/render/manifests/yaml.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import { messageOf } from '../../../../internal/text.ts';
import { unlessEmpty } from '../../manifests.ts';
import type { Job, Spec } from '../job.ts';
import { hasPlaceholder } from '../set/template.ts';
import { withBuildEnvironment } from './build-environment.ts';
import type { Place } from './place.ts';

const RELEASE_NAME_LENGTH = 53;

function withSet(earlier: Json | undefined, [step, ...rest]: Path, value: Json): Json {
  if (step === undefined) return value;
  if (typeof step === 'string') {
    const object = objectAt(earlier);
    return { ...object, [step]: withSet(object[step], rest, value) };
  }
  const list = listAt(earlier);
  return Array.from({ length: Math.max(list.length, step + 1) }, (_, index) =>
    index === step ? withSet(list[index], rest, value) : (list[index] ?? null),
  );
}

function valuesOf(
  job: Job,
  { source, field }: Place,
): Pick<NonNullable<Spec['helm']>, 'values' | 'parameters'> {
  const { values = '', valuesObject, parameters = [], valueFiles = [] } = source.helm ?? {};
  try {
    let all: Json = valuesObject ?? (/^\s*[^#\s]/m.test(values) ? parseObject(values) : {});
    const typed = new Map<string, string>();
    // helm applies --set-string after --set.
    const ordered = parameters.toSorted(
      (a, b) => Number(a.forceString ?? false) - Number(b.forceString ?? false),
    );
    for (const { name = '', value = '', forceString = false } of ordered) {
      if (name.includes('[') && valueFiles.length > 0)
        job.notes.fault(
          `${field}.helm.parameters sets ${name}, in a list that a values file may have: write the whole list in helm.values`,
        );
      const text = withBuildEnvironment(job, source, value, `${field}.helm.parameters`);
      const assignments = assignmentsOfParameter(name, text, forceString);
      for (const [path, one] of assignments) all = withSet(all, path, one);
      // In values, a number would become a float, and a set's parameter would stay a string.
      if (assignments.flatMap(integersOf).length > 0 || (!forceString && hasPlaceholder(text)))
        typed.set(name, text);
      else typed.delete(name);
    }
    return { values: objectAt(all), parameters: [...typed].map(([name, value]) => ({ name, value })) };
  } catch (error) {
    job.notes.fault(
      `the values of ${field}.helm cannot be read (${messageOf(error)}): write them in helm.values`,
    );
    return {};
  }
}

/** Each from the track's subPath. */
async function valuesFilesOf(
  job: Job,
  { source, field, subPath, files, valuesRef }: Place,
): Promise<string[]> {
  const { valueFiles = [], ignoreMissingValueFiles } = source.helm ?? {};
  const found: string[] = [];
  for (const written of valueFiles) {
    const refuse = (reason: string) =>
      job.notes.fault(
        `${field}.helm.valueFiles has ${displayUrl(written)}, ${reason}: copy it beside the others, or into helm.values`,
      );
    const [, ref, rest = written] = /^\$(?!ARGOCD_|\{)([^/]+)\/(.*)$/s.exec(written) ?? [];
    const name = withBuildEnvironment(job, source, rest, `${field}.helm.valueFiles`);
    const path = posix.join('.', ref !== undefined || name.startsWith('/') ? '' : subPath, name);
    const isInChart = ref === undefined && source.chart !== undefined && valuesRef !== undefined;
    if (/^[\w+-]+:\/\//.test(name)) refuse('which is a URL');
    else if (/[*?[]/.test(name)) refuse('which is a glob');
    else if (ref !== undefined && ref !== valuesRef)
      refuse('and a track reads only one repository and reference');
    // Those are the chart's defaults anyway.
    else if (isInChart && path === 'values.yaml' && found.length === 0) continue;
    else if (isInChart) refuse('which is in the chart, while others are in Git');
    else if (ignoreMissingValueFiles && files && (await files.read(path)) === undefined)
      job.notes.remark(`the values file ${path} does not exist: add it to helm.valuesFiles once it does`);
    else found.push(posix.relative(`/${subPath}`, `/${path}`));
  }
  if (ignoreMissingValueFiles && !files && found.length > 0)
    job.notes.remark(`${field}.helm.ignoreMissingValueFiles has no equivalent: list only files that exist`);
  return found;
}

function reportTheRest({ app, notes }: Job, { source: { helm = {} }, field }: Place): void {
  if (helm.fileParameters?.length)
    notes.fault(`${field}.helm.fileParameters has no equivalent: put each file's text in helm.values`);
  if (helm.namespace && helm.namespace !== app.spec.destination.namespace)
    notes.fault(
      `${field}.helm.namespace is not the destination's: choose one of the two for defaultNamespace`,
    );
  if (helm.version === 'v2')
    notes.fault(`${field}.helm.version asks for Helm 2: check the chart with Helm 4`);
  if (helm.kubeVersion || helm.apiVersions?.length)
    notes.remark(
      `${field}.helm.kubeVersion and apiVersions are left out: the chart sees those of the cluster`,
    );
  if (helm.passCredentials)
    notes.remark(`${field}.helm.passCredentials is left out: a login goes only to the server that it is for`);
  if (helm.skipSchemaValidation)
    notes.remark(`${field}.helm.skipSchemaValidation is left out: the values must fit the chart's schema`);
}

export function releaseNameOf({ app }: Job, { source }: Place): string {
  return source.helm?.releaseName || app.name.slice(0, RELEASE_NAME_LENGTH);
}

export async function helmSpec(job: Job, place: Place): Promise<NonNullable<Spec['helm']>> {
  reportTheRest(job, place);
  const valuesFiles = await valuesFilesOf(job, place);
  return {
    releaseName: releaseNameOf(job, place),
    valuesFiles: unlessEmpty(valuesFiles),
    ...valuesOf(job, place),
  };
}
