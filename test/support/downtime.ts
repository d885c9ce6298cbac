import { test } from 'vitest';
import type { Controller } from './controller.ts';

/** Ends the controller, makes the change, and starts the controller again. */
type WhileDown = (change?: () => Promise<unknown>) => Promise<void>;

/**
 * Returns a function that declares a test. All those of one such function are played side by side when the first
 * begins, and share their restarts: the controller goes down once each has called `whileDown` or has ended.
 */
export function useSharedDowntime(controllerOf: () => Controller, end: 'stop' | 'kill') {
  const stories: ((whileDown: WhileDown) => Promise<unknown>)[] = [];
  const waiting = [];
  let results: Promise<unknown>[];
  let ended = 0;

  function restartIfDue() {
    if (waiting.length === 0 || waiting.length + ended < stories.length) return;
    const due = waiting.splice(0);
    const down = controllerOf()[end]();
    const changes = due.map(({ change }) => down.then(change));
    const up = Promise.allSettled(changes).then(() => controllerOf().start());
    due.forEach(({ resolve }, index) => resolve(up.then(() => changes[index])));
  }

  const whileDown: WhileDown = (change) =>
    new Promise((resolve) => {
      waiting.push({ change, resolve });
      restartIfDue();
    });

  function playAll() {
    const all = stories.map((story) => story(whileDown));
    for (const result of all)
      void Promise.allSettled([result]).then(() => {
        ended++;
        restartIfDue();
      });
    return all;
  }

  return (name: string, story: (typeof stories)[number]) => {
    const index = stories.push(story) - 1;
    test(name, () => (results ??= playAll())[index]);
  };
}
