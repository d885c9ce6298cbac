import type { CloudProvider } from '../cloud/hosts.ts';
import type { JsonObject } from '../json.ts';

export interface TreeEntry {
  name: string;
  type: 'file' | 'directory' | 'symlink' | 'submodule';
  /** Within one kind of tree, equal ids mean equal content. In a commit it is the Git object id. */
  id: string;
}

/** Files to render: a commit, or a folder on disk. */
export interface FileTree {
  rootId: string;
  list(directoryId: string): Promise<readonly TreeEntry[]>;
  /** A file's content, or a symlink's target. */
  read(id: string): Promise<Uint8Array>;
  /** Whether `read` would first have to download the file, in a request of its own. */
  lacks?: (id: string) => boolean;
  /** Downloads together those of the files that it lacks. */
  fetch?: (ids: string[]) => Promise<void>;
}

export interface MountedTree extends FileTree {
  /** Where it is from. The URLs of its submodules may be relative to that. */
  url: string;
}

/** Files from elsewhere, which a render asks for and its caller fetches. */
export interface RemoteInput {
  /** An image has no files. The caller chooses it before the render, and gives it among the options. */
  type: 'git' | 'chart' | 'file' | 'branches' | 'pullRequests' | 'image';
  url: string;
  /** A Git reference, a chart's `name:range`, or the type of the host that has the pull requests. It is empty for the other types. */
  reference: string;
}

/** The data of a ConfigMap or Secret. */
export interface ObjectData {
  /** For messages: `Secret shop/db`. */
  title: string;
  isSecret: boolean;
  data: Record<string, string>;
}

export interface ClusterAnswer {
  code: number;
  /** JSON. */
  body: string;
  /** The texts in it into which a track has filled a value from a Secret or an encrypted file. */
  hiddenValues?: string[] | undefined;
  /** As in `ChartFacts.lookups`. Unset, the answer does not count there. */
  version?: string | undefined;
}

/** Answers a GET that helm sends to the cluster. It never rejects. */
export type AskCluster = (path: string) => Promise<ClusterAnswer>;

/** What lets sops ask a cloud's key service. */
export interface KeyServiceLogin {
  /** Equal only for the same identity. */
  key: string;
  env: Record<string, string | undefined>;
  /** For each of these variables, the content of the file that it names. */
  files?: Record<string, string>;
}

/** Logs in for the key service at this URL. It never rejects. */
export type AskCloud = (url: string) => Promise<KeyServiceLogin | { failure: string }>;

/** The Secret with the keys, or one with no data where the track has only a cloud identity. */
export interface Decryption extends ObjectData {
  /** It serves that cloud's keys, unless the Secret has a login for them. */
  cloud?: { provider: CloudProvider; title: string } | undefined;
}

/** What a render may reach besides its own tree. */
export interface Surroundings {
  /** The remote inputs that are at hand, by `mountOf`. */
  mounted?: ReadonlyMap<string, MountedTree> | undefined;
  /** The setting that forbids asking a key service, if one does. Unset, none may be asked. */
  findLimit?: ((url: URL) => { name: string; advice: string } | undefined) | undefined;
  /** Unset, a chart looks up nothing, and sees the APIs that helm has built in. */
  askCluster?: AskCluster | undefined;
  askCloud?: AskCloud | undefined;
}

export interface HelmOptions {
  releaseName: string;
  namespace: string;
  /** Unset, the chart is the folder at `subPath`. */
  chart?: RemoteInput;
  /** Relative to `subPath`. */
  valuesFiles?: string[];
  valuesFrom?: (ObjectData & { key: string; targetPath?: string; parseAs?: 'Set' | 'Text' })[];
  values?: JsonObject;
  parameters?: { name: string; value: string }[];
  kubeVersion?: string;
  /** Both `group/version` and `group/version/Kind`. */
  apiVersions?: string[];
  /** A change of these two alone renders nothing again. */
  isUpgrade?: boolean;
  /** `.Release.Revision`. Unset, it is 1. */
  revision?: number | undefined;
}

export interface JsonnetVariable {
  name: string;
  value: string;
  code?: boolean;
}

export interface ChosenImage {
  name: string;
  /** `tag@digest`. */
  revision: string;
  variable?: string | undefined;
}

export interface NamedCluster {
  name: string;
  labels: Record<string, string>;
}

export interface PullRequestOptions {
  type: string;
  repository?: string;
  labels?: string[];
  branches?: string[];
  forks?: boolean;
}

export interface RenderOptions {
  /** With or without leading and trailing slashes; empty for the root. */
  subPath: string;
  include?: string[];
  exclude?: string[];
  /** Unset, the files at `subPath` decide. */
  renderer?: 'Plain' | 'Kustomize' | 'Helm' | 'Jsonnet';
  /** Where the tree is from, if that is a Git repository. */
  repository?: string;
  /** Only a chart's rendering depends on these. */
  helm: HelmOptions;
  jsonnet?: { extVars?: JsonnetVariable[]; tlas?: JsonnetVariable[]; libs?: string[] };
  kustomize?: {
    patches?: JsonObject[];
    images?: JsonObject[];
    components?: string[];
    namespace?: string;
    namePrefix?: string;
    nameSuffix?: string;
  };
  substitute?: { values?: Record<string, string>; from: (ObjectData & { removeNewlines?: boolean })[] };
  images?: ChosenImage[] | undefined;
  decryption?: Decryption;
  /** The texts in these options into which another track has filled a value from a Secret or an encrypted file. */
  hiddenValues?: string[] | undefined;
  generate?: {
    directories?: string[];
    files?: string[];
    branches?: string[];
    pullRequests?: PullRequestOptions;
    list?: JsonObject[];
    clusters?: NamedCluster[] | undefined;
    template: JsonObject;
  };
}

/** A text with a `$`. Its place has no indexes, since a patch may move the items of a list. */
export interface Quoting {
  place: string;
  text: string;
  isQuoted: boolean;
}

/** One object that the files declare. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  name: string;
  /** As written, whatever the kind's scope. */
  namespace?: string;
  /** From the root of the tree. */
  file: string;
  line?: number;
  /**
   * Canonical JSON, without what an export adds (status, uid, managedFields, last-applied annotations, …).
   * A Secret's `stringData` is folded into `data`.
   */
  json: string;
  /** It has the annotation of a hook, by gittrack, Argo CD or Helm. */
  isHook?: true | undefined;
  /** Set for a hook that has no name. `name` is then this, without its last dash. */
  generateName?: string | undefined;
  /** Set on the way to kustomize, for a track with variables. */
  quoting?: Quoting[] | undefined;
  /** It is from a chart's `crds/`, where no annotation counts. */
  isChartCrd?: true | undefined;
  /** The fields that depend on a Secret or an encrypted file, or that a chart has generated, as JSON pointers. */
  hidden?: string[] | undefined;
  /** Those of them that hold no such value as it is. Finding one must change no manifest, and write no resource. */
  derived?: string[] | undefined;
  /** For a Secret, those of them that are hidden only for a value that another track has passed on. */
  passedOn?: string[] | undefined;
  /** Its JSON from a second run of the chart, with no look-ups and at another time, if that differs. */
  secondRun?: string | undefined;
  /** The same from a run that had the look-ups too, so that only what is generated differs. Unset, it is `secondRun`. */
  sameLookupsRun?: string | undefined;
  /** The release in which a chart generated its values. The render's caller sets it, in place of `secondRun`. */
  generatedIn?: number | undefined;
  /** For a Secret, the keys that hold such values. */
  generatedKeys?: string[] | undefined;
  /** The fields in which it replaces or drops a generated password or certificate that the cluster has. */
  replaces?: string[] | undefined;
  /** Whether one of those is lost, and not only renewed as a certificate is. */
  losesPassword?: boolean | undefined;
}

/** What the charts of one render were. */
export interface ChartFacts {
  /** Of their files and values. It tells nothing of a Secret's values. */
  digest: string;
  /** Whether they tell an install from an upgrade. */
  readsIsUpgrade: boolean;
  /** Whether they may read `.Release.Revision`. */
  readsRevision: boolean;
  /** Where helm has failed: all that their `crds/` folders hold, also those of subcharts that are switched off. */
  unprintedCrds: Manifest[];
  /** Whether they looked anything up, be it only the track's own objects. */
  looksUp: boolean;
  /** The objects that they declare only while their look-ups find nothing. */
  withoutLookups: Manifest[];
  /** The templates of `helmCharts` whose objects name no namespace. */
  withoutNamespace: { file: string; kind: string }[];
  /**
   * What the first run looked up, sorted by path, without the track's own objects. `version` tells two answers apart,
   * and nothing of their values. It is empty where nothing was found.
   */
  lookups: { path: string; version: string }[];
}

/** Something to say about a file. The message never quotes the file's values. */
export interface Notice {
  file: string;
  line?: number;
  message: string;
  /**
   * Set on a problem that is confined to one plain file, to tell which objects that file may hold. It is never shown.
   * The problems of a file share one object, so that the text crosses to another thread once.
   */
  source?: { text: string };
  /** Set on an ignored file that another renderer reads, and whose objects are therefore not to be pruned. */
  sparesObjects?: true;
  /** Set on a problem whose text has the annotation of a hook or a wave. */
  hasOrder?: true | undefined;
  /** Set on a problem with a path that leaves the repository. */
  isOutside?: true;
  /** Set on a problem with a file that the cloud identity has failed to decrypt. */
  lacksCloudKey?: true;
}

export interface Rendering {
  /** In the order of their paths. An object declared twice appears twice. */
  manifests: Manifest[];
  /** What is not meant to be applied, and is no error: a package.json, for example. */
  ignored: Notice[];
  /** What could not be read. With any problem, `manifests` may be incomplete. */
  problems: Notice[];
  /** `subPath` does not exist. `problems` says so too. */
  pathMissing: boolean;
  /** The remote inputs that the files name. If one was not at hand, nothing is rendered and `problems` says so. */
  remotes: RemoteInput[];
  /** Set when helm has run, also if it failed. */
  charts?: ChartFacts | undefined;
  /** A digest of the files and options that were read. It tells nothing of a Secret's values, or of the cluster. */
  sourceId?: string | undefined;
  /** See `pathsRead`. */
  paths?: string[] | undefined;
  /** What lets the next render skip what did not change. Only delta.ts reads it. */
  memo?: { index: RenderIndex; root: Part };
}

export type Findings = Pick<Rendering, 'manifests' | 'ignored' | 'problems'>;

/** What one file, folder or run of a tool declares. */
export interface Part<Reused = never> extends Findings {
  /** A digest of all that the part depends on. Without one it is never reused. */
  key?: string;
  children?: (Part<Reused> | Reused)[];
}

/** What a render needs to know of the one before. */
export interface RenderIndex {
  /** The paths that were consulted. After a trailing slash only the location counts, not the content. */
  inputs: string[];
  /** A digest of the options and of what `inputs` led to. Unset after a failure that may pass. */
  fingerprint?: string;
  /** The APIs that charts test for. Unset where helm has not run. */
  apis?: string[] | 'all' | undefined;
  /** The parts' keys, in the order of a render. One string crosses to another thread as a single copy, whatever the number of files. */
  keys: string;
}

/** A rendering, less what the one before already holds: a string stands for the earlier part of that key. */
export type RenderDelta =
  | { unchanged: true }
  | (Omit<RenderIndex, 'keys'> & { unchanged: false; root: Part<string> | string } & Pick<
        Rendering,
        'pathMissing' | 'remotes' | 'charts' | 'sourceId' | 'paths'
      >);
