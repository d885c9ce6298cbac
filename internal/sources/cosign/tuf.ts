// Downloads a trusted root by The Update Framework, whose signatures lead back to a root that is bundled here.
// @sigstore/tuf gives only that root: its own client would pass by our proxy settings and certificates.
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import seeds from '@sigstore/tuf/seeds.json' with { type: 'json' };
import { BaseFetcher, Updater } from 'tuf-js';
import { DownloadHTTPError } from 'tuf-js/dist/error.js';
import { MIB } from '../../render/limits.ts';
import { messageOf, printable, truncate } from '../../text.ts';
import { loaded, Web } from '../download/web.ts';
import { SourceError } from '../errors.ts';

const TIMEOUT_MS = 30_000;
const PUBLIC_URL = 'https://tuf-repo-cdn.sigstore.dev';

export const PUBLIC_REPOSITORY = {
  url: PUBLIC_URL,
  root: Buffer.from(seeds[PUBLIC_URL]['root.json'], 'base64'),
};

class WebFetcher extends BaseFetcher {
  readonly #signal = AbortSignal.timeout(TIMEOUT_MS);

  constructor(private readonly web: Web) {
    super();
  }

  async fetch(url: string) {
    const reply = await this.web.get(new URL(url), { signal: this.#signal, limit: 5 * MIB }).then(loaded);
    if (reply.status !== 200) throw new DownloadHTTPError(`HTTP ${reply.status}`, reply.status);
    return Readable.from(reply.body);
  }
}

export async function downloadTrustedRoot({ url, root }: typeof PUBLIC_REPOSITORY): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'gittrack-tuf-'));
  try {
    await writeFile(join(folder, 'root.json'), root);
    const updater = new Updater({
      metadataDir: folder,
      targetDir: folder,
      metadataBaseUrl: url,
      targetBaseUrl: `${url}/targets`,
      // No track chooses this address, so the allowed repositories have no say.
      fetcher: new WebFetcher(new Web({ url }, () => undefined, folder)),
    });
    const target = await updater.getTargetInfo('trusted_root.json');
    if (!target) throw new Error('it has no trusted_root.json');
    return await readFile(await updater.downloadTarget(target), 'utf8');
  } catch (error) {
    throw new SourceError(
      `cannot get Sigstore's trusted root from ${url}: ${truncate(printable(messageOf(error)), 200)}. Allow that address, or set spec.verify.trustedRootSecretName`,
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
