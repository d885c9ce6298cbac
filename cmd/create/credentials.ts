// Reads the credentials that `gittrack create` puts into a Secret.
import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import {
  type Endpoint,
  endpointOf,
  parseDownloadUrl,
  parseEndpoint,
} from '../../internal/sources/endpoint.ts';
import { messageOf } from '../../internal/text.ts';
import { tell } from '../shared/display/layout.ts';

export interface CredentialFlags {
  repository: string;
  chart?: string;
  sshKeyFile?: string;
  knownHostsFile?: string;
  tokenStdin?: boolean;
  username: string;
}

export interface Credentials {
  type: 'SSH' | 'HTTPBasicAuth';
  key: string;
  values: Record<string, string>;
}

export function readFlagFile(flag: string, file: string): Promise<string> {
  // The value is left out: it may be a key that was pasted in place of its file's name.
  return readFile(file, 'utf8').catch((error: unknown) => {
    throw new Error(`cannot read the file of ${flag}: ${messageOf(error).replace(/,.*/s, '')}`);
  });
}

async function sshCredentials(
  { sshKeyFile, knownHostsFile }: CredentialFlags,
  { host, port }: Endpoint,
): Promise<Credentials> {
  if (!sshKeyFile) throw new Error('an SSH repository needs --ssh-key-file');
  const privateKey = await readFlagFile('--ssh-key-file', sshKeyFile);
  if (!privateKey.includes('PRIVATE KEY-----'))
    throw new Error(`${sshKeyFile} holds no private key: give the file without .pub`);
  const values: Credentials['values'] = { privatekey: privateKey };
  if (knownHostsFile) values.known_hosts = await readFlagFile('--known-hosts-file', knownHostsFile);
  else {
    tell(
      'warning',
      `the fetch fails unless the controller's --ssh-known-hosts lists ${host}. To give its key here, check the output of \`ssh-keyscan -p ${port} ${host}\` and pass it with --known-hosts-file`,
    );
  }
  return { type: 'SSH', key: 'privatekey', values };
}

async function tokenCredentials({ username, chart }: CredentialFlags): Promise<Credentials> {
  if (username.includes(':')) throw new Error('--username cannot hold a colon');
  if (process.stdin.isTTY) throw new Error('pipe the token in, since the terminal would show it');
  const token = (await text(process.stdin)).trim();
  if (!token || token.includes('\n')) throw new Error('standard input must hold the token, on one line');
  const values: Credentials['values'] = chart
    ? { username, password: token }
    : { credentials: `${username}:${token}` };
  return { type: 'HTTPBasicAuth', key: 'credentials', values };
}

export async function readCredentials(flags: CredentialFlags): Promise<Credentials | undefined> {
  const isDownload = flags.chart !== undefined || /^\s*oci:/i.test(flags.repository);
  const endpoint = isDownload
    ? endpointOf(parseDownloadUrl(flags.repository))
    : parseEndpoint(flags.repository);
  const isSsh = endpoint.scheme === 'ssh';
  if (endpoint.password || (!isSsh && endpoint.user))
    throw new Error(
      'the URL holds credentials, which anyone who can read the track would see: use --token-stdin or --ssh-key-file',
    );
  if (isSsh && flags.tokenStdin) throw new Error('--token-stdin is for an https:// repository');
  if (isSsh) return sshCredentials(flags, endpoint);
  if (flags.sshKeyFile ?? flags.knownHostsFile)
    throw new Error(
      '--ssh-key-file and --known-hosts-file are for an SSH repository, such as git@host:org/repo',
    );
  return flags.tokenStdin ? tokenCredentials(flags) : undefined;
}
