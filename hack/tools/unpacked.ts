import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { shellQuoted } from '../processes.ts';

const PROGRAM_FOLDERS = ['bin', 'usr/bin', 'usr/sbin', 'libexec', 'usr/lib/openssh'];

function findIn(folders: string[], name: string): string | undefined {
  return folders.map((folder) => path.join(folder, name)).find((file) => existsSync(file));
}

function findProgram(root: string, name: string): string | undefined {
  return findIn(
    PROGRAM_FOLDERS.map((folder) => path.join(root, folder)),
    name,
  );
}

/** A program's path among the packages that were unpacked into `root`. */
export function programIn(root: string, name: string): string {
  const program = findProgram(root, name);
  if (!program) throw new Error(`The packages hold no ${name}`);
  return program;
}

function libraryFolders(root: string): string[] {
  const debian = path.join(root, 'usr/lib');
  const byArchitecture = existsSync(debian)
    ? readdirSync(debian).filter((name) => name.includes('-linux-'))
    : [];
  return [path.join(root, 'lib'), ...byArchitecture.map((name) => path.join(debian, name))];
}

/** sshd looks for its helper programs where it was built to be installed. Before version 9.8 it had none. */
function sshdHelperOptions(root: string): string[] {
  return Object.entries({ SshdSessionPath: 'sshd-session', SshdAuthPath: 'sshd-auth' }).flatMap(
    ([option, name]) => {
      const helper = findProgram(root, name);
      return helper ? ['-o', `${option}="${helper}"`] : [];
    },
  );
}

/** A shell script that runs a program of `root` with the libraries there. */
export function launcherOf(root: string, name: string): string {
  const isSshd = name === 'sshd';
  const command = [programIn(root, name), ...(isSshd ? sshdHelperOptions(root) : [])];
  return [
    '#!/bin/sh',
    `export LD_LIBRARY_PATH=${shellQuoted(libraryFolders(root).join(':'))}`,
    ...(isSshd ? ['export LD_PRELOAD=libnss_wrapper.so'] : []),
    `exec ${command.map(shellQuoted).join(' ')} "$@"\n`,
  ].join('\n');
}
