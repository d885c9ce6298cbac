// Each subcommand is imported only when it runs, so that --help and --version load nothing heavy.
import { Command, Option } from 'commander';
import { addControllerFlags, type ControllerFlags } from './controller-flags.ts';
import { VERSION } from './program.ts';

export const program = new Command('gittrack')
  .description('Keeps a Kubernetes cluster as a Git repository declares it.')
  .version(VERSION, '--version')
  .exitOverride();

addControllerFlags(program.command('controller').description('run the controller')).action(
  async (flags: ControllerFlags) => {
    process.exitCode = await (await import('./controller.ts')).run(flags);
  },
);

program
  .command('render')
  .description('print what a folder declares, with no cluster')
  .argument('<dir>')
  .addOption(new Option('-o, --output <format>').choices(['yaml', 'json']).default('yaml'))
  .action(async (directory: string, options: { output: 'yaml' | 'json' }) => {
    process.exitCode = await (await import('./render.ts')).run(directory, options);
  });

program
  .command('install')
  .description('install the controller and its CRDs, or upgrade them')
  .option('--image <name>', "the controller's image")
  .option('--export', 'print the manifests instead of applying them')
  .action(async (flags: import('./install.ts').InstallFlags) => {
    process.exitCode = await (await import('./install.ts')).run(flags);
  });

program
  .command('uninstall')
  .description('remove the controller, its CRDs and all tracks, and keep the workloads')
  .action(async () => {
    process.exitCode = await (await import('./uninstall.ts')).run({});
  });
