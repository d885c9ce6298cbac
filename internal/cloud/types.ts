import type { KeyServiceLogin } from '../render/types.ts';
import type { Credentials } from '../sources/remote.ts';
import type { CloudHost, CloudProvider } from './hosts.ts';

/** A ServiceAccount whose tokens a cloud trusts. */
export interface Account {
  namespace: string;
  name: string;
  annotations: Record<string, string | undefined>;
  token(audience: string): Promise<string>;
}

/** Who asks a cloud. */
export type Subject = {
  provider: CloudProvider;
  /** Equal only for subjects that may share tokens and clones. */
  key: string;
} & (
  | { type: 'account'; account: Account }
  /** The controller, by the token that EKS Pod Identity has given its pod. */
  | { type: 'pod' }
  /** Whoever runs the command, by the login of the cloud's own command line. */
  | { type: 'person' }
);

export interface Expiring<T> {
  value: T;
  /** In milliseconds since the epoch. */
  expires: number;
}

export interface ManagedCluster {
  /** The URL of its API server. */
  server: string;
  /** For EKS its name or ARN. For GKE at an IP address, `projects/…/locations/…/clusters/…`. */
  name?: string | undefined;
}

/** What each cloud's module offers. The errors are fit for a status. */
export interface Provider {
  sourceLogin(subject: Subject, host: CloudHost): Promise<Credentials>;
  keyServiceLogin(subject: Subject, host: CloudHost): Promise<Omit<KeyServiceLogin, 'key'>>;
  clusterToken(subject: Subject, cluster: ManagedCluster): Promise<Expiring<string>>;
}
