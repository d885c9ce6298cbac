#!/usr/bin/env node
import { CommanderError } from 'commander';
import { messageOf } from '../internal/text.ts';
import { withGoDashes } from './controller-flags.ts';
import { program } from './subcommands.ts';

/** The tables of character widths take a moment to load, which --help and the controller can do without. */
async function tellError(message: string): Promise<void> {
  (await import('./shared/display/layout.ts')).tell('error', message);
}

/** How many arguments a flag of kubectl's takes up, with its value. 0 for any other argument. */
function lengthOfKubectlFlag(arg = ''): number {
  if (/^(-n|-o|--namespace|--output|--context|--kubeconfig)$/.test(arg)) return 2;
  return /^(-A$|--all-namespaces$|-[no].|--(namespace|output|context|kubeconfig)=)/.test(arg) ? 1 : 0;
}

/** The controller has none of these. */
const KUBECTL_ONLY = /^(-[Ano]|--(all-namespaces|output|context)(=.*)?)$/;

/** kubectl's flags may come before the subcommand. Flags with none mean `controller`, as in a Faros Deployment. */
async function withSubcommandFirst(args: string[]): Promise<string[]> {
  let index = 0;
  // Go's `-namespace shop` is not kubectl's `-n amespace`.
  while (lengthOfKubectlFlag(args[index]) > 0 && !/^-namespace(=|$)/.test(args[index] ?? ''))
    index += lengthOfKubectlFlag(args[index]);
  const name = args[index];
  if (name !== undefined && !name.startsWith('-')) {
    const rest = args.filter((_, at) => at !== index);
    return [name, ...(name === 'controller' ? withGoDashes(rest) : rest)];
  }
  if (name === undefined && args.some((arg) => KUBECTL_ONLY.test(arg))) {
    await tellError('name a command, such as `gittrack status`: `gittrack --help` lists them');
    process.exit(1);
  }
  const goArgs = withGoDashes(args);
  if (goArgs.includes('--version')) return ['--version'];
  return args.length === 0 || name === '-h' || name === '--help' ? ['--help'] : ['controller', ...goArgs];
}

const args = await withSubcommandFirst(process.argv.slice(2));
/** For diff, 1 means that there is a difference. */
const FAILURE = args[0] === 'diff' ? 2 : 1;

// A reader that has seen enough, such as `head`, is no error. The controller's work does not hang on its log.
if (args[0] !== 'controller') {
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'EPIPE') return;
      if (stream === process.stderr) process.exit(FAILURE);
      void tellError(`cannot write the output: ${error.message}`).finally(() => process.exit(FAILURE));
    });
  }
}

try {
  await program.parseAsync(args, { from: 'user' });
} catch (error) {
  // Commander has printed its own.
  if (!(error instanceof CommanderError)) await tellError(messageOf(error));
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : FAILURE;
}
