// What is wrong with a track's spec, beyond what the CRD can check.
import { API_VERSION } from '../../../../api/v1alpha1/keys.ts';
import { faultIn } from '../../../../internal/health/expressions.ts';
import { stringAt } from '../../../../internal/json.ts';
import { asTrackKind, type Track } from '../model.ts';
import { followProblem } from '../promotion/upstreams.ts';
import { imagesProblem } from './images.ts';
import { ignorablePath } from './overrides.ts';
import { referenceProblem } from './references.ts';
import { verifyProblem } from './verify.ts';
import { windowsProblem } from './windows.ts';

function sourceProblem({
  spec: { repository, reference, helm, jsonnet, renderer = 'Helm' },
}: Track): string | undefined {
  if (!repository !== !reference) return 'set both spec.repository and spec.reference, or neither';
  if (!repository && !helm?.chart) return 'set spec.repository and spec.reference, or spec.helm.chart';
  if (jsonnet && renderer !== 'Jsonnet') return 'spec.jsonnet needs spec.renderer: Jsonnet';
  return helm?.chart && renderer !== 'Helm'
    ? 'spec.helm.chart needs the renderer Helm: remove spec.renderer'
    : undefined;
}

function generatorProblem({ spec: { generate, renderer, helm, include } }: Track): string | undefined {
  if (!generate) return undefined;
  const { directories, files, branches, pullRequests, list, clusters, template } = generate;
  if (!(directories ?? files ?? branches ?? pullRequests ?? list ?? clusters))
    return 'spec.generate needs at least one of directories, files, branches, pullRequests, list and clusters';
  if (pullRequests?.type === 'Bitbucket' && (pullRequests.labels ?? pullRequests.forks))
    return 'Bitbucket has no labels: remove labels and forks from spec.generate.pullRequests, and choose by branches';
  if (pullRequests?.forks && !pullRequests.labels?.length)
    return 'spec.generate.pullRequests.forks needs labels, or anyone could deploy';
  if (renderer ?? helm ?? include)
    return 'spec.generate is a renderer of its own: remove spec.renderer, spec.helm and spec.include';
  return template.apiVersion === API_VERSION && asTrackKind(stringAt(template, 'kind'))
    ? undefined
    : `spec.generate.template must be a GitTrack or ClusterGitTrack of ${API_VERSION}`;
}

function overrideProblem({ spec: { ignoreFields = [], healthChecks = [] } }: Track): string | undefined {
  const pointer = ignoreFields.flatMap(({ paths }) => paths).find((path) => !ignorablePath(path));
  if (pointer !== undefined)
    return `spec.ignoreFields has ${pointer}: write a JSON pointer such as /spec/replicas, and point into metadata only for one label or annotation`;
  return healthChecks
    .map((check, index) => {
      const fault = faultIn(check);
      return fault && `spec.healthChecks[${index}].${fault}`;
    })
    .find(Boolean);
}

function dependencyProblem({ meta, spec: { dependsOn = [] } }: Track): string | undefined {
  const index = dependsOn.findIndex(({ kind, namespace }) =>
    kind === 'GitTrack' ? !(meta.namespace ?? namespace) : kind && namespace,
  );
  return index < 0
    ? undefined
    : `spec.dependsOn[${index}] must have a namespace if its kind is GitTrack, and none if that is ClusterGitTrack`;
}

export function specProblem(track: Track): string | undefined {
  const problems = [
    sourceProblem,
    referenceProblem,
    generatorProblem,
    verifyProblem,
    imagesProblem,
    overrideProblem,
    dependencyProblem,
    followProblem,
    windowsProblem,
  ];
  return track.invalid ?? problems.map((problemOf) => problemOf(track)).find(Boolean);
}
