// The demo's registry, and a push that needs no container tools.
import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import path from 'node:path';
import { messageOf } from '../../internal/text.ts';
import { findOnPath } from '../processes/processes.ts';
import { runRegistry } from '../processes/registry.ts';
import { toolsFolder } from '../tools/index.ts';
import { narrator } from './narrator.ts';
import type { Stage } from './stage.ts';

const OCI = 'application/vnd.oci.image';

/** Its host. Only apt has the program, so some machines get none. */
export async function startRegistry({ plane, defer }: Stage): Promise<string | undefined> {
  let program = findOnPath('docker-registry');
  try {
    program ??= path.join(
      await toolsFolder(['docker-registry'], { progress: narrator.say }),
      'docker-registry',
    );
  } catch (error) {
    narrator.say(`There is no registry, so each image's tag is committed instead. ${messageOf(error)}`);
    return undefined;
  }
  const registry = await runRegistry(plane.dir, { program });
  defer(() => registry.stop());
  return registry.host;
}

async function send(method: string, url: URL, type: string, body = ''): Promise<Response> {
  const response = await fetch(url, { method, headers: { 'content-type': type }, body });
  assert.ok(response.ok, `The registry refused ${method} ${url.pathname}: ${await response.text()}`);
  return response;
}

/** The image has no layers, since nothing will run it. */
export async function pushImage(image: string, tag: string): Promise<void> {
  const base = `http://${image.replace('/', '/v2/')}/`;
  const labels = { 'org.opencontainers.image.version': tag };
  const config = JSON.stringify({
    architecture: 'amd64',
    os: 'linux',
    config: { Labels: labels },
    rootfs: { type: 'layers', diff_ids: [] },
  });
  const digest = `sha256:${hash('sha256', config)}`;
  const { headers } = await send('POST', new URL('blobs/uploads/', base), 'application/octet-stream');
  const upload = new URL(headers.get('location') ?? '', base);
  upload.searchParams.set('digest', digest);
  await send('PUT', upload, 'application/octet-stream', config);
  const manifest = {
    schemaVersion: 2,
    mediaType: `${OCI}.manifest.v1+json`,
    config: { mediaType: `${OCI}.config.v1+json`, digest, size: config.length },
    layers: [],
  };
  await send('PUT', new URL(`manifests/${tag}`, base), manifest.mediaType, JSON.stringify(manifest));
}
