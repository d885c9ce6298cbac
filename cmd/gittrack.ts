#!/usr/bin/env node
// Each subcommand is imported only when it runs, so that --help and --version load nothing heavy.
import { Command, Option } from 'commander';
import { messageOf, printable } from '../internal/text.ts';
import { addControllerFlags, withGoDashes, type ControllerFlags } from './controller-flags.ts';
import { VERSION } from './program.ts';

const program = new Command('gittrack')
  .description('Keeps a Kubernetes cluster as a Git repository declares it.')
  .version(VERSION, '--version');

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

/** Flags with no subcommand mean `controller`, as in a Faros Deployment. */
function withSubcommand(args: string[]): string[] {
  const [first = '', ...rest] = args;
  if (first === 'controller') return [first, ...withGoDashes(rest)];
  const goArgs = withGoDashes(args);
  if (goArgs.includes('--version')) return ['--version'];
  return first.startsWith('-') && !['-h', '--help'].includes(first) ? ['controller', ...goArgs] : args;
}

try {
  await program.parseAsync(withSubcommand(process.argv.slice(2)), { from: 'user' });
} catch (error) {
  console.error(`error: ${printable(messageOf(error))}`);
  process.exitCode = 1;
}
