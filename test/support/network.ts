// Certificate chains, proxies and TLS fronts on loopback. Each ends with its test.
import { sign, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import { onTestFinished } from 'vitest';
import { loopbackCertificate } from '../../hack/certificate.ts';

const nameOf = (cert: string) => new X509Certificate(cert).subject.replace('CN=', '');

/** A loopback certificate, signed again by `issuer`. All their names are equally long, so no length changes. */
function issuedBy(issuer) {
  const { cert, key } = loopbackCertificate();
  const { raw } = new X509Certificate(cert);
  const bodyEnd = raw[5] === 0x81 ? 7 + raw[6] : 8 + raw.readUInt16BE(6);
  const body = Buffer.from(raw.subarray(4, bodyEnd));
  body.write(nameOf(issuer.cert), body.indexOf(nameOf(cert)));
  const algorithm = raw.subarray(bodyEnd, bodyEnd + 2 + raw[bodyEnd + 1]);
  const signature = sign('sha256', body, issuer.key);
  const content = Buffer.concat([body, algorithm, Buffer.from([3, signature.length + 1, 0]), signature]);
  const head = Buffer.from([0x30, 0x82, content.length >> 8, content.length & 0xff]);
  return { cert: new X509Certificate(Buffer.concat([head, content])).toString(), key };
}

/** `leaf` is for 127.0.0.1 and localhost, and comes with the intermediate, as a server sends it. */
export function certificateChain() {
  const root = loopbackCertificate();
  const intermediate = issuedBy(root);
  const { cert, key } = issuedBy(intermediate);
  return { root: root.cert, intermediate: intermediate.cert, leaf: { cert: cert + intermediate.cert, key } };
}

export async function listen(server: net.Server): Promise<number> {
  const sockets = new Set<net.Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => undefined)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** Whatever host was asked for, only the port counts, so nothing leaves loopback. */
function relay(socket, port) {
  const upstream = net.connect(Number(port), '127.0.0.1').on('error', () => socket.destroy());
  socket.on('error', () => undefined).on('close', () => upstream.destroy());
  socket.pipe(upstream).pipe(socket);
}

/** Puts TLS before a plain server, and returns its URL. */
export async function startTlsFront(certificate, url: string): Promise<string> {
  const port = await listen(tls.createServer(certificate, (socket) => relay(socket, new URL(url).port)));
  return Object.assign(new URL(url), { protocol: 'https:', port }).href;
}

/** An HTTP proxy. `seen` has the method and target of each request. */
export async function startHttpProxy({ certificate, login } = {}) {
  const seen: string[] = [];
  const admits = ({ method, url, headers }) =>
    seen.push(`${method} ${url}`) && headers['proxy-authorization'] === (login && `Basic ${btoa(login)}`);
  const server = certificate ? https.createServer(certificate) : http.createServer();
  server.on('request', (request, response) => {
    if (!admits(request)) return response.writeHead(407).end();
    const { method, headers } = request;
    const forward = http.request(request.url, { hostname: '127.0.0.1', method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    request.pipe(forward);
  });
  server.on('connect', (request, socket) => {
    if (!admits(request)) return socket.end('HTTP/1.1 407 No\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    relay(socket, request.url.split(':').at(-1));
  });
  return { seen, url: `${certificate ? 'https' : 'http'}://127.0.0.1:${await listen(server)}` };
}

/** A SOCKS5 proxy with no login. `seen` says whether each target came as a name or an address. */
export async function startSocksProxy() {
  const seen: string[] = [];
  const server = net.createServer((socket) =>
    socket.once('data', () => {
      socket.write(Buffer.from([5, 0]));
      socket.once('data', (request) => {
        seen.push(request[3] === 3 ? 'name' : 'address');
        socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        relay(socket, request.readUInt16BE(request.length - 2));
      });
    }),
  );
  return { seen, url: `socks5://127.0.0.1:${await listen(server)}` };
}
