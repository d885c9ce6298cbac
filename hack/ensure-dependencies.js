// Plain JavaScript, because it runs before anything is installed.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const root = new URL('..', import.meta.url);

if (!existsSync(new URL('node_modules/.bin/tsx', root))) {
  console.error('Installing dependencies with npm ci…');
  const { status } = spawnSync('npm', ['ci', '--include=dev', '--ignore-scripts'], {
    cwd: root,
    stdio: 'inherit',
  });
  process.exit(status ?? 1);
}
