import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/support/longest-first.ts';

const POOL = 'test/support/pool/setup.ts';

export default defineConfig(({ mode }) => {
  const soak = mode === 'soak';
  const timeout = soak ? 6 * 3_600_000 : 300_000;
  const project = (name: string, globalSetup: string[]) => ({
    test: {
      name,
      include: [`test/${name}/**/*.test.ts`],
      globalSetup,
      env: { GITTRACK_SOAK: soak ? '1' : '' },
      testTimeout: timeout,
      expect: { poll: { timeout: 60_000 } },
      hookTimeout: timeout,
    },
  });
  return {
    test: {
      globalSetup: ['test/support/setup-scheduling.ts', 'test/support/setup-tools.ts'],
      // Twice the 2 cores that the suite is sized for, because tests often wait.
      maxWorkers: 4,
      sequence: { sequencer: LongestFirst },
      projects:
        mode === 'image'
          ? [project('image', [POOL])]
          : [project('unit', []), project('integration', ['test/support/setup-build.ts', POOL])],
    },
  };
});
