// The names of container images, as a container runtime reads them.

const HOST = /^(\[[\da-f:]+\]|[a-z\d]([a-z\d.-]*[a-z\d])?)(:\d{1,5})?$/;
const PATH = /^[a-z\d][a-z\d._-]*(\/[a-z\d][a-z\d._-]*)*$/;

/** Of `name[:tag][@digest]`, as it is spelt. */
export const nameIn = (image: string) => image.replace(/@.*/s, '').replace(/:[^/:]*$/, '');

/** The same for all spellings: `nginx` is `docker.io/library/nginx`. */
export function fullName(name: string): string {
  const [first = '', ...others] = name.split('/');
  const hasHost = others.length > 0 && /[.:]|^localhost$/.test(first);
  const [host, path] = hasHost ? [first.toLowerCase(), others.join('/')] : ['docker.io', name];
  if (!/^((index|registry-1)\.)?docker\.io$/.test(host)) return `${host}/${path}`;
  return `docker.io/${path.includes('/') ? '' : 'library/'}${path}`;
}

export function isImageName(name: string): boolean {
  const [host = '', ...path] = fullName(name).split('/');
  return HOST.test(host) && PATH.test(path.join('/'));
}

export const isTag = (tag: string) => /^\w[\w.-]{0,127}$/.test(tag);

/** Of `tag@digest`. */
export const tagIn = (revision: string) => revision.replace(/@.*/s, '');
export const digestIn = (revision: string) => revision.replace(/.*@/s, '');
