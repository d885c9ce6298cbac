import { parentPort } from 'node:worker_threads';
import { remembered } from '../../remember.ts';
import { render } from '../../render/render.ts';
import { listFiles, readText } from '../../render/tree/browse.ts';
import { changedPaths } from '../../render/tree/changed-paths.ts';
import { noteActivity } from '../../render/turns.ts';
import type { AskCloud, ClusterAnswer, FileTree, MountedTree } from '../../render/types.ts';
import { messageOf } from '../../text.ts';
import { limitFinder } from '../allowed.ts';
import { Drivers } from '../drivers.ts';
import { endpointOf } from '../endpoint.ts';
import { DamagedClone, Unauthorized, Unverified } from '../errors.ts';
import { TooLarge } from '../git/transport/transport.ts';
import type { OnStep } from '../steps.ts';
import type { Call, Fetched, FromWorker, Result, ToWorker } from './messages.ts';

// Without Web Crypto, isomorphic-git hashes with node:crypto, which spares each object a trip to the thread pool.
Reflect.deleteProperty(globalThis, 'crypto');

const running = new Map<number, AbortController>();
const questions = new Map<number, (answer: ClusterAnswer) => void>();
const logins = new Map<number, (login: Awaited<ReturnType<AskCloud>>) => void>();
let lastQuestion = 0;
let drivers: Drivers;
let allowedRepositories: string[];

function reply(message: FromWorker): void {
  noteActivity();
  parentPort?.postMessage(message);
}

function ask(id: number, path: string): Promise<ClusterAnswer> {
  return new Promise((resolve) => {
    questions.set(++lastQuestion, resolve);
    reply({ id, question: lastQuestion, path });
  });
}

/** One render logs in once, however many files it decrypts. */
function askCloudFor(id: number): AskCloud {
  const asked = new Map<string, ReturnType<AskCloud>>();
  return (keyService) =>
    remembered(
      asked,
      keyService,
      () =>
        new Promise((resolve) => {
          logins.set(++lastQuestion, resolve);
          reply({ id, question: lastQuestion, keyService });
        }),
    );
}

function withTree<T>(
  { remote, sha }: Fetched,
  onStep: OnStep,
  work: (tree: FileTree) => Promise<T>,
): Promise<T> {
  return drivers.use(remote, (driver) => driver.withTree(sha, work, onStep));
}

function withTrees<T>(
  [first, ...others]: [string, Fetched][],
  onStep: OnStep,
  work: (trees: Map<string, MountedTree>) => Promise<T>,
): Promise<T> {
  if (!first) return work(new Map());
  return withTree(first[1], onStep, (tree) =>
    withTrees(others, onStep, (trees) => work(trees.set(first[0], { ...tree, url: first[1].remote.url }))),
  );
}

async function perform(id: number, call: Call, signal: AbortSignal): Promise<Result> {
  const onStep: OnStep = (step) => reply({ id, step });
  switch (call.type) {
    case 'fetch':
      drivers.renew(call.remote);
      return drivers
        .use(call.remote, (driver) => driver.fetch(call.reference, signal, onStep, call.signers))
        .then(
          (commit) => ({ type: 'fetch', commit }),
          (error: unknown) => {
            if (error instanceof Unauthorized) return { type: 'unauthorized', message: error.message };
            if (!(error instanceof Unverified)) throw error;
            return { type: 'unverified', message: error.message };
          },
        );
    case 'render':
      onStep('rendering');
      return {
        type: 'render',
        delta: await withTree(call.files, onStep, (tree) =>
          withTrees(call.remotes, onStep, (mounted) =>
            render(tree, call.options, call.known, {
              mounted,
              findLimit: (url) => limitFinder(allowedRepositories, call.limit)(endpointOf(url)),
              askCluster: call.hasCluster ? (path) => ask(id, path) : undefined,
              askCloud: call.hasCloud ? askCloudFor(id) : undefined,
            }),
          ),
        ),
      };
    case 'list':
      return {
        type: 'list',
        paths: await withTree(call.files, onStep, (tree) => listFiles(tree, call.path)),
      };
    case 'read':
      return { type: 'read', text: await withTree(call.files, onStep, (tree) => readText(tree, call.path)) };
    case 'ancestry':
      onStep('downloading');
      return drivers.use(call.commit.remote, async (driver) => ({
        type: 'ancestry',
        isBehind: (await driver.isBehind?.(call.commit.sha, call.tip)) ?? false,
      }));
    case 'compare':
      onStep('comparing');
      return {
        type: 'compare',
        paths: await withTree({ remote: call.remote, sha: call.before }, onStep, (before) =>
          withTree({ remote: call.remote, sha: call.after }, onStep, (after) => changedPaths(before, after)),
        ),
      };
  }
}

async function answer(id: number, call: Call): Promise<void> {
  const controller = new AbortController();
  running.set(id, controller);
  try {
    reply({ id, result: await perform(id, call, controller.signal) });
  } catch (error) {
    const isTooLarge = error instanceof Error && error.cause instanceof TooLarge;
    reply({ id, error: messageOf(error), isDamage: error instanceof DamagedClone, isTooLarge });
  } finally {
    running.delete(id);
  }
}

parentPort?.on('message', (message: ToWorker) => {
  switch (message.type) {
    case 'start':
      drivers = new Drivers(message.settings, message.directory);
      allowedRepositories = message.settings.allowedRepositories;
      break;
    case 'answer':
      questions.get(message.question)?.(message.answer);
      questions.delete(message.question);
      break;
    case 'login':
      logins.get(message.question)?.(message.login);
      logins.delete(message.question);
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
    case 'stop':
      // In a worker, this ends only the thread.
      process.exit();
  }
});
