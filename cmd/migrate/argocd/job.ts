// What the steps that convert one Application share.
import type { TrackSpec } from '../../../api/v1alpha1/track.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { repositoryKey } from '../../../internal/sources/git/url.ts';
import { LiveObjects } from '../live.ts';
import { Notes } from '../notes.ts';
import { type ArgoSecret, Installation, Settings } from './installation/installation.ts';
import { Repositories } from './repositories.ts';
import type { Application } from './schemas.ts';

export type Spec = Partial<TrackSpec>;

export interface Surroundings {
  /** Unset with --path. */
  live: LiveObjects | undefined;
  repositories: Repositories;
  settings: Settings;
  /** Where the new tracks go. */
  target: { repository: string | undefined; folder: string };
  /** Whether Git is known to have the Application's options in plain text. They then stay there. */
  isFromGit: boolean;
}

export const isTarget = ({ target }: Surroundings, url: string) =>
  target.repository !== undefined && repositoryKey(url) === repositoryKey(target.repository);

export interface Step {
  /** What Argo CD selects the step's Applications by. */
  expressions: JsonObject[];
  labels: Record<string, string>;
  spec: Spec;
}

export interface Destination {
  name: string;
  server: string;
  /** Of the Secret that registers it with gittrack. Unset for this cluster. */
  secretName: string | undefined;
  /** Argo CD's Secret for it. */
  secret?: ArgoSecret;
}

export interface Style {
  /** It is an ApplicationSet's template, with placeholders in it. So its files cannot be read. */
  isTemplate?: boolean;
  /** Leaves out what a template cannot have if it is to serve plain folders, kustomizations and charts alike. */
  servesAnyFolder?: boolean;
  /** A generator is to make its track, and makes the name valid. */
  isGenerated?: boolean;
  /** Its place in the set's progressive sync. */
  step?: Step | undefined;
}

export interface Job extends Surroundings, Style {
  app: Application;
  argo: Installation;
  cluster: Destination;
  notes: Notes;
  /** The data of the Secrets that the tracks need, by name. */
  logins: Map<string, Record<string, string>>;
}
