// The push events of container registries. Few can sign, so they carry a token, and the payload tells their kind.
import { createHmac } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { fullName, nameIn } from '../images/names.ts';
import { at, type Json, listAt, stringAt } from '../json.ts';
import { type Proof, tokenProof } from './proofs.ts';

/** Undefined for a request that has no such token. A URL gets into logs, so the token is not the secret itself. */
export function registryProof({ authorization }: IncomingHttpHeaders, url: string): Proof | undefined {
  const token =
    new URLSearchParams(/\?(.*)/.exec(url)?.[1]).get('token') ??
    /^Bearer (.+)/i.exec(authorization ?? '')?.[1];
  if (token === undefined) return undefined;
  const proof = tokenProof({ token }, 'token');
  return (body, secret) => proof(body, createHmac('sha256', secret).update('registry').digest('hex'));
}

function urlsOf(images: (string | undefined)[]): string[] | undefined {
  const urls = images.flatMap((image) => (image ? `oci://${fullName(nameIn(image))}` : []));
  return urls.length > 0 ? urls : undefined;
}

/** It also tells of pulls, and of each layer. Azure sends one such event at a time. */
function ofDistribution(event: Json): string | undefined {
  const [host, target] = [stringAt(event, 'request', 'host'), at(event, 'target')];
  const isManifest = /manifest|index/.test(stringAt(target, 'mediaType') ?? '');
  return stringAt(event, 'action') === 'push' && isManifest && host
    ? `${host}/${stringAt(target, 'repository') ?? ''}`
    : undefined;
}

/** In its own format, or as a CloudEvent. */
function ofHarbor(payload: Json): (string | undefined)[] {
  if (!['PUSH_ARTIFACT', 'harbor.artifact.pushed'].includes(stringAt(payload, 'type') ?? '')) return [];
  const data = at(payload, 'event_data') ?? at(payload, 'data');
  return listAt(data, 'resources').map((resource) => stringAt(resource, 'resource_url'));
}

/** Undefined if the event is no push. */
export function pushedImages(payload: Json): string[] | undefined {
  const ofDockerHub = at(payload, 'push_data') ? stringAt(payload, 'repository', 'repo_name') : undefined;
  const ofQuay = at(payload, 'updated_tags') ? stringAt(payload, 'docker_url') : undefined;
  const events = [payload, ...listAt(payload, 'events')];
  return urlsOf([...events.map(ofDistribution), ...ofHarbor(payload), ofDockerHub, ofQuay]);
}

/** Of GitHub's events `package` and `registry_package`. */
export function publishedImages(payload: Json): string[] | undefined {
  const published = at(payload, 'package') ?? at(payload, 'registry_package');
  const isImage = /^(container|docker)$/i.test(stringAt(published, 'package_type') ?? '');
  return urlsOf(isImage ? [stringAt(published, 'package_version', 'package_url')] : []);
}
