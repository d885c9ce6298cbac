import { parentPort } from 'node:worker_threads';
import { Clones } from './git/clones.ts';
import { changedPaths } from '../render/tree/changed-paths.ts';
import { render } from '../render/render.ts';
import { messageOf } from '../text.ts';
import type { Call, FromWorker, Result, ToWorker } from './messages.ts';
import type { OnStep } from './steps.ts';

// Without Web Crypto, isomorphic-git hashes with node:crypto, which spares each object a trip to the thread pool.
Reflect.deleteProperty(globalThis, 'crypto');

const running = new Map<number, AbortController>();
let clones: Clones;

function perform(call: Call, signal: AbortSignal, onStep: OnStep): Promise<Result> {
  return clones.use<Result>(call.remote, async (clone) => {
    switch (call.type) {
      case 'fetch':
        return { type: 'fetch', commit: await clone.fetch(call.reference, signal, onStep) };
      case 'render':
        onStep('rendering');
        return {
          type: 'render',
          delta: await clone.withTree(call.sha, (tree) => render(tree, call.options, call.known)),
        };
      case 'compare':
        onStep('comparing');
        return {
          type: 'compare',
          paths: await clone.withTree(call.before, (before) =>
            clone.withTree(call.after, (after) => changedPaths(before, after)),
          ),
        };
    }
  });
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
      clones = new Clones(message.settings, message.directory);
      break;
    case 'call':
      void answer(message.id, message.call);
      break;
    case 'abort':
      running.get(message.id)?.abort();
      break;
    case 'retain':
      clones.retain(message.keys);
      break;
  }
});
