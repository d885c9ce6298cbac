import type { Findings, Manifest, Notice } from './types.ts';

type Place = Pick<Notice, 'file' | 'line'>;

function formatPlace({ file, line }: Place): string {
  return `${file || '.'}${line === undefined ? '' : `:${line}`}`;
}

/** `file:line: message`. Pass it through `printable` on its way to a terminal or log. */
export function formatNotice(notice: Notice): string {
  return `${formatPlace(notice)}: ${notice.message}`;
}

export function declaredTwice(first: Manifest, second: Manifest): Notice {
  const namespace = second.namespace ?? first.namespace;
  const name = namespace === undefined ? second.name : `${namespace}/${second.name}`;
  return {
    file: second.file,
    line: second.line,
    message: `${second.kind} ${name} is declared twice, here and in ${formatPlace(first)}; remove one`,
  };
}

/** A fault in the files or options, as opposed to a failure to read the tree. It becomes a problem. */
export class Fault extends Error {
  /** Its message has the words of helm, kustomize or jsonnet. */
  quotesTool = false;

  constructor(
    message: string,
    readonly place: Partial<Place> & Pick<Notice, 'isOutside' | 'lacksCloudKey'> = {},
  ) {
    super(message);
  }
}

/** A fault that the same files may not meet again: a timeout, a missing program. */
export class TransientFault extends Fault {}

/** The notice for a Fault, at `fallback` unless it knows better. Any other error is thrown on. */
export function noticeOf(error: unknown, fallback: Place): Notice {
  if (!(error instanceof Fault)) throw error;
  return { ...fallback, ...error.place, message: error.message };
}

export function findings(...problems: Notice[]): Findings {
  return { manifests: [], ignored: [], problems };
}

/** Runs `action`, and places at `file` any Fault that has no file of its own. */
export async function inFile<T>(file: string, action: () => T | Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    if (error instanceof Fault) error.place.file ??= file;
    throw error;
  }
}

export function mergeFindings(parts: Findings[]): Findings {
  const merged = findings();
  // Much faster than `flatMap`, and each change to a track goes through all of its objects here.
  for (const { manifests, ignored, problems } of parts) {
    for (const manifest of manifests) merged.manifests.push(manifest);
    for (const notice of ignored) merged.ignored.push(notice);
    for (const problem of problems) merged.problems.push(problem);
  }
  return merged;
}
