import { parentPort } from 'node:worker_threads';
import { render } from '../render/render.ts';
import { changedPaths } from '../render/tree/changed-paths.ts';
import type { FileTree } from '../render/types.ts';
import { messageOf } from '../text.ts';
import { Drivers } from './drivers.ts';
import type { Call, FromWorker, Result, ToWorker, Fetched } from './messages.ts';
import type { OnStep } from './steps.ts';

// Without Web Crypto, isomorphic-git hashes with node:crypto, which spares each object a trip to the thread pool.
Reflect.deleteProperty(globalThis, 'crypto');

const running = new Map<number, AbortController>();
let drivers: Drivers;

function withTree<T>({ remote, sha }: Fetched, work: (tree: FileTree) => Promise<T>): Promise<T> {
  return drivers.use(remote, (driver) => driver.withTree(sha, work));
}

function withTrees<T>(
  [first, ...others]: [string, Fetched][],
  work: (trees: Map<string, FileTree>) => Promise<T>,
): Promise<T> {
  if (!first) return work(new Map());
  return withTree(first[1], (tree) => withTrees(others, (trees) => work(trees.set(first[0], tree))));
}

async function perform(call: Call, signal: AbortSignal, onStep: OnStep): Promise<Result> {
  switch (call.type) {
    case 'fetch':
      return {
        type: 'fetch',
        commit: await drivers.use(call.remote, (driver) => driver.fetch(call.reference, signal, onStep)),
      };
    case 'render':
      onStep('rendering');
      return {
        type: 'render',
        delta: await withTree(call.files, (tree) =>
          withTrees(call.remotes, (remotes) => render(tree, call.options, call.known, remotes)),
        ),
      };
    case 'compare':
      onStep('comparing');
      return {
        type: 'compare',
        paths: await withTree({ remote: call.remote, sha: call.before }, (before) =>
          withTree({ remote: call.remote, sha: call.after }, (after) => changedPaths(before, after)),
        ),
      };
  }
}

async function answer(id: number, call: Call): Promise<void> {
  const reply = (message: FromWorker) => parentPort?.postMessage(message);
  const controller = new AbortController();
  running.set(id, controller);
  try {
    reply({ id, result: await perform(call, controller.signal, (step) => reply({ id, step })) });
  } catch (error) {
    reply({ id, error: messageOf(error) });
  } finally {
    running.delete(id);
  }
}

parentPort?.on('message', (message: ToWorker) => {
  switch (message.type) {
    case 'start':
      drivers = new Drivers(message.settings, message.directory);
      break;
    case 'call':
      void answer(message.id, message.call);
      break;
    case 'abort':
      running.get(message.id)?.abort();
      break;
    case 'retain':
      drivers.retain(message.keys);
      break;
  }
});
