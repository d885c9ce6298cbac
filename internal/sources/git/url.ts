import { HIDDEN } from '../../redact.ts';
import { printable } from '../../text.ts';

const SCHEME = /^([a-z][a-z\d+.-]*):\/\//i;

/** Other addresses at which a hosted service offers the same repositories, and which its push events do not name. */
const ALIASES: [alias: RegExp, usual: string][] = [
  [/^(?:ssh|www)\.(github\.com\/)/, '$1'],
  [/^(?:altssh|www)\.(gitlab\.com\/|bitbucket\.org\/)/, '$1'],
  [/^(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com\/v3\/([^/]+\/[^/]+)\//, 'dev.azure.com/$1/_git/'],
  [/^([^./]+)\.visualstudio\.com\/(?:defaultcollection\/)?/, 'dev.azure.com/$1/'],
  // Azure DevOps leaves out a project that has the name of its repository.
  [/^(dev\.azure\.com\/[^/]+)\/_git\/([^/]+)$/, '$1/$2/_git/$2'],
];

/** The URL without any password, token or query. It works on text, since a URL that does not parse may hold one too. */
export function displayUrl(url: string): string {
  const text = url.trim();
  const prefix = SCHEME.exec(text)?.[0] ?? '';
  const rest = text.slice(prefix.length);
  const at = rest.lastIndexOf('@');
  const userinfo = rest.slice(0, Math.max(at, 0));
  // Either a password holds `?` or a query holds `@`, so both sides of the `@` may be secret.
  if (/[?#]/.test(userinfo)) return `${prefix}${HIDDEN}`;
  const location = rest.slice(at + 1).replace(/[?#].*/s, '');
  if (at < 0) return printable(prefix + location);
  if (userinfo.includes('/')) return printable(`${prefix}${HIDDEN}@${location}`);
  // Over HTTP a user name alone is often a token. Over SSH it never is.
  const isSsh = prefix === '' ? /^[^/]*:/.test(location) : /ssh/i.test(prefix);
  return printable(prefix + (isSsh ? `${userinfo.replace(/:.*/s, '')}@` : '') + location);
}

/** Equal for all spellings of a repository. It tells whom a push concerns, and must never decide on access. */
export function repositoryKey(url: string): string {
  const text = url.trim().toLowerCase();
  const rest = text
    .replace(SCHEME, '')
    .replace(/^[^/]*@/, '')
    .replace(/[?#].*/s, '');
  const host = /^(\[[^\]]*\]|[^:/]*)/.exec(rest)?.[0] ?? '';
  const path = rest.slice(host.length).replace(SCHEME.test(text) ? /^:\d*/ : /^:/, '');
  const key = `${host.replace(/\.$/, '')}/${pathSegments(percentDecoded(path).toLowerCase()).join('/')}`;
  return ALIASES.reduce((result, [alias, usual]) => result.replace(alias, usual), key);
}

/** The parts of a repository's path, without the optional `.git`. */
export function pathSegments(path: string): string[] {
  const segments = (text: string) => text.split('/').filter((segment) => segment !== '');
  return segments(
    segments(path)
      .join('/')
      .replace(/\.git$/, ''),
  );
}

/** Text with a `%` that starts no escape stays as it is, as in Git. */
export function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
