import { isUtf8 } from 'node:buffer';
import { LIMITS, MIB } from '../limits.ts';
import { Fault } from '../notices.ts';

/** Refuses what stands in for a file, or is too large to be one of ours. */
export function checkContent(bytes: Uint8Array): void {
  if (bytes.length > LIMITS.fileBytes) {
    throw new Fault(`larger than ${LIMITS.fileBytes / MIB} MiB; split the file or exclude it`);
  }
  if (
    /^version https:\/\/git-lfs\.github\.com\/spec\//.test(new TextDecoder().decode(bytes.subarray(0, 64)))
  ) {
    throw new Fault('a Git LFS pointer, whose content is not fetched; commit the file itself');
  }
}

/** `lossy` says that bytes which are no text have become U+FFFD. */
export function decodeText(bytes: Uint8Array): { text: string; lossy: boolean } {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const mark = buffer.toString('hex', 0, 2);
  if (mark !== 'fffe' && mark !== 'feff') return { text: buffer.toString(), lossy: !isUtf8(buffer) };
  const units = Buffer.from(buffer.subarray(0, buffer.length - (buffer.length % 2)));
  return { text: (mark === 'feff' ? units.swap16() : units).toString('utf16le'), lossy: false };
}

export interface DocumentText {
  text: string;
  /** Of the text's start, from 1. */
  line: number;
}

/** Like kubectl, cuts at `---` lines before parsing, so a broken document does not take the next with it. */
export function* splitDocuments(file: string): Generator<DocumentText> {
  // Files joined by `cat` keep their byte order marks. This takes those before a line with no content.
  const source = file.replace(/\r\n?/g, '\n').replace(/(?<=^|\n)\ufeff+(?=---|%YAML|[ \t]*(?:[#\n]|$))/g, '');
  // A %YAML directive changes nothing for go-yaml.
  const separator = /(?<=^|\n)(?:%YAML .*\n)?---(?=[ \t\n#]|$)/g;
  let line = 1;
  for (let start = 0, more = true; more;) {
    const match = separator.exec(source);
    const between = withoutLeadingMark(source.slice(start, match?.index));
    for (const text of splitJsonStream(between)) {
      yield { text, line };
      line += countLines(text);
    }
    line += countLines(match?.[0] ?? '');
    start = separator.lastIndex;
    more = match !== null;
  }
}

/** A mark further down stays, for the cluster to refuse: there, two files were joined with no `---` between them. */
function withoutLeadingMark(text: string): string {
  const content = text.search(/(?<=^|\n)[ \t]*[^ \t\n#]/);
  return text[content] === '\ufeff' ? text.slice(0, content) + text.slice(content + 1) : text;
}

function countLines(text: string): number {
  let lines = 0;
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) lines++;
  return lines;
}

/** JSON objects that follow one another, as `jq` prints them. Any other text comes back whole. */
function* splitJsonStream(text: string): Generator<string> {
  const nextObject = /\s*(?=\{\s*")/y;
  let start = 0;
  if (nextObject.test(text)) {
    for (let at = 0, depth = 0, quoted = false; at < text.length; at++) {
      const character = text[at];
      if (character === '"') quoted = !quoted;
      else if (quoted) at += character === '\\' ? 1 : 0;
      else if (character === '{') depth++;
      else if (character === '}' && --depth === 0) {
        nextObject.lastIndex = at + 1;
        if (!nextObject.test(text)) break;
        yield text.slice(start, nextObject.lastIndex);
        start = nextObject.lastIndex;
      }
    }
  }
  yield text.slice(start);
}
