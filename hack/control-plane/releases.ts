export const CONTROL_PLANE_TOOLS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'] as const;
export const ALL_TOOLS = [...CONTROL_PLANE_TOOLS, 'kustomize', 'helm'] as const;
export type Tool = (typeof ALL_TOOLS)[number];

export interface Release {
  /** The pinned conda-forge package that holds the program. */
  conda: string;
  url: string;
  /** Holds the SHA-256 of `url`, alone or in the format of sha256sum. */
  checksumUrl: string;
  /** The program's path in the archive, if `url` is one. */
  member?: string;
  /** Arguments with which the program prints its version. */
  versionArgs: string[];
}

const KUBERNETES = '1.34.3';
const KUSTOMIZE = '5.8.1';
const HELM = '4.2.0';
// conda-forge has no newer etcd. The download is the version that Kubernetes itself ships with.
const ETCD = { conda: '3.4.16', download: '3.6.5' };

const os = process.platform;
const arch = process.arch === 'x64' ? 'amd64' : process.arch;

function kubernetes(tool: Tool, conda: string, versionArgs = ['--version']): Release {
  const url = `https://dl.k8s.io/release/v${KUBERNETES}/bin/${os}/${arch}/${tool}`;
  return { conda: `${conda}=${KUBERNETES}`, url, checksumUrl: `${url}.sha256`, versionArgs };
}

const etcdBase = `https://github.com/etcd-io/etcd/releases/download/v${ETCD.download}`;
const etcdName = `etcd-v${ETCD.download}-${os}-${arch}`;
const kustomizeBase = `https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv${KUSTOMIZE}`;
const helmUrl = `https://get.helm.sh/helm-v${HELM}-${os}-${arch}.tar.gz`;

export const RELEASES: Record<Tool, Release> = {
  etcd: {
    conda: `etcd=${ETCD.conda}`,
    url: `${etcdBase}/${etcdName}.tar.gz`,
    checksumUrl: `${etcdBase}/SHA256SUMS`,
    member: `${etcdName}/etcd`,
    versionArgs: ['--version'],
  },
  'kube-apiserver': kubernetes('kube-apiserver', 'kubernetes-server'),
  'kube-controller-manager': kubernetes('kube-controller-manager', 'kubernetes-server'),
  kubectl: kubernetes('kubectl', 'kubernetes-client', ['version', '--client', '--kubeconfig=/dev/null']),
  kustomize: {
    conda: `kustomize=${KUSTOMIZE}`,
    url: `${kustomizeBase}/kustomize_v${KUSTOMIZE}_${os}_${arch}.tar.gz`,
    checksumUrl: `${kustomizeBase}/checksums.txt`,
    member: 'kustomize',
    versionArgs: ['version'],
  },
  helm: {
    conda: `kubernetes-helm=${HELM}`,
    url: helmUrl,
    checksumUrl: `${helmUrl}.sha256sum`,
    member: `${os}-${arch}/helm`,
    versionArgs: ['version'],
  },
};
