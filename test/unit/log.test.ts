import { expect, test, vi } from 'vitest';
import { createLog } from '../../internal/runtime/log.ts';

test('the log writes one printable line for each entry of its level or above', () => {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  const json = createLog('warn', 'json');
  json.info('Left out');
  json.warn('Two\nlines', { track: 'shop/web', revision: undefined });
  createLog('debug', 'text').debug('Created\u001b', { object: 'Service shop/web' });
  const lines = write.mock.calls.map(([line]) => line);
  write.mockRestore();

  expect(lines).toEqual([
    expect.stringMatching(
      /^\{"time":"[^"]+","level":"warn","message":"Two\\nlines","track":"shop\/web"\}\n$/,
    ),
    expect.stringMatching(/^[\d:]{8} DEBUG Created[ -~]* object="Service shop\/web"\n$/),
  ]);
});
