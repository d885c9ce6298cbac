// The drivers for all sources but Git's commits and local folders.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { truncate } from '../text.ts';
import { unverified } from './cosign/signed.ts';
import { ChartRepository } from './download/chart-repository.ts';
import { Downloads } from './download/downloads.ts';
import { fileDriver } from './download/file.ts';
import { imageDriver } from './download/image.ts';
import { artifactDriver, ociChartDriver } from './download/oci.ts';
import { Registry } from './download/registry.ts';
import { Web } from './download/web.ts';
import type { Driver } from './driver.ts';
import { parseDownloadUrl } from './endpoint.ts';
import { branchesDriver } from './git/branches.ts';
import { type Access, Server } from './git/transport/server.ts';
import { displayUrl } from './git/url.ts';
import { pullRequestsDriver } from './pull-requests/driver.ts';
import type { Remote } from './remote.ts';

/** For a source that has no signatures. */
function unsigned(driver: Driver, { url }: Remote, advice: string): Driver {
  const refusal = () => unverified(truncate(displayUrl(url), 200), `it cannot be signed. ${advice}`);
  return {
    ...driver,
    fetch: (reference, signal, onStep, signers) =>
      signers ? Promise.reject(refusal()) : driver.fetch(reference, signal, onStep),
  };
}

export function downloadDriver(remote: Remote, access: Access, directory: string): Driver {
  const downloads = new Downloads(join(directory, randomUUID()));
  if (remote.type === 'branches') return branchesDriver(new Server(remote, access), downloads);
  if (remote.type === 'pullRequests') return pullRequestsDriver(remote, access.findLimit, downloads);
  const web = new Web(remote, access.findLimit, downloads.directory);
  if (remote.type === 'file')
    return unsigned(fileDriver(remote, web, downloads), remote, 'Copy it into the repository');
  const url = parseDownloadUrl(remote.url);
  const openRegistry = (repository: URL) => new Registry(repository, remote, web, access.findLimit);
  if (remote.type === 'image') return imageDriver(openRegistry(url));
  if (remote.type === 'artifact') return artifactDriver(openRegistry(url), downloads);
  return url.protocol === 'oci:'
    ? ociChartDriver(url, openRegistry, downloads)
    : unsigned(
        downloads.driver(new ChartRepository(remote, web, access.findLimit, downloads).fetch),
        remote,
        'Use an oci:// repository, or pin the chart as version@sha256:…',
      );
}
