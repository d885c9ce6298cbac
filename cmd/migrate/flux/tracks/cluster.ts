// Sends the track of a unit with kubeConfig to that cluster.
import { Label } from '../../../../api/v1alpha1/keys.ts';
import {
  describe,
  kubeconfigKeyOf,
  referencesOf,
  SECRET,
  secretsToCopy,
} from '../../../../controllers/engine/index.ts';
import { at, stringAt } from '../../../../internal/json.ts';
import { secretTextsOf } from '../../../../internal/kube/data.ts';
import { readMeta } from '../../../../internal/kube/meta.ts';
import { patched } from '../../../../internal/merge-patch.ts';
import { firstFew, messageOf } from '../../../../internal/text.ts';
import { secretWith, trackWith } from '../../manifests.ts';
import type { Context } from '../context.ts';
import type { FluxObject } from '../read/objects.ts';
import type { Draft } from './common.ts';
import { loadUntrustedKubeconfig } from '../../../../internal/kube/connection/kubeconfig.ts';

/** The track gets the same login as Flux had, so it can have no more rights there. */
async function registeredName(
  { objects, live }: Context,
  { namespace, actual, notes }: FluxObject,
  draft: Draft,
) {
  const [name, key] = ['name', 'key'].map((field) =>
    stringAt(actual, 'spec', 'kubeConfig', 'secretRef', field),
  );
  if (name === undefined) {
    const wanted = `${stringAt(actual, 'spec', 'kubeConfig', 'configMapRef', 'name') ?? ''}-cluster`;
    notes.fault(
      `spec.kubeConfig.configMapRef is not converted: register the cluster as the Secret ${namespace}/${wanted}, which can name a cloud identity`,
    );
    return wanted;
  }
  const title = `the Secret ${namespace}/${name}`;
  const secret = live && (await objects.findData({ kind: SECRET, namespace, name }));
  // A checkout shows only the name, by which Cluster API's Secrets are known.
  const isUsable = secret
    ? kubeconfigKeyOf(readMeta(secret)) === (key ?? 'value')
    : name.endsWith('-kubeconfig');
  const texts = secretTextsOf(secret);
  const kubeconfig = texts[key ?? 'value'] ?? (key ? undefined : texts['value.yaml']);
  try {
    if (kubeconfig) loadUntrustedKubeconfig(kubeconfig, `in ${title}`);
    else if (live)
      notes.fault(`spec.kubeConfig names ${title}, which has no kubeconfig or was not found: create it`);
  } catch (error) {
    notes.fault(messageOf(error));
  }
  if (isUsable) return name;
  const copy = `${name}-cluster`;
  notes.remark(
    `--take-over copies the kubeconfig of ${title} to the Secret ${namespace}/${copy}: keep a copy of that, and renew it there`,
  );
  if (kubeconfig)
    draft.secrets = [
      ...(draft.secrets ?? []),
      patched(secretWith(namespace, copy, { kubeconfig }), {
        metadata: { labels: { [Label.cluster]: 'true' } },
      }),
    ];
  return copy;
}

export async function addCluster(context: Context, object: FluxObject, draft: Draft): Promise<void> {
  const { namespace, actual, notes } = object;
  if (!draft.spec || !at(actual, 'spec', 'kubeConfig')) return;
  const cluster = { secretName: await registeredName(context, object, draft), secretNamespace: namespace };
  const track = trackWith({ ...draft.spec, cluster: { ...cluster, copySecrets: true } });
  const needed = new Set([...secretsToCopy(track), ...referencesOf(trackWith(draft.spec))].map(describe));
  if (draft.spec.cloudIdentity) needed.add('its cloud identity');
  // To send them would give that cluster logins and keys that Flux kept from it.
  if (needed.size > 0)
    notes.fault(
      `Flux reads ${firstFew([...needed], 10)} here, but a track does so in the cluster of spec.kubeConfig: provide the same there, or for Secrets set cluster.copySecrets`,
    );
  notes.remark(
    'the track runs in the cluster of spec.kubeConfig: install gittrack there. That login must be allowed to write ClusterGitTracks',
  );
  if (object.kind === 'HelmRelease')
    notes.remark("Helm's records of the release stay in that cluster: do not run helm uninstall there");
  draft.spec.cluster = cluster;
}
