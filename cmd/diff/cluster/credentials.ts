// Fetches with those credentials that the user may read, and that the cluster already sends to the same place.
import type { Track } from '../../../controllers/engine/model/model.ts';
import {
  chartInputOf,
  type Origin,
  originOfInput,
  originOfTrack,
} from '../../../controllers/engine/model/spec/origin.ts';
import { SECRETS } from '../../../controllers/engine/render/remote.ts';
import { type Supplier, Unavailable } from '../../../controllers/engine/render/supplier.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import { messageOf } from '../../../internal/text.ts';
import type { Access } from './access.ts';

/** Each Secret of the track's spec, with the address that it is for. */
function credentialsOf(track: Track): string[] {
  const chart = chartInputOf(track);
  return [originOfTrack(track), ...(chart ? [originOfInput(track, chart)] : [])].flatMap(
    ({ url, deployKey, login }) => {
      const secret = login ?? deployKey;
      return secret ? `${keyOf(secret)} ${url}` : [];
    },
  );
}

/** @param notes Gets what the user should know of a fetch that has worked. */
export function snapshotsFor(
  track: Track,
  supplier: Supplier,
  access: Access,
  notes: Set<string>,
): Supplier['snapshot'] {
  // A track of an unmerged change must not be able to send a Secret to a server of its own choice.
  const isInUse = (credential: string) =>
    [...access.liveTracks.values()].some((live) => credentialsOf(live).includes(credential));
  const isTrusted = access.isOwnTrack || track.recorded !== undefined || credentialsOf(track).every(isInUse);

  async function whyNotWith(secret: Origin['deployKey' | 'login']): Promise<string | undefined> {
    if (!secret) return undefined;
    if (!isTrusted) return `no track in the cluster uses the Secret ${keyOf(secret)} for that address yet`;
    return (await access.rights.mayGet(SECRETS, secret))
      ? undefined
      : `you may not read the Secret ${keyOf(secret)}`;
  }

  return async ({ deployKey, login, trustedKeys, ...origin }) => {
    const why = await whyNotWith(login ?? deployKey);
    const mayVerify = !trustedKeys || (await access.rights.mayGet(SECRETS, trustedKeys));
    if (!mayVerify)
      notes.add(`no signature was checked, because you may not read the Secret ${keyOf(trustedKeys)}`);
    const allowed = { ...origin, ...(!why && { deployKey, login }), ...(mayVerify && { trustedKeys }) };
    return supplier.snapshot(allowed).catch((error: unknown) => {
      const advice =
        origin.type === undefined && origin.url === track.spec.repository
          ? '. Pass --path with a checkout'
          : '';
      throw why
        ? new Unavailable(`${messageOf(error)}. It was tried with no credentials, because ${why}${advice}`)
        : error;
    });
  };
}
