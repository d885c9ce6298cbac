import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, onTestFinished } from 'vitest';
import { temporaryFolder } from '../../hack/processes/processes.ts';
import type { GitSettings, Remote } from '../../internal/sources/remote.ts';
import { startSources } from '../../internal/sources/client.ts';

export const WORKER_URL = new URL('../../dist/source-worker.js', import.meta.url);
const NEVER = new AbortController().signal;
export const EVERYTHING = { subPath: '', helm: { releaseName: 'test', namespace: 'default' } };

export function configMap(name: string, value = 'one') {
  return `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  key: ${value}\n`;
}

/** A comment that makes a file too large to be downloaded unasked. */
export const PADDING = `#${'.'.repeat(70_000)}\n`;

/** Sources that end with the test. */
export async function start(settings: Partial<GitSettings> = {}, worker = WORKER_URL) {
  const started = open(settings.directory ?? testFolder(), settings, worker);
  onTestFinished(() => started.sources.close());
  return started;
}

/**
 * Sources for those tests of a file that have remotes of their own, and need no setting, no environment and no count
 * of packs. They are usable from `beforeAll` on, and keep no clone from test to test.
 */
export function useSources() {
  const shared = {};
  let folder;
  beforeAll(() => {
    folder = temporaryFolder('sources');
    Object.assign(shared, open(folder.path, {}, WORKER_URL));
  });
  afterEach(() => shared.sources.retain([]));
  afterAll(() => shared.sources.close().then(() => folder.remove()));
  return shared;
}

function open(directory: string, settings: Partial<GitSettings>, worker: URL) {
  const sources = startSources(
    { fetchTimeoutMs: 20_000, allowedRepositories: [], ...settings, directory },
    worker,
  );
  const fetch = (remote: Remote | { url: string }, reference = 'main', signal = NEVER) =>
    sources.fetch(plain(remote), reference, signal);
  return {
    sources,
    directory,
    fetch,
    sha: async (...args: Parameters<typeof fetch>) => (await fetch(...args)).commit.sha,
    /** The message with which the fetch fails. */
    failure: (...args: Parameters<typeof fetch>) =>
      fetch(...args).then(
        () => Promise.reject(new Error('the fetch succeeded')),
        (error: Error) => error.message,
      ),
    /** Fetches and renders, and returns the value of each ConfigMap by its name. */
    async values(...args: Parameters<typeof fetch>) {
      const { manifests } = await sources.render(await fetch(...args), EVERYTHING);
      return Object.fromEntries(manifests.map(({ name, json }) => [name, JSON.parse(json).data.key]));
    },
    packs: () => filesBelow(directory, '.pack'),
  };
}

/** Lets a test pass a repository of the Git server as a remote. */
function plain({ url, credentials, caCertificate }: Remote): Remote {
  return { url, credentials, caCertificate };
}

export function testFolder() {
  const folder = temporaryFolder('sources');
  onTestFinished(() => folder.remove());
  return folder.path;
}

async function filesBelow(directory: string, suffix: string): Promise<{ path: string; size: number }[]> {
  try {
    const names = (await readdir(directory, { recursive: true }))
      .filter((name) => name.endsWith(suffix))
      .sort();
    const paths = names.map((name) => join(directory, name));
    return await Promise.all(paths.map(async (path) => ({ path, size: (await stat(path)).size })));
  } catch (error) {
    // A clone was being removed meanwhile.
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return filesBelow(directory, suffix);
    throw error;
  }
}
