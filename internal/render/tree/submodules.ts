// Where a Git submodule is fetched from. See gitmodules(5).
import { posix } from 'node:path';
import { Fault } from '../notices.ts';
import type { RemoteInput } from '../types.ts';

function urlsByPath(text: string): Map<string, string> {
  const sections = text.split(/^[ \t]*\[/m).map((section) => {
    const setting = (name: string) =>
      new RegExp(`^[ \\t]*${name}[ \\t]*=(.*)`, 'im')
        .exec(section)?.[1]
        ?.trim()
        .replace(/^"(.*)"$/, '$1') ?? '';
    return [setting('path').replace(/\/$/, ''), setting('url')] as const;
  });
  return new Map(sections);
}

/** As in Git, a relative URL starts at the parent's own URL, as if that were a folder. */
function resolved(url: string, parent: string | undefined): string | undefined {
  if (!/^\.\.?\//.test(url)) return url;
  const [, server, path = ''] = /^([a-z][a-z\d+.-]*:\/\/[^/]*|[^/:]+:)(.*)/i.exec(parent?.trim() ?? '') ?? [];
  return server && server + posix.join(path, url);
}

/**
 * @param path From the root of the parent, which is the repository that has the submodule.
 * @param id The submodule's entry, which names its commit.
 */
export function submoduleAt(
  path: string,
  id: string,
  gitmodules: string,
  parent: string | undefined,
): RemoteInput {
  const reference = /(?:^|\/)([\da-f]{40})$/.exec(id)?.[1];
  if (!reference) throw new Fault('a Git submodule that is not checked out; run git submodule update --init');
  const url = resolved(urlsByPath(gitmodules).get(path) ?? '', parent);
  if (!url)
    throw new Fault('a Git submodule for which .gitmodules has no URL; add it there, or exclude the folder');
  return { type: 'git', url, reference };
}
