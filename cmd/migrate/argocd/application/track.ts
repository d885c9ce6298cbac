// Makes a track's manifest from its spec and rights, and keeps credentials out of it.
import { CONTROLLER_NAMESPACE } from '../../../../api/v1alpha1/installation.ts';
import { API_VERSION } from '../../../../api/v1alpha1/keys.ts';
import { readTrack, SECRET, specProblem } from '../../../../controllers/engine/index.ts';
import type { JsonObject } from '../../../../internal/json.ts';
import { secretWith, valuesSecret } from '../../manifests.ts';
import { clusterSpec } from '../installation/destination.ts';
import { divideValues } from './helm-values.ts';
import type { Job, Spec } from '../job.ts';
import type { Rights } from '../project/project.ts';

export interface Made {
  manifest: JsonObject;
  secrets: JsonObject[];
}

/** A namespace's users could not read Argo CD's credentials, so a GitTrack gets no copy of them. */
export async function loginsFor(
  { logins, live, notes }: Job,
  { deployKey, helm, generate }: Spec,
  namespace: string | undefined,
) {
  const secrets: JsonObject[] = [];
  const token = [generate?.pullRequests?.secretName ?? []].flat().filter((name) => logins.has(name));
  for (const name of [deployKey?.secretName ?? [], helm?.chart?.secretName ?? [], token].flat()) {
    const data = logins.get(name) ?? {};
    if (!namespace) {
      secrets.push(secretWith(CONTROLLER_NAMESPACE, name, data));
      notes.remark(
        `--take-over copies the repository's credentials to the Secret ${CONTROLLER_NAMESPACE}/${name}`,
      );
    } else if (!(await live?.find({ group: '', kind: SECRET, namespace, name })))
      notes.fault(
        `the users of ${namespace} could read a copy of Argo CD's credentials: create the Secret ${namespace}/${name} with a login of their own, under ${Object.keys(data).join(', ')}`,
      );
  }
  return secrets;
}

/** @param known The values of the Secrets that it declares. */
export async function makeTrack(
  job: Job,
  name: string,
  spec: Spec,
  { namespace, account }: Rights,
  known: string[] = [],
): Promise<Made> {
  const { helm, deployKey } = spec;
  const secrets = await loginsFor(job, spec, namespace);
  const secretNamespace = namespace ? undefined : CONTROLLER_NAMESPACE;
  const { plain, secret, keys, entries } = divideValues(helm ?? {}, job.isFromGit ? undefined : known);
  const moved = secret && valuesSecret(namespace ?? CONTROLLER_NAMESPACE, name, secret, keys);
  if (moved) {
    secrets.push(moved.manifest);
    job.notes[job.isTemplate ? 'fault' : 'remark'](moved.note);
  }
  if (spec.cloudIdentity && job.cluster.secretName)
    job.notes.fault(
      'its cloud identity is an account of this cluster: name one of the other cluster in cloudIdentity',
    );
  if (namespace && spec.createNamespace)
    job.notes.remark(
      'CreateNamespace=true is left out, since a GitTrack is in that namespace: on a new cluster, create it first',
    );
  const releaseName = job.servesAnyFolder && helm?.releaseName === name ? undefined : helm?.releaseName;
  const helmSpec = {
    ...helm,
    chart: helm?.chart?.secretName ? { ...helm.chart, secretNamespace } : helm?.chart,
    releaseName,
    valuesFrom:
      moved &&
      [{}, ...entries].map((entry) => ({
        kind: SECRET,
        name: moved.name,
        namespace: secretNamespace,
        ...entry,
      })),
    ...plain,
  };
  const manifest = {
    apiVersion: API_VERSION,
    kind: namespace ? 'GitTrack' : 'ClusterGitTrack',
    metadata: { name, namespace, labels: job.step?.labels },
    spec: {
      ...spec,
      deployKey: deployKey && { ...deployKey, secretNamespace },
      helm: Object.values(helmSpec).some(Boolean) ? helmSpec : undefined,
      ...(namespace && { defaultNamespace: undefined, createNamespace: undefined }),
      cluster: clusterSpec(job, secrets.length > 0),
      serviceAccountName: account?.name,
      serviceAccountNamespace: namespace ? undefined : account?.namespace,
    },
  };
  const problem = specProblem(readTrack(manifest));
  if (problem) job.notes.fault(`the track is not valid: ${problem}`);
  return { manifest, secrets };
}
