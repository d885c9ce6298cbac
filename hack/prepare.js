// Readies the folder for the build that npm runs before it packs or installs it.
//
// For a git URL, npm clones the repository and runs `npm install` there, which inherits --global. That installs no
// development dependency, and without --install-links it leaves a link to the clone, which npm then deletes.
const { env } = process;
if (env._PACOTE_NO_PREPARE_ && env.npm_config_global === 'true' && env.npm_config_install_links !== 'true') {
  console.error('npm cannot install a git URL globally without --install-links: add that flag.');
  process.exit(1);
}
env.npm_config_global = 'false';
await import('./ensure-dependencies.js');
