export interface GitHubApp {
  type: 'GitHubApp';
  appId: string;
  /** Unset, GitHub is asked for the repository's. */
  installationId?: string | undefined;
  privateKey: string;
}

export type Credentials =
  | GitHubApp
  | { type: 'SSH'; privateKey: string; knownHosts?: string }
  /** `user:password`, as the Secret holds it. */
  | { type: 'HTTPBasicAuth'; userPassword: string }
  | { type: 'Bearer'; token: string };

/** The URLs that may be contacted, beyond which nothing is. */
export interface UrlLimit {
  patterns: string[];
  /** The setting, and what to do about a URL that it refuses. */
  name: string;
  advice: string;
}

/** The way into another host, on which a chart's index may keep an archive. */
export interface ArchiveLogin extends Pick<Remote, 'credentials' | 'caCertificate'> {
  host: string;
  /** Why there is none, which matters only if an archive is there. */
  failure?: string;
}

/** A repository and the way in. Two remotes share a clone only when all of this is equal. */
export interface Remote {
  /** What the URL names. Unset, it is a Git repository. */
  type?:
    | 'chart'
    | 'artifact'
    | 'image'
    | 'file'
    | 'branches'
    | 'pullRequests'
    | 'directory'
    | 'checkout'
    | undefined;
  url: string;
  credentials?: Credentials | undefined;
  /** Set where the credentials are a cloud's, and soon expire. It stands for them, so that a renewal keeps the clone. */
  identity?: { key: string; title: string } | undefined;
  archiveLogins?: ArchiveLogin[] | undefined;
  /** For pull requests: the host's web address, where that does not follow from `url`. */
  server?: string | undefined;
  /** PEM certificates to trust for HTTPS. */
  caCertificate?: string;
  /** It narrows `allowedRepositories`, also for redirects and the further hosts of a service. */
  limit?: UrlLimit | undefined;
}

/** Public keys by the names under which a Secret holds them. */
export type TrustedKeys = Record<string, string>;

/** Patterns for who signs with no key of their own. */
export interface Identity {
  issuer: string;
  subject: string;
}

/** A signature of any one of these is enough. */
export interface Signers {
  keys: TrustedKeys;
  identities: Identity[];
  /** The trusted_root.json of a private Sigstore. */
  trustedRoot?: string | undefined;
}

/** What a reference resolved to. */
export interface Commit {
  /** A commit's SHA. Of a download it is `sha256:…`, with `version@` before that where it has a version or a tag. */
  sha: string;
  /** The tag that a range resolved to. */
  tag?: string;
  /** Of the listing of an image: its tags, one on each line. One string crosses to another thread as a single copy. */
  tags?: string;
  subject: string;
  author: string;
  /** The committer's time, in milliseconds since the epoch. */
  time: number;
}

/** The commit at which a reference pointed before. */
export interface EarlierTip {
  sha: string;
  /** Unset where it was not recorded. */
  time: number | undefined;
}

export interface GitSettings {
  /** Where clones are kept. Unset, a temporary folder that is removed on close. */
  directory?: string;
  fetchTimeoutMs: number;
  /** A known_hosts file, read at each connection. */
  knownHostsFile?: string;
  /** URL patterns. Empty allows every repository. */
  allowedRepositories: string[];
}
