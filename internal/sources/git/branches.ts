import { BRANCH_LIST } from '../../render/tree/mounts.ts';
import { Downloads, sha256Of } from '../download/downloads.ts';
import type { Driver } from '../driver.ts';
import { SourceError } from '../errors.ts';
import { Server } from './transport/server.ts';

/** The names of a repository's branches, as a tree with one file. Nothing is downloaded but the list. */
export function branchesDriver(server: Server, downloads: Downloads): Driver {
  return downloads.driver(async (reference, signal, onStep) => {
    const { tips } = await server.list(signal, onStep);
    const names = [...tips.keys()].flatMap((ref) => /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? []).sort();
    // A server that is being restored can answer so, and every branch's track would go.
    if (names.length === 0) throw new SourceError('the repository lists no branch; push a commit to it');
    const bytes = Buffer.from(names.join('\n'));
    const sha = sha256Of(bytes);
    return (
      downloads.held(reference, sha) ?? downloads.add(reference, { sha }, [{ bytes, name: BRANCH_LIST }])
    );
  });
}
