import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import type { ControlPlane } from '../../control-plane/index.ts';
import { reservePort } from '../../processes/ports.ts';
import { output } from '../../processes/processes.ts';

/** Packages one chart with helm, and serves it on loopback for as long as this process runs. Returns the URL. */
export async function serveChart(
  { dir, tools }: ControlPlane,
  chart: Record<string, string>,
): Promise<string> {
  const [source, served] = [path.join(dir, 'chart'), path.join(dir, 'charts')];
  mkdirSync(path.join(source, 'templates'), { recursive: true });
  for (const [file, text] of Object.entries(chart)) writeFileSync(path.join(source, file), text);
  const helm = (...args: string[]) => output(path.join(tools, 'helm'), args, { env: { HOME: dir } });
  await helm('package', source, `--destination=${served}`);
  await helm('repo', 'index', served);

  const files = new Map(
    readdirSync(served).map((name) => [`/${name}`, readFileSync(path.join(served, name))]),
  );
  const server = createServer(({ url = '' }, response) => {
    response.writeHead(files.has(url) ? 200 : 404).end(files.get(url));
  });
  const { number } = await reservePort();
  await once(server.listen(number, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${number}`;
}
