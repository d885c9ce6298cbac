// Finds the `helmCharts` whose namespace a kustomization leaves open, where a track would choose another than Argo CD.
import { posix } from 'node:path';
import { describe } from '../../../../controllers/engine/index.ts';
import { leaves, listAt, stringAt } from '../../../../internal/json.ts';
import type { Rendering } from '../../../../internal/render/types.ts';
import { firstFew, truncate } from '../../../../internal/text.ts';
import { kustomizationIn } from '../../kustomization.ts';
import { contentsOf } from '../application/contents.ts';
import type { Job } from '../job.ts';
import type { ConvertedSource } from './source.ts';

/**
 * gittrack gives the kustomization's namespace to a chart's object that names none, and kustomize 5.8 does not. On a
 * cluster, the status shows where each object is.
 */
export async function reportHelmCharts(
  job: Job,
  { spec, files }: ConvertedSource,
  rendering: Rendering | undefined,
): Promise<void> {
  const { app, live, notes } = job;
  const { namespace: destination } = app.spec.destination;
  const open = (live ? [] : (rendering?.manifests ?? [])).filter((one) =>
    rendering?.charts?.withoutNamespace.some(({ file, kind }) => file === one.file && kind === one.kind),
  );
  const moved = contentsOf(job, open).filter(
    ({ identity: { namespace = destination } }) => namespace !== destination,
  );
  if (moved.length > 0)
    notes.fault(
      `the track would have ${firstFew(moved.map(({ identity }) => describe(identity)))}, which its chart leaves to the destination's namespace: make the kustomization's equal to that, or convert on the cluster`,
    );
  // Each folder, with the namespace of the outermost kustomization that sets one.
  const folders = new Map([[posix.join('.', spec.subPath ?? ''), spec.kustomize?.namespace]]);
  for (const [folder, outer] of folders) {
    const content = (await kustomizationIn(files, folder))?.content;
    const namespace = outer ?? stringAt(content, 'namespace');
    for (const path of leaves(['resources', 'bases', 'components'].map((field) => listAt(content, field))))
      if (!/:|\.(ya?ml|json)$/.test(path)) folders.set(posix.join(folder, path), namespace);
    for (const entry of listAt(content, 'helmCharts')) {
      const chart = `the chart ${truncate(stringAt(entry, 'name') ?? '', 100)} in ${folder}`;
      if (!namespace && !stringAt(entry, 'namespace'))
        notes.fault(
          `${chart} has no namespace, so Argo CD gives it that of its repo server, and the track ${destination || 'default'}: set one in helmCharts`,
        );
      else if (!live && !rendering && namespace && namespace !== destination)
        notes.fault(
          `where an object of ${chart} names no namespace, Argo CD takes the destination's, and the track ${namespace}: make the two equal, or convert on the cluster or with --fetch`,
        );
    }
  }
}
