// An unmerged change must not be able to send what the cluster keeps secret to an address of its own choice.
import {
  chartInputOf,
  imageInput,
  cloudIdentityOf,
  titleOfIdentity,
  type Origin,
  originOfInput,
  originOfTrack,
  pullRequestInputOf,
  secretIn,
  type Supplier,
  type Track,
  Unavailable,
} from '../../../controllers/engine/index.ts';
import { SECRETS } from '../../../internal/kube/built-in.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import { displayUrl } from '../../../internal/sources/git/url.ts';
import type { UrlLimit } from '../../../internal/sources/remote.ts';
import { messageOf } from '../../../internal/text.ts';
import type { Trust } from './access.ts';

function originsOf(track: Track): Origin[] {
  const named = [chartInputOf(track), pullRequestInputOf(track)].filter((input) => input !== undefined);
  const inputs = [...named, ...(track.spec.images ?? []).map(imageInput)];
  return [originOfTrack(track), ...inputs.map((input) => originOfInput(track, input))];
}

/** Each Secret of the track's spec, with the address that it is for. */
function credentialsOf(track: Track): string[] {
  const own = originsOf(track).flatMap(({ url, deployKey, login }) => {
    const secret = login ?? deployKey;
    return secret && login?.field !== 'spec.logins' ? `${keyOf(secret)} ${url}` : [];
  });
  const others = (track.spec.logins ?? []).flatMap((named) => {
    const secret = secretIn(track, 'spec.logins', named);
    return secret ? `${keyOf(secret)} ${named.host}` : [];
  });
  return [...own, ...others];
}

/** Whether the request itself would tell a value that a Secret has put into the spec. */
function leaksValue({ hiddenValues = [] }: Track, { url, reference }: Origin, access: Trust): boolean {
  return (
    !access.isOwnTrack &&
    hiddenValues.some((value) => url.includes(value) || reference.includes(value)) &&
    ![...access.liveTracks.values()].flatMap(originsOf).some((origin) => origin.url === url)
  );
}

/** An encrypted file names the key service, and sops sends the Secret's login there. */
export function keyServiceLimit(track: Track, { isOwnTrack, liveTracks }: Trust): UrlLimit | undefined {
  const keysOf = (one: Track) => {
    const secret = secretIn(one, 'spec.decryption', one.spec.decryption);
    const identity = one.spec.decryption && cloudIdentityOf(one);
    return [...(secret ? [`Secret ${keyOf(secret)}`] : []), ...(identity ? [titleOfIdentity(identity)] : [])];
  };
  if (isOwnTrack || track.recorded) return undefined;
  const unused = keysOf(track).find(
    (keys) => ![...liveTracks.values()].some((live) => keysOf(live).includes(keys)),
  );
  if (!unused) return undefined;
  const advice = `no track in the cluster decrypts with the ${unused} yet, so compare with --base`;
  return { patterns: [], name: 'a preview', advice };
}

/** The person's cloud login may read far more than any track, and a diff shows what it has read. */
const isCloudAddressInUse = (url: string, { liveTracks }: Trust) =>
  [...liveTracks.values()].some(
    (live) =>
      live.spec.cloudIdentity &&
      (originsOf(live).some((origin) => origin.url === url) ||
        live.status.inputs?.some(({ name }) => name === displayUrl(url))),
  );

/** @param notes Gets what the user should know of a fetch that has worked. */
export function snapshotsFor(
  track: Track,
  supplier: Supplier,
  access: Trust,
  notes: Set<string>,
  mayBeUnmerged: boolean,
): Supplier['snapshot'] {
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

  return async ({ deployKey, login, cloudIdentity, archiveLogins = [], verify, ...origin }) => {
    if (leaksValue(track, origin, access))
      throw new Unavailable(
        'its address has a value from a Secret, and no track in the cluster uses that address yet',
      );
    const why =
      cloudIdentity && mayBeUnmerged && !isCloudAddressInUse(origin.url, access)
        ? 'no track in the cluster uses a cloud identity for that address yet'
        : await whyNotWith(login ?? deployKey);
    const refusals = await Promise.all(archiveLogins.map((one) => whyNotWith(one.login)));
    // What is applied is one side of the comparison, whoever has signed it.
    let mayVerify = track.recorded?.role !== 'in force' || origin.revision === undefined;
    for (const secret of mayVerify ? [verify?.keys, verify?.trustedRoot] : []) {
      if (!secret || (await access.rights.mayGet(SECRETS, secret))) continue;
      mayVerify = false;
      notes.add(`no signature was checked, because you may not read the Secret ${keyOf(secret)}`);
    }
    const allowed = {
      ...origin,
      ...(!why && { deployKey, login, cloudIdentity }),
      ...(mayVerify && { verify }),
      archiveLogins: archiveLogins.filter((_, index) => !refusals[index]),
    };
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
