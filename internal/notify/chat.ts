import { authorizationIn } from '../net/route.ts';
import { requestJson } from '../sources/http/json-request.ts';
import { signingKey, standardSignature } from '../webhook/proofs.ts';
import { discordBody, slackBody, teamsBody } from './chat-formats.ts';
import { DeliveryError, requireAllowed, type SendOptions, tokenIn, urlIn } from './request.ts';
import type { ChatType, Message } from './types.ts';

const BODIES = {
  Slack: slackBody,
  Teams: teamsBody,
  Discord: discordBody,
  Webhook: ({ payload }: Message) => payload,
};

/** By the Standard Webhooks scheme, for which most languages have a library. */
function signatureHeaders(token: string, id: string, body: string): Record<string, string> {
  const key = signingKey(token);
  if (key.length === 0) throw new DeliveryError("the Secret's token has no key after whsec_");
  const timestamp = String(Math.floor(Date.now() / 1000));
  return {
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': standardSignature(key, id, timestamp, body),
  };
}

/** @param id The same for every attempt, so that a webhook can drop one that it has seen. */
export async function sendMessage(
  type: ChatType,
  message: Message,
  id: string,
  options: SendOptions,
): Promise<void> {
  const { access, signal } = options;
  const url = urlIn(access);
  requireAllowed(url, options);
  // Without this, Discord answers before it has stored the message, and tells of no failure.
  if (type === 'Discord') url.searchParams.set('wait', 'true');
  const body = JSON.stringify(BODIES[type](message));
  const authorization = authorizationIn(url);
  const headers = {
    ...(authorization && { authorization }),
    ...(type === 'Webhook' && signatureHeaders(tokenIn(access), id, body)),
  };
  await requestJson({ url, headers, body, caCertificate: access.caCertificate, signal });
}
