// Converts a source's kustomize options. Those that spec.kustomize lacks become patches, where a patch does the same.
import { posix } from 'node:path';
import { at, type JsonObject, listAt, mapValues } from '../../../../internal/json.ts';
import { kustomizationIn } from '../../kustomization.ts';
import { patchOn, unlessEmpty } from '../../manifests.ts';
import { holdsSecret } from '../../secret-values.ts';
import type { Job, Spec } from '../job.ts';
import { withBuildEnvironment } from './build-environment.ts';
import type { Place } from './place.ts';

const WITH_REPLICAS = 'Deployment|ReplicaSet|ReplicationController|StatefulSet';
const TO_KUSTOMIZATION = 'move it into the kustomization, or into an overlay for this track';

/** `name=new:tag@digest`, where all but one name may be missing. */
function imageOf(text: string): JsonObject {
  const [first = '', second] = text.split('=');
  const [, name, newTag, digest] = /^(.*?)(?::([^:/@]+))?(?:@(.+))?$/s.exec(second ?? first) ?? [];
  return second === undefined ? { name, newTag, digest } : { name: first, newName: name, newTag, digest };
}

function metadataPatches(metadata: JsonObject, inTemplates: boolean): JsonObject[] {
  const template = { template: { metadata } };
  const templates = [
    patchOn({ kind: `${WITH_REPLICAS}|DaemonSet|Job` }, { spec: template }),
    patchOn({ kind: 'CronJob' }, { spec: { jobTemplate: { metadata, spec: template } } }),
  ];
  return [patchOn({ name: '.*' }, { metadata }), ...(inTemplates ? templates : [])];
}

async function replicaPatches(job: Job, { source, field, subPath, files }: Place): Promise<JsonObject[]> {
  const { replicas = [] } = source.kustomize ?? {};
  const own = listAt((await kustomizationIn(files, subPath))?.content, 'replicas').map((one) =>
    at(one, 'name'),
  );
  return replicas.map(({ name, count }) => {
    if (own.includes(name) || !Number.isInteger(Number(count)))
      job.notes.fault(`${field}.kustomize.replicas of ${name} cannot be a patch: ${TO_KUSTOMIZATION}`);
    return patchOn({ kind: WITH_REPLICAS, name }, { spec: { replicas: Number(count) || 0 } });
  });
}

async function componentsOf(job: Job, { source, field, subPath, files }: Place): Promise<string[]> {
  const { components = [], ignoreMissingComponents } = source.kustomize ?? {};
  if (!ignoreMissingComponents) return components;
  job.notes.remark(
    `${field}.kustomize.ignoreMissingComponents has no equivalent: list only components that exist`,
  );
  const found: string[] = [];
  for (const name of components)
    if (!files || (await files.list(posix.join(subPath, name)))) found.push(name);
  return found;
}

export async function kustomizeSpec(job: Job, place: Place): Promise<Spec['kustomize']> {
  const { source, field } = place;
  const { notes } = job;
  const options = source.kustomize ?? {};
  const filled = (text: string) => withBuildEnvironment(job, source, text, `${field}.kustomize`);
  const mapped = (values: Record<string, string> = {}, map: (text: string) => string) =>
    Object.keys(values).length > 0 ? mapValues(values, map) : undefined;
  const labels = mapped(options.commonLabels, filled);
  const annotations = mapped(options.commonAnnotations, options.commonAnnotationsEnvsubst ? filled : String);
  const unlike = {
    commonLabels: labels && !options.labelWithoutSelector,
    'images, with a *,': options.images?.some((image) => image.includes('*')),
  };
  for (const [name, isSet] of Object.entries(unlike))
    if (isSet) notes.fault(`${field}.kustomize.${name} has no equivalent: ${TO_KUSTOMIZATION}`);
  if (options.version || options.kubeVersion || options.apiVersions?.length)
    notes.remark(
      `${field}.kustomize.version, kubeVersion and apiVersions are left out: gittrack has one kustomize, and charts see the cluster`,
    );
  const written = (options.patches ?? []).filter((patch, index) => {
    if (job.isFromGit || !holdsSecret(patch)) return true;
    notes.fault(
      `${field}.kustomize.patches[${index}] seems to hold a credential, and is left out: add it with a variable from a Secret`,
    );
    return false;
  });

  const kustomize = {
    namespace: options.namespace || undefined,
    namePrefix: options.namePrefix || undefined,
    nameSuffix: options.nameSuffix || undefined,
    images: unlessEmpty((options.images ?? []).map(filled).map(imageOf)),
    components: unlessEmpty(await componentsOf(job, place)),
    patches: unlessEmpty([
      ...written,
      ...(await replicaPatches(job, place)),
      ...(labels && options.labelWithoutSelector
        ? metadataPatches({ labels }, options.labelIncludeTemplates ?? false)
        : []),
      ...(annotations ? metadataPatches({ annotations }, true) : []),
    ]),
  };
  return Object.values(kustomize).some(Boolean) ? kustomize : undefined;
}
