import { beforeEach } from 'vitest';

/**
 * Lets the concurrent tests of a describe share a controller and its restarts. `restart` and `stop` wait until each
 * running test has called one of them, or has ended. After `stop` the controller starts again only for another test,
 * so the describe may have no more tests than the five that run at once.
 */
export function useRestartsTogether(controllerOf) {
  let running = 0;
  const waiting = [];

  function goOnIfAllWait() {
    if (waiting.length === 0 || waiting.length < running) return;
    const all = waiting.splice(0);
    const done = all.some(({ goesOn }) => goesOn) ? controllerOf().restart() : controllerOf().stop();
    for (const { resolve } of all) resolve(done);
  }

  beforeEach(({ onTestFinished }) => {
    running++;
    onTestFinished(() => {
      running--;
      goOnIfAllWait();
    });
  });

  const wait = (goesOn: boolean) =>
    new Promise((resolve) => {
      waiting.push({ goesOn, resolve });
      goOnIfAllWait();
    });
  return { restart: () => wait(true), stop: () => wait(false) };
}
