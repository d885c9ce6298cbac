import { LIMITS } from '../../render/limits.ts';
import { fileNameIn } from '../../render/tree/mounts.ts';
import type { Driver } from '../driver.ts';
import { endpointOf, parseDownloadUrl } from '../endpoint.ts';
import { SourceError } from '../errors.ts';
import { authorizationOf } from '../http/http-request.ts';
import type { Remote } from '../remote.ts';
import { withLoaded } from '../spool.ts';
import { Downloads, sha256Of } from './downloads.ts';
import { ifChangedSince, type Reply, requireSuccess, Web } from './web.ts';

/** One file at a URL, as a tree that holds only it. */
export function fileDriver(remote: Remote, web: Web, downloads: Downloads): Driver {
  let last: { sha: string; headers: Reply['headers'] } | undefined;
  return downloads.driver(async (reference, signal, onStep) => {
    const url = parseDownloadUrl(remote.url);
    const known = last;
    const held = known && downloads.held(reference, known.sha);
    onStep('downloading');
    const reply = await web.get(url, {
      signal,
      limit: LIMITS.fileBytes,
      headers: { 'accept-encoding': 'gzip', ...(held && ifChangedSince(known.headers)) },
      authorization: authorizationOf(endpointOf(url), remote),
    });
    if (held && reply.status === 304) return held;
    const { body, headers } = requireSuccess(reply, 'such file');
    return withLoaded(body, (bytes) => {
      // Either would declare nothing, and so prune what the file declared.
      if (bytes.length === 0) throw new SourceError('the server sent an empty file');
      if (
        /^\s*<(!doctype html|html)/i.test(bytes.toString('latin1', 0, 256)) &&
        !/\.html?$/i.test(url.pathname)
      )
        throw new SourceError(
          'the server sent a web page; give the URL of the raw file, or for a Git repository, end it in .git',
        );
      const sha = sha256Of(bytes);
      last = { sha, headers };
      return (
        downloads.held(reference, sha) ??
        downloads.add(reference, { sha }, [{ bytes, name: fileNameIn(remote.url) }])
      );
    });
  });
}
