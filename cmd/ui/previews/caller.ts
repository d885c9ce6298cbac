// Who calls the controller's port for the dashboard, and for whom they may speak.
import type { IncomingMessage } from 'node:http';

import { at, type JsonObject, listAt, objectAt } from '../../../internal/json.ts';
import { SUBJECT_REVIEWS, TOKEN_REVIEWS } from '../../../internal/kube/built-in.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { create } from '../../../internal/kube/objects.ts';
import type { User } from '../../../internal/kube/users.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { PREVIEW_AUDIENCE } from './preview.ts';

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** As the subject of an access review. */
export async function callerOf(client: Client, { headers }: IncomingMessage): Promise<JsonObject> {
  const [, token] = /^Bearer (\S+)$/.exec(headers.authorization ?? '') ?? [];
  const spec = { token, audiences: [PREVIEW_AUDIENCE] };
  const status = objectAt(token && (await create(client, TOKEN_REVIEWS, { spec })), 'status');
  if (status.authenticated !== true || !listAt(status, 'audiences').includes(PREVIEW_AUDIENCE))
    throw new Refusal(401, `the controller takes only a token with the audience ${PREVIEW_AUDIENCE}`);
  const { username, uid, groups, extra } = objectAt(status, 'user');
  return { user: username, uid, groups, extra };
}

export async function mayImpersonate(client: Client, caller: JsonObject, user: User): Promise<boolean> {
  const may = async (resource: string, name?: string) => {
    const spec = { ...caller, resourceAttributes: { verb: 'impersonate', resource, name } };
    return at(await create(client, SUBJECT_REVIEWS, { spec }), 'status', 'allowed') === true;
  };
  if (!(await may('users', user.name))) return false;
  return (
    (await may('groups')) || (await inParallel(user.groups, (name) => may('groups', name))).every(Boolean)
  );
}
