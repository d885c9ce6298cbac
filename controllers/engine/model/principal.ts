// On whose behalf a step acts. Reading a Secret, a look-up, a download and the write of a resource each take a principal.
import type { JsonObject } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import type { Meta } from '../../../internal/kube/meta.ts';
import { type Child, type Owner, readChild, readTrack, type Track } from './model.ts';
import { accountOf, type Scope } from './scope.ts';

class StoredSpec {
  declare private readonly isStored: true;
}

/**
 * The API server has accepted this very spec, so admission has checked its author. A copy with another status is still
 * one. What a manifest declares is not, and nor is a copy with another spec.
 */
export type Stored<T extends Owner> = T & { spec: StoredSpec };

export const isStored = <T extends Owner>(owner: T): owner is Stored<T> => owner.spec instanceof StoredSpec;

const stored = <T extends Owner>(owner: T): Stored<T> => ({
  ...owner,
  spec: Object.assign(new StoredSpec(), owner.spec),
});

/** For the API server's answers alone. ESLint keeps it to the files that watch and list. */
export const fromApiServer = {
  readTrack: (object: JsonObject) => stored(readTrack(object)),
  readChild: (object: JsonObject) => stored(readChild(object)),
};

export class Principal {
  private constructor(
    /** Of the track or child. Undefined for a person. */
    private readonly meta: Meta | undefined,
    /** As `namespace/name`. Undefined for the rights of the controller, or of the person. */
    readonly account: string | undefined,
  ) {}

  static ofTrack(track: Stored<Track>, scope: Scope): Principal {
    return new Principal(track.meta, accountOf(scope, track));
  }

  /** @param account See `checkAccountAllowed` for which one a child may have. */
  static ofChild(child: Stored<Child>, account: string | undefined): Principal {
    return new Principal(child.meta, account);
  }

  /** Whoever runs the command, whose rights the API server checks. ESLint keeps it out of the controller. */
  static person(account?: string): Principal {
    return new Principal(undefined, account);
  }

  /** The one namespace that it is confined to, if any. */
  get namespace(): string | undefined {
    return this.meta?.namespace;
  }

  /** The only place that impersonates an account. */
  clientFrom(client: Client): Client {
    const { account } = this;
    return account === undefined
      ? client
      : client.with({ as: `system:serviceaccount:${account.replace('/', ':')}` });
  }
}
