import { printable } from '../text.ts';
import { formatLogLine } from './log-line.ts';

export type Level = 'debug' | 'info' | 'warn' | 'error';
export type Fields = Record<string, string | number | undefined>;
export type Log = Record<Level, (message: string, fields?: Fields) => void>;

const LEVELS: Level[] = ['debug', 'info', 'warn', 'error'];

/** A log on standard output, with one line for each entry in either format. */
export function createLog(lowest: Level, format: 'json' | 'text'): Log {
  const at = (level: Level) => (message: string, fields?: Fields) => {
    if (LEVELS.indexOf(level) < LEVELS.indexOf(lowest)) return;
    const entry = { time: new Date().toISOString(), level, message, ...fields };
    process.stdout.write(`${format === 'json' ? printable(JSON.stringify(entry)) : formatLogLine(entry)}\n`);
  };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
