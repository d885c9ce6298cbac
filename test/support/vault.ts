import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { eventually } from '../../hack/eventually.ts';
import { reservePort } from '../../hack/processes/ports.ts';
import { terminate, tether } from '../../hack/processes/processes.ts';
import { folderWith } from './charts.ts';

/** A real Vault in memory, with one key in its transit engine. */
export async function startVault() {
  const port = await reservePort();
  const address = `127.0.0.1:${port.number}`;
  const config = {
    storage: { inmem: {} },
    listener: { tcp: { address, tls_disable: true } },
    disable_mlock: true,
  };
  const cwd = folderWith({ 'vault.json': JSON.stringify(config) });
  const env = { PATH: process.env.PATH, HOME: cwd };
  const child = tether(spawn('vault', ['server', '-config=vault.json'], { cwd, env, stdio: 'ignore' }));
  await once(child, 'spawn');
  let rootToken = '';
  async function post(path: string, body = {}) {
    const options = { method: 'POST', headers: { 'x-vault-token': rootToken }, body: JSON.stringify(body) };
    const response = await fetch(`http://${address}/v1/${path}`, options);
    const text = await response.text();
    if (!response.ok) throw new Error(`${path}: ${text}`);
    return text && JSON.parse(text);
  }
  const { keys, root_token } = await eventually(() =>
    post('sys/init', { secret_shares: 1, secret_threshold: 1 }),
  );
  rootToken = root_token;
  await post('sys/unseal', { key: keys[0] });
  await eventually(() => post('sys/mounts/transit', { type: 'transit' }));
  await post('transit/keys/shop');
  return {
    keyUrl: `http://${address}/v1/transit/keys/shop`,
    /** A token that may only do this with the key. */
    async tokenTo(verb: 'encrypt' | 'decrypt') {
      await post(`sys/policies/acl/${verb}`, {
        policy: `path "transit/${verb}/shop" { capabilities = ["update"] }`,
      });
      return (await post('auth/token/create', { policies: [verb] })).auth.client_token;
    },
    stop: () => terminate(child, 'SIGKILL').then(() => port.release()),
  };
}
