// What a converter is given, and what it returns. There is one converter for each tool.
import type { TrackSpec } from '../../api/v1alpha1/track.ts';
import type { Identity, RenderEnvironment } from '../../controllers/engine/index.ts';
import type { JsonObject } from '../../internal/json.ts';
import type { ResourceType } from '../../internal/kube/objects.ts';
import { LiveObjects } from './live.ts';
import type { Encrypted } from './sops.ts';

export interface MigrateInput {
  /** The objects of the cluster as they were before any take-over. Unset with --path. */
  live: LiveObjects | undefined;
  /** With --path: the checkout's root on disk, and the folder in it to start from. */
  checkout: { root: string; subPath: string } | undefined;
  /** Whether it may use the network. With --path, that needs --fetch. */
  fetches: boolean;
  /** The URL of the checkout, or of the repository that the new folder is for. */
  repository: string | undefined;
  /** From --reference, or the checkout's branch. */
  reference: string;
  /** Where the new folder is in that repository. */
  folder: string;
  /** Renders a track as the controller would. */
  environment: RenderEnvironment;
  /** From -n. The units of other namespaces are dropped afterwards, so a converter may return them. */
  namespace: string | undefined;
  /** From --chart-repository: `URL`, or `CHART=URL`. */
  chartRepositories: string[];
}

export interface NewTrack {
  manifest: JsonObject;
  /**
   * Set where the manifest itself has `${…}` that only the cluster can fill in. It is the spec.substitute of the
   * ClusterGitTrack that then declares this one.
   */
  substitute?: TrackSpec['substitute'];
  /** Set where the manifest has placeholders for encrypted values. `decryption` is for the track that declares it. */
  encryption?: (Encrypted & { decryption: JsonObject }) | undefined;
}

/** An object that goes into the folder beside the tracks. */
export interface Right {
  manifest: JsonObject;
  /** The root track must apply it in this wave at the latest. */
  wave: number;
  /** Set where it belongs in another cluster. */
  cluster?: string | undefined;
}

/** A change to one of the old tool's objects. Its undoing is kept on the object. */
export interface Stop {
  type: ResourceType;
  identity: Identity;
  /** A JSON merge patch for the object as it is now. It must do no harm when it is sent twice. */
  patchFor: (object: JsonObject) => JsonObject;
  /** For people, as in "suspended, so that deleting it deletes nothing". */
  effect: string;
  /** Set where it must wait until the new tracks are Ready. */
  isLast?: boolean;
  /** Whether the old tool has yet to finish what it was doing. The take-over waits for that. */
  isBusy?: (object: JsonObject) => boolean;
}

/** One Kustomization, HelmRelease, Application, ApplicationSet or release. */
export interface Unit {
  kind: string;
  namespace: string;
  name: string;
  /** False where the tracks would deploy something else. */
  converted: boolean;
  /** Each names a field, and says what to do. None quotes a Secret's value. */
  notes: string[];
  /** None, where it deploys only the old tool and other units. */
  tracks: NewTrack[];
  /** The accounts, roles and policies that the tracks need. Several units may need the same. */
  rights?: Right[];
  /** The same for tracks in other clusters. A person applies those. */
  remoteRights?: Right[];
  /** For a unit with no track: the fields by which one would read its repository, which the root track may need. */
  source?: JsonObject | undefined;
  /** The unit that declares it. */
  parent?: Unit | undefined;
  /** The rest is for a take-over. These come in their order, so with what keeps a parent from undoing them first. */
  stops?: Stop[];
  /** What the old tool has deployed for it, without the tool's own objects. */
  deployed?: Identity[];
  /** Secrets that the tracks need and the cluster lacks, with their values. They never reach the folder. */
  secrets?: JsonObject[];
}

export interface Converter {
  /** Parents come before their children. */
  convert(input: MigrateInput): Promise<Unit[]>;
  /** How to remove the old tool once all these units are taken over, as lines for people. */
  removal(units: Unit[]): string[];
}

export const titleOfUnit = ({ kind, namespace, name }: Unit) => `${kind} ${namespace}/${name}`;
