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

export interface RenderOptions {
  /** With or without leading and trailing slashes; empty for the root. */
  subPath: string;
  include?: string[];
  exclude?: string[];
  /** Unset, the files at `subPath` decide. */
  renderer?: 'Plain' | 'Kustomize' | 'Helm';
  /** Only a chart's rendering depends on these. */
  helm: {
    releaseName: string;
    namespace: string;
    /** Relative to `subPath`. */
    valuesFiles?: string[];
    values?: JsonObject;
    kubeVersion?: string;
    /** Both `group/version` and `group/version/Kind`. */
    apiVersions?: string[];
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
  | (Omit<RenderIndex, 'keys'> & { unchanged: false; root: Part<string> | string; pathMissing: boolean });
