// What is wrong with a track's spec, beyond what the CRD can check.
import type { Track } from './model.ts';
import { referenceProblem } from './references.ts';

function sourceProblem({
  spec: { repository, reference, helm, renderer = 'Helm' },
}: Track): string | undefined {
  if (!repository !== !reference) return 'set both spec.repository and spec.reference, or neither';
  if (!repository && !helm?.chart) return 'set spec.repository and spec.reference, or spec.helm.chart';
  return helm?.chart && renderer !== 'Helm'
    ? 'spec.helm.chart needs the renderer Helm: remove spec.renderer'
    : undefined;
}

export function specProblem(track: Track): string | undefined {
  return track.invalid ?? sourceProblem(track) ?? referenceProblem(track);
}
