// The login of the shared dashboard. It is in a cookie that this page cannot read.
import { parseJson, stringAt } from '../../../../internal/json.ts';

let wasSignedIn = false;
export const noteSignedIn = () => void (wasSignedIn = true);

/** One tab at a time, since a refresh token that is used twice may end the login. It outlives a closing tab. */
const postInTurn = async (route: string) =>
  navigator.locks.request('login', () => fetch(`/auth/${route}`, { method: 'POST', keepalive: true }));

/** Leaving the page drops all that it has shown. */
function leaveFor(address: string): Promise<never> {
  location.replace(address);
  return new Promise(() => undefined);
}

/** Where the login has ended it leaves the page, and never resolves. */
export async function refreshLogin(): Promise<Response> {
  const response = await postInTurn('refresh');
  if (response.status !== 401) return response;
  // The provider might sign a user who has just signed out straight in again.
  const route = wasSignedIn ? 'ended' : 'sign-in';
  return leaveFor(`/auth/${route}?next=${encodeURIComponent(location.pathname + location.search)}`);
}

export async function signOut(): Promise<void> {
  const response = await postInTurn('sign-out');
  await leaveFor(stringAt(parseJson(await response.text()), 'next') ?? '/');
}
