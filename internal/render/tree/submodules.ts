// Where a Git submodule is fetched from. See gitmodules(5).
import { posix } from 'node:path';
import { Fault } from '../notices.ts';
import type { RemoteInput } from '../types.ts';

/** A section's header, a setting, or a comment. See "Syntax" in git-config(1). */
const TOKEN =
  /\[([\w.-]+)(?:[ \t]+"((?:\\.|[^"\\\n])*)")?\]|([a-z][\w-]*)(?:[ \t]*=((?:"(?:\\.|[^"\\\n])*"|\\.|[^"\\\n#;])*))?|[#;].*/gi;

function urlsByPath(text: string): Map<string, string> {
  const modules = new Map<string, Map<string, string>>();
  let settings: Map<string, string> | undefined;
  for (const [, section, name = '', key, value = ''] of text.replace(/\\\r?\n/g, '').matchAll(TOKEN)) {
    if (key) settings?.set(key.toLowerCase(), value.trim().replace(/\\(.)|"/g, '$1'));
    if (!section) continue;
    settings = section.toLowerCase() === 'submodule' ? (modules.get(name) ?? new Map()) : undefined;
    if (settings) modules.set(name, settings);
  }
  return new Map(
    [...modules.values()].map((one) => [one.get('path')?.replace(/\/$/, '') ?? '', one.get('url') ?? '']),
  );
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
