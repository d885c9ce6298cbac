import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { truncate } from '../text.ts';
import { limitFinder } from './allowed.ts';
import { unverified } from './cosign/signed.ts';
import { directoryDriver } from './directory.ts';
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
import { checkoutDriver } from './git/checkout.ts';
import { Clone } from './git/clone.ts';
import { Server } from './git/transport/server.ts';
import { displayUrl } from './git/url.ts';
import { pullRequestsDriver } from './pull-requests/driver.ts';
import { remoteKey, type Retained } from './remote-key.ts';
import type { GitSettings, Remote } from './remote.ts';

interface Entry {
  driver: Driver;
  /** The driver's own copy, in which a renewed token replaces the last. */
  remote: Remote;
  users: number;
  wanted: boolean;
}

/** For a source that has no signatures. */
function unsigned(driver: Driver, { url }: Remote, advice: string): Driver {
  const refusal = () => unverified(truncate(displayUrl(url), 200), `it cannot be signed. ${advice}`);
  return {
    ...driver,
    fetch: (reference, signal, onStep, signers) =>
      signers ? Promise.reject(refusal()) : driver.fetch(reference, signal, onStep),
  };
}

function driverFor(remote: Remote, settings: GitSettings, directory: string): Driver {
  const { allowedRepositories, knownHostsFile, fetchTimeoutMs } = settings;
  const access = {
    findLimit: limitFinder(allowedRepositories, remote.limit),
    knownHostsFile,
    fetchTimeoutMs,
  };
  if (remote.type === undefined)
    return new Clone(new Server(remote, access), directory, access.fetchTimeoutMs);
  if (remote.type === 'directory') return directoryDriver(remote.url);
  if (remote.type === 'checkout') return checkoutDriver(remote.url, directory);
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

/** One driver for each remote. Nothing is shared between them, so no credentials open more than the server allows. */
export class Drivers {
  readonly #entries = new Map<string, Entry>();

  constructor(
    private readonly settings: GitSettings,
    private readonly directory: string,
  ) {}

  async use<T>(remote: Remote, work: (driver: Driver) => Promise<T>): Promise<T> {
    const key = remoteKey(remote);
    const entry = this.#entries.get(key) ?? this.#open({ ...remote });
    this.#entries.set(key, entry);
    entry.wanted = true;
    entry.users++;
    try {
      return await work(entry.driver);
    } finally {
      entry.users--;
      this.#removeIfUnwanted(key, entry);
    }
  }

  /** For a fetch, which brings the newest token. What reads an earlier fetch may still hold an expired one. */
  renew(remote: Remote): void {
    const entry = this.#entries.get(remoteKey(remote));
    if (entry) entry.remote.credentials = remote.credentials;
  }

  #open(remote: Remote): Entry {
    return { driver: driverFor(remote, this.settings, this.directory), remote, users: 0, wanted: true };
  }

  /** Removes every other clone, each as soon as nobody uses it. */
  retain(keys: Retained): void {
    for (const [key, entry] of this.#entries) {
      entry.wanted = keys.has(key);
      entry.driver.keep?.(keys.get(key) ?? new Set());
      this.#removeIfUnwanted(key, entry);
    }
  }

  #removeIfUnwanted(key: string, entry: Entry): void {
    if (entry.wanted || entry.users > 0) return;
    this.#entries.delete(key);
    entry.driver.remove();
  }
}
