import { KUBERNETES } from './kubernetes-version.ts';

export const CONTROL_PLANE_TOOLS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'] as const;
export const RENDER_TOOLS = ['kustomize', 'helm', 'sops', 'jsonnet'] as const;
/** Only a few tests need these. */
export const TEST_TOOLS = [
  'sshd',
  'ssh-keygen',
  'promtool',
  'script',
  'unshare',
  'age-keygen',
  'gpg',
  'gpg-agent',
  'flux',
  'oras',
  'docker-registry',
  'gitea',
  'chromium',
  'cosign',
  'vault',
  'moto_server',
] as const;
export type Tool = (typeof CONTROL_PLANE_TOOLS | typeof RENDER_TOOLS | typeof TEST_TOOLS)[number];

export interface Download {
  url: string;
  /** Holds the SHA-256 of `url`, alone or in the format of sha256sum. */
  checksumUrl: string;
  /** The program's path in the archive, if `url` is one. */
  member?: string;
}

/** Where a program can be had. */
export interface Release {
  /** The pinned conda-forge packages that hold the program. */
  conda?: string[];
  /** The Debian or Ubuntu packages that hold it. Of `a|b`, the first that apt knows is taken. */
  apt?: string[];
  download?: Download;
  /** Whether it runs only beside the other files of its packages. */
  needsLibraries?: boolean;
  /** Arguments with which it exits 0, to show that it runs on this machine. OpenSSH has none. */
  checkArgs?: string[];
}

const KUSTOMIZE = '5.8.1';
const HELM = '4.2.0';
const SOPS = '3.13.1';
const JSONNET = '0.22.0';
const FLUX = '2.8.8';
const ORAS = '1.2.3';
const GITEA = '1.25.5';
const PROMETHEUS = '3.5.0';
// conda-forge has no newer etcd. The download is the version that Kubernetes itself ships with.
const ETCD = { conda: '3.4.16', download: '3.6.5' };

const os = process.platform;
const arch = process.arch === 'x64' ? 'amd64' : process.arch;

function kubernetes(tool: Tool, conda: string, checkArgs = ['--version']): Release {
  const url = `https://dl.k8s.io/release/v${KUBERNETES.release}/bin/${os}/${arch}/${tool}`;
  const download = { url, checksumUrl: `${url}.sha256` };
  return { conda: [`${conda}=${KUBERNETES.release}`], download, checkArgs };
}

const etcdBase = `https://github.com/etcd-io/etcd/releases/download/v${ETCD.download}`;
const etcdName = `etcd-v${ETCD.download}-${os}-${arch}`;
const kustomizeBase = `https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv${KUSTOMIZE}`;
const helmUrl = `https://get.helm.sh/helm-v${HELM}-${os}-${arch}.tar.gz`;
const sopsBase = `https://github.com/getsops/sops/releases/download/v${SOPS}/sops-v${SOPS}`;
const jsonnetBase = `https://github.com/google/go-jsonnet/releases/download/v${JSONNET}`;
const fluxBase = `https://github.com/fluxcd/flux2/releases/download/v${FLUX}/flux_${FLUX}`;
const orasBase = `https://github.com/oras-project/oras/releases/download/v${ORAS}/oras_${ORAS}`;
const giteaUrl = `https://dl.gitea.com/gitea/${GITEA}/gitea-${GITEA}-${os}-${arch}`;
const prometheusBase = `https://github.com/prometheus/prometheus/releases/download/v${PROMETHEUS}`;
const prometheusName = `prometheus-${PROMETHEUS}.${os}-${arch}`;

// OpenSSH and util-linux publish only source. nss_wrapper gives sshd a list of users other than the machine's.
const openssh = {
  conda: ['openssh=10.2p1', 'nss_wrapper=1.1.16'],
  apt: ['openssh-server', 'openssh-client', 'libnss-wrapper'],
  needsLibraries: true,
};
const gnupg = {
  conda: ['gnupg=2.5.18'],
  apt: ['gpg', 'gpg-agent'],
  needsLibraries: true,
  checkArgs: ['--version'],
};
const utilLinux = { conda: ['util-linux=2.42.2'], checkArgs: ['--version'] };

export const RELEASES: Record<Tool, Release> = {
  etcd: {
    conda: [`etcd=${ETCD.conda}`],
    download: {
      url: `${etcdBase}/${etcdName}.tar.gz`,
      checksumUrl: `${etcdBase}/SHA256SUMS`,
      member: `${etcdName}/etcd`,
    },
    checkArgs: ['--version'],
  },
  'kube-apiserver': kubernetes('kube-apiserver', 'kubernetes-server'),
  'kube-controller-manager': kubernetes('kube-controller-manager', 'kubernetes-server'),
  kubectl: kubernetes('kubectl', 'kubernetes-client', ['version', '--client', '--kubeconfig=/dev/null']),
  kustomize: {
    conda: [`kustomize=${KUSTOMIZE}`],
    download: {
      url: `${kustomizeBase}/kustomize_v${KUSTOMIZE}_${os}_${arch}.tar.gz`,
      checksumUrl: `${kustomizeBase}/checksums.txt`,
      member: 'kustomize',
    },
    checkArgs: ['version'],
  },
  helm: {
    conda: [`kubernetes-helm=${HELM}`],
    download: { url: helmUrl, checksumUrl: `${helmUrl}.sha256sum`, member: `${os}-${arch}/helm` },
    checkArgs: ['version'],
  },
  sops: {
    conda: [`go-sops=${SOPS}`],
    download: { url: `${sopsBase}.${os}.${arch}`, checksumUrl: `${sopsBase}.checksums.txt` },
    checkArgs: ['--help'],
  },
  // conda-forge has only a Python module. Debian's is the C++ program, and the download is go-jsonnet, as in Argo CD.
  jsonnet: {
    apt: ['jsonnet'],
    download: {
      url: `${jsonnetBase}/go-jsonnet_${JSONNET}_${os}_${arch}.tar.gz`,
      checksumUrl: `${jsonnetBase}/checksums.txt`,
      member: 'jsonnet',
    },
    checkArgs: ['--version'],
  },
  'age-keygen': { conda: ['age=1.3.1'], apt: ['age'], checkArgs: ['--version'] },
  gpg: gnupg,
  'gpg-agent': gnupg,
  flux: {
    conda: [`flux=${FLUX}`],
    download: {
      url: `${fluxBase}_${os}_${arch}.tar.gz`,
      checksumUrl: `${fluxBase}_checksums.txt`,
      member: 'flux',
    },
    checkArgs: ['--version'],
  },
  oras: {
    conda: [`oras=${ORAS}`],
    download: {
      url: `${orasBase}_${os}_${arch}.tar.gz`,
      checksumUrl: `${orasBase}_checksums.txt`,
      member: 'oras',
    },
    checkArgs: ['version'],
  },
  // conda-forge has no registry.
  'docker-registry': { apt: ['docker-registry'], checkArgs: ['--version'] },
  gitea: {
    conda: [`gitea=${GITEA}`],
    download: { url: giteaUrl, checksumUrl: `${giteaUrl}.sha256` },
    checkArgs: ['--version'],
  },
  sshd: openssh,
  'ssh-keygen': openssh,
  // conda-forge's prometheus package holds only the server.
  promtool: {
    apt: ['promtool|prometheus'],
    download: {
      url: `${prometheusBase}/${prometheusName}.tar.gz`,
      checksumUrl: `${prometheusBase}/sha256sums.txt`,
      member: `${prometheusName}/promtool`,
    },
    checkArgs: ['--version'],
  },
  // With fonts of its own, a page looks the same on every machine. chromium-common holds its data files, and must be
  // named: apt leaves out a dependency that the machine has installed.
  chromium: {
    apt: ['chromium', 'chromium-common', 'fonts-inter', 'fonts-dejavu-core'],
    needsLibraries: true,
    checkArgs: ['--version'],
  },
  cosign: { conda: ['cosign=3.0.4'], checkArgs: ['version'] },
  vault: { conda: ['vault=2.0.1'], checkArgs: ['version'] },
  moto_server: { conda: ['moto=5.1.22'], needsLibraries: true, checkArgs: ['--help'] },
  script: utilLinux,
  unshare: utilLinux,
};
