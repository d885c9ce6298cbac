/** For each supported version of Kubernetes, a patch release that conda-forge has. */
const PATCH_RELEASES = ['1.30.3', '1.31.4', '1.32.3', '1.33.4', '1.34.3'];
const DEFAULT = '1.34';

export function parseKubernetesVersion(setting: string | undefined): { release: string; minor: number } {
  const release = PATCH_RELEASES.find((one) => one.replace(/\.\d+$/, '') === (setting || DEFAULT));
  if (release) return { release, minor: Number(release.split('.')[1]) };
  const choices = PATCH_RELEASES.map((one) => one.replace(/\.\d+$/, '')).join(', ');
  throw new Error(`GITTRACK_KUBERNETES_VERSION is "${setting ?? ''}", but must be one of ${choices}.`);
}

/** The version of the local control plane and of kubectl. */
export const KUBERNETES = parseKubernetesVersion(process.env.GITTRACK_KUBERNETES_VERSION);
