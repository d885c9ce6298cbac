// Runs the built program's entry point once for each message. The chunks that it imports stay loaded.
import { on, once } from 'node:events';
import { pathToFileURL } from 'node:url';

const [node, , program] = process.argv;
let runs = 0;

for await (const [{ args, cwd, env }] of on(process, 'message')) {
  const earlier = Object.keys(env).map((name) => [name, process.env[name]]);
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.argv = [node, program, ...args];

  // A command is over when a process of its own would end: once nothing is left to wait for.
  process.channel.unref();
  await import(`${pathToFileURL(program)}?${++runs}`);
  await once(process, 'beforeExit');
  process.channel.ref();

  for (const stream of [process.stdout, process.stderr])
    stream.removeAllListeners('error').write(`\0${process.exitCode ?? 0}\0`);
  process.exitCode = undefined;
  for (const [name, value] of earlier) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
}
