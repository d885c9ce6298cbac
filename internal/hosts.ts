// Which server a URL leads to, where that decides who gets a login.

/** The scheme, host and port. Undefined where they cannot be told for sure. */
export function serverOf(url = ''): string | undefined {
  const scpLike = /^[\w.-]+@([\w.-]+):/.exec(url)?.[1];
  const parsed = URL.parse(scpLike ? `ssh://${scpLike}` : url);
  return parsed?.host && !/[\\\s]/.test(url) ? `${parsed.protocol}//${parsed.host.toLowerCase()}` : undefined;
}

/** Docker Hub goes by several names. */
const usualName = (host: string) => host.replace(/^(index|registry-1)\.(?=docker\.io$)/, '');

/** @param host As in spec.logins. */
export function isAtHost(url: string, host: string): boolean {
  const [scheme, server] = serverOf(url)?.split('://') ?? [];
  // A file in Git chooses the scheme, and must not have a password cross a network in the clear.
  if (!server || (scheme === 'http' && !/^(localhost|127(\.\d+){3})(:|$)/.test(server))) return false;
  const port = scheme === 'http' ? 80 : scheme?.includes('ssh') ? 22 : 443;
  const withPort = (text: string) => (text.includes(':') ? text : `${usualName(text)}:${port}`);
  return withPort(server) === withPort(host);
}
