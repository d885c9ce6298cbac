import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { numberAt, parseJson, stringAt } from '../../internal/json.ts';

export interface AuditEntry {
  /** As Kubernetes names it: get, list, watch, create, update, patch (an apply too), delete, deletecollection. */
  verb: string;
  /** The plural. Undefined for discovery and the like. */
  resource: string | undefined;
  subresource: string | undefined;
  namespace: string | undefined;
  name: string | undefined;
  code: number | undefined;
  dryRun: boolean;
  user: string;
  impersonatedUser: string | undefined;
  uri: string;
  /** When the request arrived, in milliseconds since the epoch. */
  time: number;
}

export const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'None', users: ['system:apiserver'] },
    // Each request has one entry, and that of a watch is written as it starts.
    { level: 'Metadata', verbs: ['watch'], omitStages: ['ResponseComplete'] },
    { level: 'Metadata', omitStages: ['ResponseStarted'] },
  ],
};

/** Whether the request asks for a change. A refused one counts, and so does a dry run. */
export function isWrite({ verb }: AuditEntry): boolean {
  return ['create', 'update', 'patch', 'delete', 'deletecollection'].includes(verb);
}

function parseEntry(line: string): AuditEntry {
  const event = parseJson(line);
  const uri = stringAt(event, 'requestURI') ?? '';
  return {
    verb: stringAt(event, 'verb') ?? '',
    resource: stringAt(event, 'objectRef', 'resource'),
    subresource: stringAt(event, 'objectRef', 'subresource'),
    namespace: stringAt(event, 'objectRef', 'namespace'),
    name: stringAt(event, 'objectRef', 'name'),
    code: numberAt(event, 'responseStatus', 'code'),
    dryRun: /[?&]dryRun=/.test(uri),
    user: stringAt(event, 'user', 'username') ?? '',
    impersonatedUser: stringAt(event, 'impersonatedUser', 'username'),
    uri,
    time: Date.parse(stringAt(event, 'requestReceivedTimestamp') ?? ''),
  };
}

function readFrom(file: string, offset: number): Buffer {
  const descriptor = openSync(file, 'r');
  try {
    const bytes = Buffer.allocUnsafe(fstatSync(descriptor).size - offset);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, offset));
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Starts at the end of the log. Each call of the result reads on, and returns the requests that have arrived since the
 * start, and ended. An entry is written before its request is answered, but others may see the write before that.
 */
export function followAudit(file: string, user?: string): () => AuditEntry[] {
  const entries: AuditEntry[] = [];
  const began = Date.now();
  let offset = statSync(file).size;
  return () => {
    const bytes = readFrom(file, offset);
    const complete = bytes.lastIndexOf('\n') + 1;
    offset += complete;
    for (const line of bytes.toString('utf8', 0, complete).split('\n')) {
      // The start may have fallen inside a line that was being written.
      if (!line.startsWith('{"kind":"Event"')) continue;
      const entry = parseEntry(line);
      if (entry.time >= began && (user === undefined || entry.user === user)) entries.push(entry);
    }
    return [...entries];
  };
}
