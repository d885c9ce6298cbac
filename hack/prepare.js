// Readies the folder for the build that npm runs before it packs or installs it.
//
// For a git URL, npm clones the repository and runs `npm install` there, which inherits --global. That leaves a link
// to the clone, which npm then deletes. With --install-links, the two installs collide in one folder instead.
const { env } = process;
if (env._PACOTE_NO_PREPARE_ && env.npm_config_global === 'true') {
  console.error('npm cannot install a git URL globally: run `npm pack git+URL`, and install that file.');
  process.exit(1);
}
env.npm_config_global = 'false';
await import('./ensure-dependencies.js');
