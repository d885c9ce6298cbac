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
}

/** Files from elsewhere, which a render asks for and its caller fetches. */
export interface RemoteInput {
  type: 'git' | 'chart' | 'file' | 'branches';
  url: string;
  /** A Git reference, or a chart's `name:range`. It is empty for the other types. */
  reference: string;
}

/** The data of a ConfigMap or Secret. */
export interface ObjectData {
  /** For messages: `Secret shop/db`. */
  title: string;
  isSecret: boolean;
  data: Record<string, string>;
}

export interface HelmOptions {
  releaseName: string;
  namespace: string;
  /** Unset, the chart is the folder at `subPath`. */
  chart?: RemoteInput;
  /** Relative to `subPath`. */
  valuesFiles?: string[];
  valuesFrom?: (ObjectData & { key: string; targetPath?: string; optional?: boolean })[];
  values?: JsonObject;
  kubeVersion?: string;
  /** Both `group/version` and `group/version/Kind`. */
  apiVersions?: string[];
}

export interface RenderOptions {
  /** With or without leading and trailing slashes; empty for the root. */
  subPath: string;
  include?: string[];
  exclude?: string[];
  /** Unset, the files at `subPath` decide. */
  renderer?: 'Plain' | 'Kustomize' | 'Helm';
  /** Where the tree is from, if that is a Git repository. */
  repository?: string;
  /** Only a chart's rendering depends on these. */
  helm: HelmOptions;
  kustomize?: { patches?: JsonObject[]; images?: JsonObject[]; components?: string[]; namespace?: string };
  substitute?: { values?: Record<string, string>; from: ObjectData[] };
  decryption?: ObjectData;
  generate?: {
    directories?: string[];
    files?: string[];
    branches?: string[];
    list?: JsonObject[];
    template: JsonObject;
  };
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
}

export interface Rendering {
  /** In the order of their paths. An object declared twice appears twice. */
  manifests: Manifest[];
  /** What is not meant to be applied, and is no error: a package.json, a Helm hook. */
  ignored: Notice[];
  /** What could not be read. With any problem, `manifests` may be incomplete. */
  problems: Notice[];
  /** `subPath` does not exist. `problems` says so too. */
  pathMissing: boolean;
  /** The remote inputs that the files name. If one was not at hand, nothing is rendered and `problems` says so. */
  remotes: RemoteInput[];
  /** Set for a chart that is rendered for a cluster. */
  release?: {
    /** The same for as long as the chart and its values are. It tells nothing of a Secret's values. */
    id: string;
    isUpgrade: boolean;
  };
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
  /** The parts' keys. One string crosses to another thread as a single copy, whatever the number of files. */
  keys: string;
}

/** A rendering, less what the one before already holds: a string stands for the earlier part of that key. */
export type RenderDelta =
  | { unchanged: true }
  | (Omit<RenderIndex, 'keys'> & { unchanged: false; root: Part<string> | string } & Pick<
        Rendering,
        'pathMissing' | 'remotes'
      >);
