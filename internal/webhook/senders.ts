import type { IncomingHttpHeaders } from 'node:http';
import { at, type Json, parseJson, stringAt } from '../json.ts';
import {
  isSigningToken,
  passwordProof,
  type Proof,
  signatureProof,
  signingTokenProof,
  tokenProof,
} from './proofs.ts';
import { Refusal } from './refusal.ts';
import { publishedImages, pushedImages, registryProof } from './registries.ts';

interface Sender {
  verify: Proof;
  /** The values that should be repository URLs, or undefined if the event is neither a push nor about a pull request. Only for a verified body. */
  read: (body: Buffer) => (Json | undefined)[] | undefined;
}

const GITLAB_PUSH_HOOKS = new Set<unknown>(['Push Hook', 'Tag Push Hook', 'Merge Request Hook']);
const GITLAB_SYSTEM_PUSHES = new Set<unknown>(['push', 'tag_push', 'repository_update', 'merge_request']);
/** Of Bitbucket Cloud, of Data Center, and of its mirrors. */
const BITBUCKET_PUSHES = new Set<unknown>(['repo:push', 'repo:refs_changed', 'mirror:repo_synchronized']);
const BITBUCKET_PULL_REQUESTS =
  /^(pullrequest:(created|updated|fulfilled|rejected)|pr:(opened|from_ref_updated|modified|merged|declined|deleted))$/;

export function senderOf(headers: IncomingHttpHeaders, url = ''): Sender {
  // Gitea sends GitHub's headers too, so it goes first.
  if ('x-gitea-event' in headers) return gitea(headers);
  if ('x-github-event' in headers) return github(headers);
  if ('x-gitlab-event' in headers) return gitlab(headers);
  if ('x-event-key' in headers) return bitbucket(headers);
  if ('x-signature' in headers) return generic(headers);
  const verify = registryProof(headers, url);
  if (verify) return { verify, read: (body) => pushedImages(parse(body.toString())) };
  // Azure DevOps documents no header of its own.
  if (/^basic /i.test(headers.authorization ?? '')) return azureDevOps(headers);
  throw new Refusal(
    401,
    "unknown sender: expected X-GitHub-Event, X-Gitlab-Event, X-Gitea-Event, X-Event-Key, X-Signature, a registry's token, or for Azure DevOps basic authentication",
  );
}

function github(headers: IncomingHttpHeaders): Sender {
  return {
    verify: signatureProof(headers, 'X-Hub-Signature-256', 'sha256='),
    read(body) {
      const event = String(headers['x-github-event']);
      if (!['push', 'pull_request', 'package', 'registry_package'].includes(event)) return undefined;
      const text = body.toString();
      // curl labels JSON as a form unless told otherwise, so a form is known by its field.
      const form = isForm(headers) && text.startsWith('payload=') ? new URLSearchParams(text) : undefined;
      return (event.endsWith('package') ? publishedImages : cloneUrls)(parse(form?.get('payload') ?? text));
    },
  };
}

function gitea(headers: IncomingHttpHeaders): Sender {
  // For a form, Gitea signs the JSON inside it, so we would have to decode a body before verifying it.
  if (isForm(headers)) throw new Refusal(415, "set the Gitea webhook's content type to application/json");
  return {
    verify: signatureProof(headers, 'X-Gitea-Signature', ''),
    read: (body) =>
      /^(push|pull_request)$/.test(String(headers['x-gitea-event']))
        ? cloneUrls(parse(body.toString()))
        : undefined,
  };
}

function gitlab(headers: IncomingHttpHeaders): Sender {
  const event = headers['x-gitlab-event'];
  const signed = 'webhook-signature' in headers ? signingTokenProof(headers) : undefined;
  return {
    verify(body, secret) {
      // A hook may have both kinds of token. The secret says which of them is ours.
      const proof = signed && isSigningToken(secret) ? signed : tokenProof(headers, 'X-Gitlab-Token');
      proof(body, secret);
    },
    read(body) {
      const isSystemHook = event === 'System Hook';
      if (!isSystemHook && !GITLAB_PUSH_HOOKS.has(event)) return undefined;
      const payload = parse(body.toString());
      const name = stringAt(payload, 'event_name') ?? stringAt(payload, 'object_kind');
      if (isSystemHook && !GITLAB_SYSTEM_PUSHES.has(name)) return undefined;
      return ['project', 'repository'].flatMap((key) => [
        at(payload, key, 'git_http_url'),
        at(payload, key, 'git_ssh_url'),
      ]);
    },
  };
}

function bitbucket(headers: IncomingHttpHeaders): Sender {
  return {
    verify: signatureProof(headers, 'X-Hub-Signature', 'sha256='),
    read(body) {
      const event = String(headers['x-event-key']);
      if (!BITBUCKET_PUSHES.has(event) && !BITBUCKET_PULL_REQUESTS.test(event)) return undefined;
      const payload = parse(body.toString());
      const links =
        at(payload, 'repository', 'links') ?? at(payload, 'pullRequest', 'toRef', 'repository', 'links');
      // Cloud names only the web page, whose URL is also that of the clone.
      return [at(links, 'clone'), at(links, 'html')].flat().map((link) => at(link, 'href'));
    },
  };
}

function azureDevOps(headers: IncomingHttpHeaders): Sender {
  return {
    verify: passwordProof(headers),
    read(body) {
      const payload = parse(body.toString());
      const event = stringAt(payload, 'eventType');
      if (event !== undefined && !/^git\.(push|pullrequest\.(created|updated|merged))$/.test(event))
        return undefined;
      return ['remoteUrl', 'sshUrl'].map((key) => at(payload, 'resource', 'repository', key));
    },
  };
}

function generic(headers: IncomingHttpHeaders): Sender {
  return {
    verify: signatureProof(headers, 'X-Signature', 'sha256='),
    read: (body) => [at(parse(body.toString()), 'repository')].flat(),
  };
}

function cloneUrls(payload: Json): (Json | undefined)[] {
  return ['clone_url', 'ssh_url', 'html_url'].map((key) => at(payload, 'repository', key));
}

function isForm(headers: IncomingHttpHeaders): boolean {
  return /^application\/x-www-form-urlencoded\b/i.test(headers['content-type'] ?? '');
}

function parse(text: string): Json {
  try {
    return parseJson(text);
  } catch {
    // The parser's own message quotes the text.
    throw new Refusal(400, 'the payload is not JSON');
  }
}
