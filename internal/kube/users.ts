import type { OutgoingHttpHeaders } from 'node:http';

/** A person, as RBAC names them. */
export interface User {
  name: string;
  groups: string[];
}

export const MOST_GROUPS = 1000;
export const LONGEST_NAME = 512;

/** Kubernetes keeps these for its own parts, for service accounts and for the group that may do all. */
export const isSystemName = (name: string) => name.startsWith('system:');

/** HTTP drops the white space around a header's value, which would make it another's name. */
export const fitsHeader = (name: string) =>
  name !== '' && name.length <= LONGEST_NAME && name === name.trim() && !/[\p{Cc}\p{Cs}]/u.test(name);

/** Node sends each character of a header as one byte, and the API server reads UTF-8. */
const asBytes = (text: string) => Buffer.from(text).toString('latin1');

export const headersFor = ({ name, groups }: User): OutgoingHttpHeaders => ({
  'Impersonate-User': asBytes(name),
  'Impersonate-Group': groups.map(asBytes),
});
