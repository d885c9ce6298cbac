import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { shellQuoted } from '../processes/processes.ts';

// Debian's usr/bin/chromium is a script that looks for the program in /usr/lib.
const PROGRAM_FOLDERS = ['usr/lib/chromium', 'bin', 'usr/bin', 'usr/sbin', 'libexec', 'usr/lib/openssh'];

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
  const byArchitecture = ['lib', 'usr/lib']
    .map((folder) => path.join(root, folder))
    .filter((folder) => existsSync(folder))
    .flatMap((folder) => readdirSync(folder).map((name) => path.join(folder, name)))
    .filter((folder) => path.basename(folder).includes('-linux-'));
  // libpulse, which Chromium links, names the folder of its other half by an absolute path.
  const pulse = byArchitecture.map((folder) => path.join(folder, 'pulseaudio')).filter(existsSync);
  return [path.join(root, 'lib'), ...byArchitecture, ...pulse];
}

/** Writes a configuration of fontconfig that has only the fonts in `root`, and returns its path. */
function writeFontSettings(root: string): string {
  const file = path.join(root, 'fonts.conf');
  const families = { 'system-ui': 'Inter', 'sans-serif': 'Inter', monospace: 'DejaVu Sans Mono' };
  const aliases = Object.entries(families).map(
    ([name, font]) =>
      `<alias binding="same"><family>${name}</family><prefer><family>${font}</family></prefer></alias>`,
  );
  const folders = '<dir prefix="relative">usr/share/fonts</dir><cachedir prefix="xdg">fontconfig</cachedir>';
  writeFileSync(file, `<fontconfig>${folders}${aliases.join('')}</fontconfig>\n`);
  return file;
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
  // The first line of a Python script names the interpreter where it was unpacked, and it has moved since.
  const interpreter = name === 'moto_server' ? [programIn(root, 'python')] : [];
  const command = [...interpreter, programIn(root, name), ...(isSshd ? sshdHelperOptions(root) : [])];
  return [
    '#!/bin/sh',
    `export LD_LIBRARY_PATH=${shellQuoted(libraryFolders(root).join(':'))}`,
    ...(isSshd ? ['export LD_PRELOAD=libnss_wrapper.so'] : []),
    ...(name === 'chromium' ? [`export FONTCONFIG_FILE=${shellQuoted(writeFontSettings(root))}`] : []),
    `exec ${command.map(shellQuoted).join(' ')} "$@"\n`,
  ].join('\n');
}
