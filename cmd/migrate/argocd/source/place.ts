import type { Files } from '../../mentions.ts';
import type { Source } from '../schemas.ts';

/** A source, and where its files are. */
export interface Place {
  source: Source;
  /** For notes: `spec.source`, or `spec.sources[1]`. */
  field: string;
  subPath: string;
  /** Unset where they cannot be read. */
  files: Files | undefined;
  /** The `ref` of the source whose files the track can read. */
  valuesRef: string | undefined;
}

/** Names start at the source's path. */
export interface Folder {
  names: string[];
  read(name: string): Promise<string | undefined>;
}
