// Plain JavaScript, because it runs before anything is installed.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const root = new URL('..', import.meta.url);

const { devDependencies } = JSON.parse(readFileSync(new URL('package.json', root), 'utf8'));

if (!Object.keys(devDependencies).every((name) => existsSync(new URL(`node_modules/${name}`, root)))) {
  console.error('Installing dependencies with npm ci…');
  const { status } = spawnSync('npm', ['ci', '--include=dev', '--ignore-scripts'], {
    cwd: root,
    stdio: 'inherit',
  });
  process.exit(status ?? 1);
}
