// Readies the folder for the build that npm runs before it packs or installs it.
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import path from 'node:path';

const { env } = process;

/**
 * For a git URL, npm clones the repository and runs `npm install` there. That inherits --global, and so puts a link
 * to the clone where the package is to go. npm would unpack the package through the link, and then delete the clone.
 */
function replaceLinkToClone() {
  const modules = process.platform === 'win32' ? 'node_modules' : 'lib/node_modules';
  const link = path.join(env.npm_config_global_prefix, modules, env.npm_package_name);
  const isLink = lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink();
  if (!isLink || realpathSync(link) !== realpathSync('.')) return;
  unlinkSync(link);
  mkdirSync(link);
}

// npm sets this only while it prepares a clone. The link that `npm link` makes must stay.
if (env._PACOTE_NO_PREPARE_) replaceLinkToClone();
env.npm_config_global = 'false';
env.npm_config_location = 'project';
await import('./ensure-dependencies.js');
