import winston from 'winston';
import { printable } from '../text.ts';
import { formatLogLine } from './log-line.ts';

export type Level = 'debug' | 'info' | 'warn' | 'error';
export type Fields = Record<string, string | number | undefined>;
export type Log = Record<Level, (message: string, fields?: Fields) => void>;

/** A log on standard output, with one line for each entry in either format. */
export function createLog(level: Level, format: 'json' | 'text'): Log {
  const logger = winston.createLogger({
    level,
    format: winston.format.printf(({ level, message, ...fields }) => {
      const entry = { time: new Date().toISOString(), level, message, ...fields };
      return format === 'json' ? printable(JSON.stringify(entry)) : formatLogLine(entry);
    }),
    transports: [new winston.transports.Console()],
  });
  const at = (level: Level) => (message: string, fields?: Fields) => {
    if (logger.isLevelEnabled(level)) logger.log({ ...fields, level, message });
  };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
