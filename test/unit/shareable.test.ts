import { expect, test } from 'vitest';

import { shareable } from '../../controllers/engine/report/views/shareable.ts';

test("a track is shown without the login in any of its URLs, or in those of its generator's template", () => {
  const sourceAt = (repository: string) => ({ repository, helm: { chart: { repository, name: 'web' } } });
  const trackAt = (url: string) => ({
    spec: { ...sourceAt(url), generate: { template: { spec: sourceAt(url) } } },
  });

  expect(shareable(trackAt('https://ada:hunter2@example.com/deploy'))).toEqual(
    trackAt('https://example.com/deploy'),
  );
});
