// Fills in the variables that Argo CD offers to a source's options, such as $ARGOCD_APP_NAME.
import type { Job } from '../job.ts';
import type { Source } from '../schemas.ts';

export function withBuildEnvironment(
  { app, argo, notes }: Job,
  source: Source,
  text: string,
  field: string,
  more = new Map<string, string>(),
) {
  const values = new Map([
    ...more,
    ['$', '$'],
    ['ARGOCD_APP_NAME', app.namespace === argo.namespace ? app.name : `${app.namespace}_${app.name}`],
    ['ARGOCD_APP_NAMESPACE', app.spec.destination.namespace],
    ['ARGOCD_APP_PROJECT_NAME', app.spec.project],
    ['ARGOCD_APP_SOURCE_REPO_URL', source.repoURL],
    ['ARGOCD_APP_SOURCE_PATH', source.path],
    ['ARGOCD_APP_SOURCE_TARGET_REVISION', source.targetRevision],
  ]);
  return text.replace(/\$(?:\{([^}]+)\}|([$\d]|\w+))/g, (whole, braced?: string, bare?: string) => {
    const name = braced ?? bare ?? '';
    // Argo CD drops a variable that it does not know.
    if (!/^(ARGOCD_APP_REVISION(_SHORT(_8)?)?|KUBE_(API_VERSIONS|VERSION))$/.test(name))
      return values.get(name) ?? '';
    notes.fault(`${field} uses $${name}, which has no equivalent: write a value in its place`);
    return whole;
  });
}
